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

// directory reads plain manifests.
type directory struct {
	*core.ManifestsContent
	// asArgoCD passes over what Argo CD passes over.
	asArgoCD bool
}

func (d directory) readsJsonnet() bool {
	return d.Jsonnet != nil || d.asArgoCD
}

func (d directory) render(src source, out *collector) error {
	read := sets.New[string]()
	for _, given := range PathsOf(&core.Content{Manifests: d.ManifestsContent}) {
		dir, names, err := d.find(src, given)
		if err != nil {
			return err
		}
		for _, name := range names {
			if read.Has(name) {
				continue
			}
			read.Insert(name)
			if err := d.addFile(src, name, dir, out); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d directory) addFile(src source, name, dir string, out *collector) error {
	extension := path.Ext(name)
	content, _ := src.Read(name)
	switch {
	case d.skipsExtension(name):
		out.warnings = append(out.warnings, name+" is not read, as Argo CD takes only extensions in lower case")
		return nil
	case d.asArgoCD && argoCDSkips(name, asUTF8(content)):
		return nil
	case strings.EqualFold(extension, ".jsonnet"):
		return renderJsonnet(src, name, dir, d.Jsonnet, out)
	}
	return out.addFile(name, content)
}

// find lists the manifest files that a path names, and their directory. To find none is an error, lest a wrong path prune everything.
func (d directory) find(src source, given string) (dir string, found []string, err error) {
	if dir, err = CleanPath(given); err != nil {
		return "", nil, err
	}
	if hasFile(src, dir) {
		if !d.isManifest(dir) {
			return "", nil, fmt.Errorf("path %q is not a %s file", dir, d.extensions())
		}
		return path.Dir(dir), []string{dir}, nil
	}
	if err := d.checkLinks(src, dir); err != nil {
		return "", nil, err
	}
	under := filesUnder(src, dir)
	if len(under) == 0 {
		return "", nil, fmt.Errorf("path %q does not exist in the source", dir)
	}
	selects, err := d.selector()
	if err != nil {
		return "", nil, err
	}
	hint := ""
	for _, relative := range under {
		switch {
		case !d.isManifest(relative):
		case !selects(relative):
			hint = " that include and exclude let through"
		case d.Recurse || !strings.Contains(relative, "/"):
			found = append(found, path.Join(dir, relative))
		default:
			hint = "; its subdirectories do, and are read only with recurse"
		}
	}
	if d.asArgoCD {
		slices.SortFunc(found, inWalkOrder)
	} else if len(found) == 0 {
		return "", nil, fmt.Errorf("directory %q holds no %s file%s", dir, d.extensions(), hint)
	}
	return dir, found, nil
}

// selector applies include and exclude to a path below a directory.
func (d directory) selector() (func(string) bool, error) {
	include, err := option.Glob(d.Include)
	if err != nil {
		return nil, fmt.Errorf("include %q: %w", d.Include, err)
	}
	exclude, err := option.Glob(d.Exclude)
	if err != nil {
		return nil, fmt.Errorf("exclude %q: %w", d.Exclude, err)
	}
	return func(name string) bool { return (d.Include == "" || include.Match(name)) && !exclude.Match(name) }, nil
}

// checkLinks refuses a broken symlink that the directory's manifests would have included, as a file or as a subdirectory.
func (d directory) checkLinks(src source, dir string) error {
	links := src.List(dir).BrokenLinks
	if len(links) == 0 {
		return nil
	}
	selects, err := d.selector()
	if err != nil {
		return err
	}
	return firstUsedLink(links, dir, func(relative string) bool {
		if d.isManifest(relative) {
			return selects(relative) && !d.skipsExtension(relative) && (d.Recurse || !strings.Contains(relative, "/"))
		}
		return d.Recurse && mayBeDirectory(relative) && d.mayIncludeBelow(relative) && !d.excludesDirectory(relative)
	})
}

// mayIncludeBelow compares a subdirectory with the part of include that comes before any wildcard.
func (d directory) mayIncludeBelow(subdirectory string) bool {
	subdirectory += "/"
	if wildcard := strings.IndexAny(d.Include, `*?[{\`); wildcard >= 0 {
		literal := d.Include[:wildcard]
		return strings.HasPrefix(literal, subdirectory) || strings.HasPrefix(subdirectory, literal)
	}
	return d.Include == "" || strings.HasPrefix(d.Include, subdirectory)
}

// excludesDirectory reports whether exclude matches a subdirectory's name, or whatever lies below it.
func (d directory) excludesDirectory(subdirectory string) bool {
	// No file has this name, so only a wildcard matches it.
	const anyFile = "/\x00\x00/\x00\x00"
	exclude, err := option.Glob(d.Exclude)
	return err == nil && (exclude.Match(subdirectory) || exclude.Match(subdirectory+anyFile))
}

func (d directory) isManifest(name string) bool {
	return isYAMLOrJSON(name) || extensionOf(name) == ".jsonnet" && d.readsJsonnet()
}

func (d directory) skipsExtension(name string) bool {
	return d.asArgoCD && path.Ext(name) != extensionOf(name)
}

func (d directory) extensions() string {
	if d.readsJsonnet() {
		return ".yaml, .yml, .json or .jsonnet"
	}
	return ".yaml, .yml or .json"
}

// argoCDSkips is true of a file that asks for it, and of YAML that neither begins with an object nor looks as if it held one.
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
