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

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// openChart returns a source in which dir is a directory, even if it is a chart's archive.
func openChart(src source, dir string) (_ source, packed bool, _ error) {
	if !hasFile(src, dir) {
		return src, false, nil
	}
	data, _ := src.Read(dir)
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, false, fmt.Errorf("path %q is neither a directory nor a chart's archive: %w", dir, err)
	}
	unpacked := unpackedChart{src, dir, MemorySource{}, linksInArchive(dir, bytes.NewReader(data))}
	for _, file := range files {
		unpacked.files[path.Join(dir, file.Name)] = file.Data
	}
	return unpacked, true, nil
}

// unpackedChart is a source with an archive's files in the place of the archive.
type unpackedChart struct {
	source
	dir   string
	files MemorySource
	links []filetree.BrokenLink
}

func (u unpackedChart) at(name string) source {
	if isWithin(name, u.dir) {
		return u.files
	}
	return u.source
}

func (u unpackedChart) Read(name string) ([]byte, bool) { return u.at(name).Read(name) }
func (u unpackedChart) Stat(name string) PathKind       { return u.at(name).Stat(name) }

func (u unpackedChart) List(path string) filetree.Contents {
	contents := u.at(path).List(path)
	if isWithin(path, u.dir) {
		contents.BrokenLinks = slices.DeleteFunc(slices.Clone(u.links), func(link filetree.BrokenLink) bool { return !isWithin(link.Name, path) })
	}
	return contents
}

// chartLoader loads a chart and its dependencies. Its fields decide which broken symlinks the render would have used.
type chartLoader struct {
	skipCRDs bool
	values   []valuesLayer
}

// load reads a chart as Helm would. Rendering modifies a chart, so each render loads its own.
func (l chartLoader) load(src source, dir string, packed bool) (*chart.Chart, error) {
	src, isArchive, err := openChart(src, dir)
	if err != nil {
		return nil, err
	}
	if !hasFile(src, path.Join(dir, "Chart.yaml")) {
		return nil, fmt.Errorf("path %q is not a chart: it holds no Chart.yaml", dir)
	}
	// Packing has applied the rules already, and has since added files that they may match.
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
	// This comes first, since Helm's error for a subchart that lacks a file would not name the symlink.
	if err := firstUsedLink(links, dir, func(name string) bool { return helmReads(name, l.skipCRDs) }); err != nil {
		return nil, err
	}
	loaded, err := loader.LoadFiles(kept)
	if err != nil {
		return nil, fmt.Errorf("loading the chart at %q: %w", dir, err)
	}
	return loaded, l.checkFileLinks(loaded, dir, links)
}

// checkFileLinks refuses a broken symlink that a template may read through .Files, which would find nothing and not fail.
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

// fileInfo answers the one question that Helm's ignore rules ask of a file.
type fileInfo struct {
	fs.FileInfo
	isDir bool
}

func (f fileInfo) IsDir() bool { return f.isDir }

// checkInstallable makes the checks on a chart that Helm leaves to its install action.
func checkInstallable(c *chart.Chart) error {
	if c.Metadata.Type == "library" {
		return fmt.Errorf("chart %q is a library chart, which cannot be installed", c.Name())
	}
	var missing []string
	for _, wanted := range missingFrom(c) {
		missing = append(missing, wanted.Name)
	}
	if len(missing) > 0 {
		return fmt.Errorf("chart %q has dependencies that are missing from its charts/ directory: %s; dependencyMode: resolve fetches those that name a repository",
			c.Name(), strings.Join(missing, ", "))
	}
	return nil
}
