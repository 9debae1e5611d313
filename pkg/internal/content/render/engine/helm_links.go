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

const linkInArchive filetree.LinkProblem = "is inside a chart's archive, where Helm reads it as an empty file"

// chartFileNames are the files that Helm reads at the top of a chart.
var chartFileNames = []string{"Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json", "requirements.yaml", "requirements.lock"}

// inOwnChart returns a path relative to the innermost subchart that holds it.
func inOwnChart(name string) string {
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

// helmReads reports whether Helm itself would read a broken symlink of a chart, whatever the templates do.
func helmReads(link string, skipCRDs bool) bool {
	name := inOwnChart(link)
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

// fileUse is one use of .Files. Both fields are empty if only rendering would tell which files it reads.
type fileUse struct{ method, argument string }

func fileUsesIn(text []byte) []fileUse {
	var uses []fileUse
	for _, call := range filesCall.FindAllSubmatch(text, -1) {
		uses = append(uses, fileUse{string(call[1]), string(call[2])})
	}
	return uses
}

// fileUsesOf includes the subcharts, whose helpers a chart can call with its own files, and the values, which tpl can execute.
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

// mayRead reports whether the use could read a broken symlink of a chart, or a file below it.
func (u fileUse) mayRead(link string) bool {
	name := inOwnChart(link)
	switch u.method {
	case "":
		return !isDocumentation(name)
	case "Glob":
		// Helm takes an invalid pattern to match everything.
		pattern, err := glob.Compile(u.argument, '/')
		return err != nil || pattern.Match(name) || globMayMatchBelow(u.argument, name)
	}
	return isWithin(u.argument, name)
}

// linksInArchive lists the links in a chart's archive and in the archives of its subcharts, by paths below the archive's own.
// An archive that cannot be read has none, since Helm's loader reports that better.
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
	dir, file := path.Split(inOwnChart(name))
	return dir == "charts/" && path.Ext(file) == ".tgz"
}

// linksInSubchart lists the links in a file of the chart at dir, if the file is a packed subchart.
func linksInSubchart(dir, name string, data []byte) []filetree.BrokenLink {
	if !isPackedSubchart(name) {
		return nil
	}
	return linksInArchive(path.Join(dir, name), bytes.NewReader(data))
}
