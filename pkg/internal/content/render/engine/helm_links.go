package engine

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
)

const linkInArchive filetree.LinkProblem = "is inside a packaged chart, where Helm reads it as an empty file"

// chartFileNames are the files that Helm reads in the root directory of a chart.
var chartFileNames = []string{"Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json", "requirements.yaml", "requirements.lock"}

// pathInOwnChart returns a path relative to the innermost subchart that contains it.
func pathInOwnChart(name string) string {
	for {
		parts := strings.SplitN(name, "/", 3)
		if len(parts) < 3 || parts[0] != "charts" || isHiddenSubchart(parts[1]) {
			return name
		}
		name = parts[2]
	}
}

func isHiddenSubchart(name string) bool {
	return strings.IndexAny(name, "_.") == 0
}

// helmReads reports whether Helm itself would read the path of a broken symlink in a chart, regardless of what the templates do.
func helmReads(link string, skipCRDs bool) bool {
	name := pathInOwnChart(link)
	switch top, rest, _ := strings.Cut(name, "/"); top {
	case "templates":
		return !strings.HasSuffix(name, "NOTES.txt")
	case "crds":
		return !skipCRDs && (isYAMLOrJSON(name) || mayBeDirectory(name))
	case "charts":
		return !isHiddenSubchart(rest) && (path.Ext(name) == ".tgz" || mayBeDirectory(name))
	}
	return slices.Contains(chartFileNames, name)
}

// filesCall matches a use of .Files, with its method and argument if the argument is a literal.
var filesCall = regexp.MustCompile(`\.Files\b(?:\.(Get|GetBytes|Lines|Glob)\s+"([^"\\]*)")?`)

// fileUse is one use of .Files in a template. Both fields are empty if the files that it reads are known only at render time.
type fileUse struct{ method, argument string }

func fileUsesIn(text []byte) []fileUse {
	var uses []fileUse
	for _, call := range filesCall.FindAllSubmatch(text, -1) {
		uses = append(uses, fileUse{string(call[1]), string(call[2])})
	}
	return uses
}

// fileUsesOf returns the uses of .Files in a chart. It includes the subcharts, because a chart can call their helper templates
// with its own files. It also includes values.yaml, because tpl can execute values as templates.
func fileUsesOf(c *chart.Chart) []fileUse {
	var uses []fileUse
	for _, file := range c.Raw {
		if file.Name == "values.yaml" || strings.HasPrefix(file.Name, "templates/") {
			uses = append(uses, fileUsesIn(file.Data)...)
		}
	}
	for _, sub := range c.Dependencies() {
		uses = append(uses, fileUsesOf(sub)...)
	}
	return uses
}

// mayRead reports whether this use of .Files could read a broken symlink in a chart, or a file below that symlink.
func (u fileUse) mayRead(link string) bool {
	name := pathInOwnChart(link)
	switch u.method {
	case "":
		return !isDocumentation(name)
	case "Glob":
		// Helm treats an invalid pattern as matching everything.
		pattern, err := glob.Compile(u.argument, '/')
		return err != nil || pattern.Match(name) || globMayMatchBelow(u.argument, name)
	}
	return isWithin(u.argument, name)
}

// linksInArchive lists the links in a packaged chart and in its packaged subcharts. Each path starts with the name of the
// archive. If the archive cannot be read, the error is ignored, because Helm's loader reports it with a better message.
func linksInArchive(name string, packed io.Reader) []filetree.BrokenLink {
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return nil
	}
	var links []filetree.BrokenLink
	for entries := tar.NewReader(unpacked); ; {
		header, err := entries.Next()
		if err != nil {
			return links
		}
		_, inChart, _ := strings.Cut(strings.ReplaceAll(header.Name, `\`, "/"), "/")
		switch {
		case header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink:
			links = append(links, filetree.BrokenLink{Name: path.Join(name, inChart), Problem: linkInArchive})
		case isPackedSubchart(inChart):
			links = append(links, linksInArchive(path.Join(name, inChart), entries)...)
		}
	}
}

func isPackedSubchart(name string) bool {
	dir, file := path.Split(pathInOwnChart(name))
	return dir == "charts/" && path.Ext(file) == ".tgz"
}

// linksInSubchart lists the links in the named file of the chart at dir, if that file is a packaged subchart.
func linksInSubchart(dir, name string, data []byte) []filetree.BrokenLink {
	if !isPackedSubchart(name) {
		return nil
	}
	return linksInArchive(path.Join(dir, name), bytes.NewReader(data))
}
