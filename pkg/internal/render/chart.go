package render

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
)

// loadChart reads a chart from memory as Helm would from a directory.
// Rendering modifies a chart, so each render loads its own.
func loadChart(files map[string][]byte, given string) (*chart.Chart, error) {
	dir, err := cleanPath(given)
	if err != nil {
		return nil, err
	}
	if _, ok := files[path.Join(dir, "Chart.yaml")]; !ok {
		return nil, fmt.Errorf("path %q is not a chart: it holds no Chart.yaml", dir)
	}
	rules, err := ignore.Parse(bytes.NewReader(files[path.Join(dir, ignore.HelmIgnore)]))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path.Join(dir, ignore.HelmIgnore), err)
	}
	rules.AddDefaults()

	var kept []*archive.BufferedFile
	for _, name := range filesUnder(files, dir) {
		if !ignored(rules, name) {
			data := bytes.TrimPrefix(files[path.Join(dir, name)], []byte("\ufeff"))
			kept = append(kept, &archive.BufferedFile{Name: name, Data: data})
		}
	}
	loaded, err := loader.LoadFiles(kept)
	if err != nil {
		return nil, fmt.Errorf("loading the chart at %q: %w", dir, err)
	}
	return loaded, nil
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
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("chart %q has dependencies that are missing from its charts/ directory: %s", c.Name(), strings.Join(missing, ", "))
	}
	return nil
}
