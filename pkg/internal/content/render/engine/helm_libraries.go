package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// undefinedTemplate matches the errors of "include" and of "template" for a name that no chart defines.
var undefinedTemplate = regexp.MustCompile(`no template "([^"]+)" associated with template|template "([^"]+)" not defined`)

// explainMissingTemplate adds the library chart that is probably missing to an error about an undefined template. Like Helm,
// convoy checks only the dependencies of the top chart before it renders, because a subchart can use a library that another
// chart in the tree provides. err must already be redacted, since the name of a template can come from a value.
func explainMissingTemplate(c *chart.Chart, err error) error {
	match := undefinedTemplate.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	charts := withSubcharts(c)
	isLoaded := func(name string) bool {
		return slices.ContainsFunc(charts, func(loaded *chart.Chart) bool { return loaded.Name() == name })
	}
	var missing []string
	for _, sub := range charts {
		for _, wanted := range missingDependencies(sub) {
			if !isLoaded(wanted.Name) {
				missing = append(missing, fmt.Sprintf("%q is missing from %s/charts/", wanted.Name, sub.ChartFullPath()))
			}
		}
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		return fmt.Errorf(`the chart %s; run "helm dependency build" in the subchart, or add the missing chart to the dependencies of %q: %w`,
			strings.Join(missing, ", and the chart "), c.Name(), err)
	}
	// By convention, the name of a template starts with the name of the chart that defines it.
	if library, _, found := strings.Cut(cmp.Or(match[1], match[2]), "."); found && library != "" && !strings.ContainsAny(library, "/*") && !isLoaded(library) {
		return fmt.Errorf("a template is not defined; if it comes from the library chart %q, add that chart to the dependencies of %q and enable it: %w", library, c.Name(), err)
	}
	return err
}

// withSubcharts returns a chart and all its subcharts, at any depth.
func withSubcharts(c *chart.Chart) []*chart.Chart {
	all := []*chart.Chart{c}
	for _, sub := range c.Dependencies() {
		all = append(all, withSubcharts(sub)...)
	}
	return all
}
