package engine

import (
	"fmt"
	"path"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// missingDependencies returns the dependencies that a chart declares but does not contain.
func missingDependencies(c *chart.Chart) []*chart.Dependency {
	return slices.DeleteFunc(slices.Clone(c.Metadata.Dependencies), func(wanted *chart.Dependency) bool {
		return slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == wanted.Name })
	})
}

// addLocalDependencies adds the missing subcharts that have a file:// repository, and returns the dependencies that have to be
// downloaded. Like "helm dependency build", it does not resolve the dependencies of subcharts.
func (l chartLoader) addLocalDependencies(c *chart.Chart, src source, dir string) ([]Dependency, error) {
	var remote []Dependency
	for _, wanted := range missingDependencies(c) {
		var err error
		if given, isLocal := strings.CutPrefix(wanted.Repository, "file://"); isLocal {
			err = l.addLocalDependency(c, wanted, src, dir, given)
		} else if wanted.Repository != "" {
			var dependency Dependency
			// The same chart can be listed several times under different aliases.
			if dependency, err = lockedDependency(c.Lock, wanted); !slices.Contains(remote, dependency) {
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
		return fmt.Errorf("path %q is outside the source", given)
	}
	subchartDir, err := resolvePath(dir, given)
	if err != nil {
		return err
	}
	sub, err := l.load(src, subchartDir, false)
	if err != nil {
		return err
	}
	return addSubchart(c, sub, wanted.Name, wanted.Version)
}

// lockedDependency returns a dependency with the version from the lock file. If the chart has no lock file, it keeps the version
// or range that the chart declares.
func lockedDependency(lock *chart.Lock, wanted *chart.Dependency) (Dependency, error) {
	if lock == nil {
		return Dependency{wanted.Name, wanted.Version, wanted.Repository}, nil
	}
	// For a repository alias, the lock file contains the resolved URL, so the two repositories cannot be compared.
	isAlias := strings.HasPrefix(wanted.Repository, "@") || strings.HasPrefix(wanted.Repository, "alias:")
	for _, entry := range lock.Dependencies {
		if entry != nil && entry.Name == wanted.Name && satisfies(entry.Version, wanted.Version) &&
			(isAlias || strings.TrimSuffix(entry.Repository, "/") == strings.TrimSuffix(wanted.Repository, "/")) {
			return Dependency{entry.Name, entry.Version, entry.Repository}, nil
		}
	}
	return Dependency{}, fmt.Errorf("the lock file has no entry for version %q in its repository; run helm dependency update", wanted.Version)
}

func satisfies(version, wanted string) bool {
	return wanted == "" || version == wanted || chartutil.IsCompatibleRange(wanted, version)
}

func (l chartLoader) addDownloads(c *chart.Chart, remote []Dependency, downloads []source) error {
	if len(downloads) != len(remote) {
		return fmt.Errorf("internal error: chart %q needs %d downloaded dependencies, but got %d", c.Name(), len(remote), len(downloads))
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

// addSubchart adds sub to c, unless c already has it. It returns an error if sub does not have the wanted name and version,
// because Helm would then render sub and ignore the dependency's condition and alias.
func addSubchart(c, sub *chart.Chart, name, version string) error {
	if sub.Name() != name || !satisfies(sub.Metadata.Version, version) {
		return fmt.Errorf("version %q is required, but the repository provides the chart %s %s", version, sub.Name(), sub.Metadata.Version)
	}
	if !slices.ContainsFunc(c.Dependencies(), func(existing *chart.Chart) bool {
		return existing.Name() == name && existing.Metadata.Version == sub.Metadata.Version
	}) {
		c.AddDependency(sub)
	}
	return nil
}
