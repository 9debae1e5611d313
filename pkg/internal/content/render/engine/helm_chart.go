package engine

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"
	"sigs.k8s.io/yaml"

	"github.com/convoy-release/convoy/pkg/internal/content/errtext"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// openChart returns a source in which dir is a directory. If dir is a packaged chart, the returned source contains its unpacked
// files, and packed is true.
func openChart(src source, dir string) (_ source, packed bool, _ error) {
	if !hasFile(src, dir) {
		return src, false, nil
	}
	data, _ := src.Read(dir)
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, false, fmt.Errorf("path %q is neither a directory nor a packaged chart: %w", dir, err)
	}
	unpacked := unpackedChart{src, dir, MemorySource{}, linksInArchive(dir, bytes.NewReader(data))}
	for _, file := range files {
		unpacked.files[path.Join(dir, file.Name)] = file.Data
	}
	return unpacked, true, nil
}

// unpackedChart is a source in which a packaged chart is replaced by a directory that contains the chart's files.
type unpackedChart struct {
	source
	dir   string
	files MemorySource
	links []filetree.BrokenLink
}

func (u unpackedChart) sourceFor(name string) source {
	if isWithin(name, u.dir) {
		return u.files
	}
	return u.source
}

func (u unpackedChart) Read(name string) ([]byte, bool) { return u.sourceFor(name).Read(name) }
func (u unpackedChart) Stat(name string) PathKind       { return u.sourceFor(name).Stat(name) }

func (u unpackedChart) List(path string) filetree.Contents {
	contents := u.sourceFor(path).List(path)
	if isWithin(path, u.dir) {
		contents.BrokenLinks = slices.DeleteFunc(slices.Clone(u.links), func(link filetree.BrokenLink) bool { return !isWithin(link.Name, path) })
	}
	return contents
}

// chartName returns the name of the chart in dir, without loading the chart. It returns "" if Chart.yaml is missing or invalid,
// which the render reports.
func chartName(src source, dir string) string {
	if !slices.Contains(filesUnder(src, dir), "Chart.yaml") {
		return ""
	}
	data, _ := src.Read(path.Join(dir, "Chart.yaml"))
	var metadata chart.Metadata
	if yaml.Unmarshal(text.WithoutBOM(data), &metadata) != nil {
		return ""
	}
	return metadata.Name
}

// chartLoader loads a chart and its dependencies. Its fields are needed to decide whether the render would use a broken symlink.
type chartLoader struct {
	skipCRDs bool
	values   []valuesLayer
}

// load reads a chart in the same way as Helm. Rendering modifies the chart, so each render has to load its own copy.
func (l chartLoader) load(src source, dir string, packed bool) (*chart.Chart, error) {
	src, isArchive, err := openChart(src, dir)
	if err != nil {
		return nil, err
	}
	if !hasFile(src, path.Join(dir, "Chart.yaml")) {
		return nil, fmt.Errorf("path %q is not a chart: it has no Chart.yaml", dir)
	}
	// Do not apply .helmignore to a packaged chart. Packaging has already applied the rules, and has then added
	// files that the rules might match.
	rules := ignore.Empty()
	if !packed && !isArchive {
		patterns, _ := src.Read(path.Join(dir, ignore.HelmIgnore))
		if rules, err = ignore.Parse(bytes.NewReader(patterns)); err != nil {
			return nil, fmt.Errorf("%s: %w", path.Join(dir, ignore.HelmIgnore), err)
		}
		rules.AddDefaults()
	}

	links := slices.DeleteFunc(slices.Clone(src.List(dir).BrokenLinks), func(link filetree.BrokenLink) bool {
		name := relativeTo(dir, link.Name)
		return ignored(rules, name) || mayBeDirectory(name) && rules.Ignore(name, fileInfo{isDir: true})
	})
	var kept []*archive.BufferedFile
	for _, name := range filesUnder(src, dir) {
		if !ignored(rules, name) {
			data, _ := src.Read(path.Join(dir, name))
			kept = append(kept, &archive.BufferedFile{Name: name, Data: text.WithoutBOM(data)})
			links = append(links, linksInSubchart(dir, name, data)...)
		}
	}
	// Check the symlinks before loading the chart, because Helm's error for a file that is missing from a subchart
	// would not name the symlink.
	if err := firstUsedLink(links, dir, func(name string) bool { return helmReads(name, l.skipCRDs) }); err != nil {
		return nil, err
	}
	loaded, err := loader.LoadFiles(kept)
	if err != nil {
		return nil, fmt.Errorf("loading the chart at %q: %w", dir, errtext.Simplify(err))
	}
	return loaded, l.checkFileLinks(loaded, dir, links)
}

// checkFileLinks returns an error for a broken symlink that a template may read through .Files. Without this check, the template
// would get empty content and no error.
func (l chartLoader) checkFileLinks(c *chart.Chart, dir string, links []filetree.BrokenLink) error {
	if len(links) == 0 {
		return nil
	}
	uses := fileUsesOf(c)
	for _, layer := range l.values {
		uses = append(uses, fileUsesIn(layer.Text)...)
	}
	return firstUsedLink(links, dir, func(name string) bool {
		return slices.ContainsFunc(uses, func(use fileUse) bool { return use.mayRead(name) })
	})
}

// ignored reports whether the rules exclude a file or any directory above it.
func ignored(rules *ignore.Rules, name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if rules.Ignore(dir, fileInfo{isDir: true}) {
			return true
		}
	}
	return rules.Ignore(name, fileInfo{})
}

// fileInfo implements only IsDir, which is the only method that Helm's ignore rules call.
type fileInfo struct {
	fs.FileInfo
	isDir bool
}

func (f fileInfo) IsDir() bool { return f.isDir }

// checkInstallable performs the checks that Helm does in its install action and not when it loads a chart.
func checkInstallable(c *chart.Chart) error {
	if c.Metadata.Type == "library" {
		return fmt.Errorf("chart %q is a library chart, which cannot be installed", c.Name())
	}
	var missing []string
	for _, wanted := range missingDependencies(c) {
		missing = append(missing, wanted.Name)
	}
	if len(missing) > 0 {
		return fmt.Errorf("chart %q has dependencies that are missing from its charts/ directory: %s; add them there, or set dependencyMode: resolve to download the dependencies that have a repository",
			c.Name(), strings.Join(missing, ", "))
	}
	return nil
}
