package engine

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/option"
)

// manifestReader renders content of type manifests.
type manifestReader struct {
	*core.ManifestsContent
	// asArgoCD makes the reader select and skip the same files as Argo CD.
	asArgoCD bool
}

func (m manifestReader) readsJsonnet() bool {
	return m.Jsonnet != nil || m.asArgoCD
}

func (m manifestReader) render(src source, out *collector) error {
	read := sets.New[string]()
	for _, given := range PathsOf(&core.Content{Manifests: m.ManifestsContent}) {
		dir, names, err := m.find(src, given)
		if err != nil {
			return err
		}
		for _, name := range names {
			if read.Has(name) {
				continue
			}
			read.Insert(name)
			if err := m.addFile(src, name, dir, out); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m manifestReader) addFile(src source, name, dir string, out *collector) error {
	extension := path.Ext(name)
	content, _ := src.Read(name)
	switch {
	case m.skipsExtension(name):
		out.warnings = append(out.warnings, name+" is ignored, because Argo CD reads only files with a lower-case extension")
		return nil
	case m.asArgoCD && argoCDSkips(name, asUTF8(content)):
		return nil
	case strings.EqualFold(extension, ".jsonnet"):
		return renderJsonnet(src, name, dir, m.Jsonnet, out)
	}
	return out.addFile(name, out.decryption.open(name, content))
}

// find returns the manifest files at a path, and the directory that contains them. Without Argo CD compatibility, finding no
// manifest is an error, because a wrong path would otherwise prune all objects.
func (m manifestReader) find(src source, given string) (dir string, found []string, err error) {
	if dir, err = CleanPath(given); err != nil {
		return "", nil, err
	}
	if hasFile(src, dir) {
		if !m.isManifest(dir) {
			return "", nil, fmt.Errorf("path %q is not a %s file", dir, m.extensions())
		}
		return path.Dir(dir), []string{dir}, nil
	}
	if err := m.checkLinks(src, dir); err != nil {
		return "", nil, err
	}
	allFiles := filesUnder(src, dir)
	if len(allFiles) == 0 {
		return "", nil, fmt.Errorf("path %q does not exist in the source", dir)
	}
	selects, err := m.selector()
	if err != nil {
		return "", nil, err
	}
	hint := ""
	for _, relative := range allFiles {
		switch {
		case !m.isManifest(relative):
		case !selects(relative):
			hint = " that matches include and does not match exclude"
		case m.Recurse || !strings.Contains(relative, "/"):
			found = append(found, path.Join(dir, relative))
		default:
			hint = "; set recurse: true to read the files in its subdirectories"
		}
	}
	if m.asArgoCD {
		slices.SortFunc(found, inWalkOrder)
	} else if len(found) == 0 {
		return "", nil, fmt.Errorf("directory %q contains no %s file%s", dir, m.extensions(), hint)
	}
	return dir, found, nil
}

// selector returns a function that reports whether include and exclude select a path. The path is relative to the directory.
func (m manifestReader) selector() (func(string) bool, error) {
	include, err := option.Glob(m.Include)
	if err != nil {
		return nil, fmt.Errorf("include %q: %w", m.Include, err)
	}
	exclude, err := option.Glob(m.Exclude)
	if err != nil {
		return nil, fmt.Errorf("exclude %q: %w", m.Exclude, err)
	}
	return func(name string) bool { return (m.Include == "" || include.Match(name)) && !exclude.Match(name) }, nil
}

// checkLinks returns an error for a broken symlink that would have been read, either as a manifest or as a subdirectory.
func (m manifestReader) checkLinks(src source, dir string) error {
	links := src.List(dir).BrokenLinks
	if len(links) == 0 {
		return nil
	}
	selects, err := m.selector()
	if err != nil {
		return err
	}
	return firstUsedLink(links, dir, func(relative string) bool {
		if m.isManifest(relative) {
			return selects(relative) && !m.skipsExtension(relative) && (m.Recurse || !strings.Contains(relative, "/"))
		}
		return m.Recurse && mayBeDirectory(relative) && m.mayIncludeBelow(relative) && !m.excludesDirectory(relative)
	})
}

// mayIncludeBelow reports whether include could match a file in a subdirectory. It compares only the part of the
// pattern before the first wildcard.
func (m manifestReader) mayIncludeBelow(subdirectory string) bool {
	subdirectory += "/"
	if wildcard := strings.IndexAny(m.Include, `*?[{\`); wildcard >= 0 {
		literal := m.Include[:wildcard]
		return strings.HasPrefix(literal, subdirectory) || strings.HasPrefix(subdirectory, literal)
	}
	return m.Include == "" || strings.HasPrefix(m.Include, subdirectory)
}

// excludesDirectory reports whether exclude matches the name of a subdirectory, or everything below the subdirectory.
func (m manifestReader) excludesDirectory(subdirectory string) bool {
	// anyFile is a path that no real file has, so only a wildcard can match it.
	const anyFile = "/\x00\x00/\x00\x00"
	exclude, err := option.Glob(m.Exclude)
	return err == nil && (exclude.Match(subdirectory) || exclude.Match(subdirectory+anyFile))
}

func (m manifestReader) isManifest(name string) bool {
	// .sops.yaml is the configuration of the sops program, which is usually next to the manifests.
	return isYAMLOrJSON(name) && path.Base(name) != ".sops.yaml" || extensionOf(name) == ".jsonnet" && m.readsJsonnet()
}

func (m manifestReader) skipsExtension(name string) bool {
	return m.asArgoCD && path.Ext(name) != extensionOf(name)
}

func (m manifestReader) extensions() string {
	if m.readsJsonnet() {
		return ".yaml, .yml, .json or .jsonnet"
	}
	return ".yaml, .yml or .json"
}

// argoCDSkips reports whether Argo CD would skip a file. Argo CD skips a file that contains the marker
// +argocd:skip-file-rendering. It also skips a YAML file that neither starts with a Kubernetes object nor contains all of
// "apiVersion:", "kind:" and "metadata:".
func argoCDSkips(name string, text []byte) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	if has("+argocd:skip-file-rendering") {
		return true
	}
	if isJsonnetCode(name) || has("apiVersion:") && has("kind:") && has("metadata:") {
		return false
	}
	for doc := range splitDocuments(text) {
		values, err := doc.decode()
		if err != nil {
			return true
		}
		for _, value := range values {
			if value != nil {
				object, _ := value.(map[string]any)
				kind, _ := object["kind"].(string)
				return kind == ""
			}
		}
	}
	return true
}
