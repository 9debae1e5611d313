package engine

import (
	"fmt"
	"path"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// missingFrom lists the dependencies that a chart names and does not hold.
func missingFrom(c *chart.Chart) []*chart.Dependency {
	return slices.DeleteFunc(slices.Clone(c.Metadata.Dependencies), func(wanted *chart.Dependency) bool {
		return slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == wanted.Name })
	})
}

// addLocalDependencies adds the missing subcharts that are elsewhere in the source, and returns those to download.
// Like "helm dependency build", it does not go on to the subcharts' own.
func (l chartLoader) addLocalDependencies(c *chart.Chart, src source, dir string) ([]Dependency, error) {
	var remote []Dependency
	for _, wanted := range missingFrom(c) {
		var err error
		if given, isLocal := strings.CutPrefix(wanted.Repository, "file://"); isLocal {
			err = l.addLocalDependency(c, wanted, src, dir, given)
		} else if wanted.Repository != "" {
			var dependency Dependency
			// Aliases may name one chart several times.
			if dependency, err = locked(c.Lock, wanted); !slices.Contains(remote, dependency) {
				remote = append(remote, dependency)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("dependency %q of chart %q: %w", wanted.Name, c.Name(), err)
		}
	}
	return remote, nil
}

func (l chartLoader) addLocalDependency(c *chart.Chart, wanted *chart.Dependency, src source, dir, given string) error {
	if path.IsAbs(given) {
		return fmt.Errorf("path %q leads out of the source", given)
	}
	at, err := resolvePath(dir, given)
	if err != nil {
		return err
	}
	sub, err := l.load(src, at, false)
	if err != nil {
		return err
	}
	return addSubchart(c, sub, wanted.Name, wanted.Version)
}

// locked returns a dependency at the version in the lock, if there is one.
func locked(lock *chart.Lock, wanted *chart.Dependency) (Dependency, error) {
	if lock == nil {
		return Dependency{wanted.Name, wanted.Version, wanted.Repository}, nil
	}
	// The lock holds the URL that an alias stood for.
	isAlias := strings.HasPrefix(wanted.Repository, "@") || strings.HasPrefix(wanted.Repository, "alias:")
	for _, entry := range lock.Dependencies {
		if entry != nil && entry.Name == wanted.Name && meets(entry.Version, wanted.Version) &&
			(isAlias || strings.TrimSuffix(entry.Repository, "/") == strings.TrimSuffix(wanted.Repository, "/")) {
			return Dependency{entry.Name, entry.Version, entry.Repository}, nil
		}
	}
	return Dependency{}, fmt.Errorf("the lock file has no entry for version %q in its repository; run helm dependency update", wanted.Version)
}

func meets(version, wanted string) bool {
	return wanted == "" || version == wanted || chartutil.IsCompatibleRange(wanted, version)
}

func (l chartLoader) addDownloads(c *chart.Chart, remote []Dependency, downloads []source) error {
	if len(downloads) != len(remote) {
		return fmt.Errorf("chart %q needs %d dependencies to be downloaded, and %d were", c.Name(), len(remote), len(downloads))
	}
	for i, wanted := range remote {
		sub, err := l.load(downloads[i], ".", true)
		if err == nil {
			err = addSubchart(c, sub, wanted.Name, wanted.Version)
		}
		if err != nil {
			return fmt.Errorf("dependency %q of chart %q: %w", wanted.Name, c.Name(), err)
		}
	}
	return nil
}

// addSubchart refuses another chart than the one wanted, which Helm would render without heeding its condition or alias.
func addSubchart(c, sub *chart.Chart, name, version string) error {
	if sub.Name() != name || !meets(sub.Metadata.Version, version) {
		return fmt.Errorf("version %q is wanted, but the chart there is %s %s", version, sub.Name(), sub.Metadata.Version)
	}
	if !slices.ContainsFunc(c.Dependencies(), func(held *chart.Chart) bool {
		return held.Name() == name && held.Metadata.Version == sub.Metadata.Version
	}) {
		c.AddDependency(sub)
	}
	return nil
}
