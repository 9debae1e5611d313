package render

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

func dependingOn(dependencies string, inChart files) request {
	return chartRequest("dependencyMode: resolve", files{"Chart.yaml": chartYAML("shop") + "dependencies: [" + dependencies + "]"}.with(inChart))
}

const (
	dbRepository = "https://charts.example.com"
	onDB         = "{name: db, version: 1.x, repository: '" + dbRepository + "'},"
)

var namedAfterChart = files{"templates/a.yaml": configMap("{{ .Chart.Name }}")}

func TestWhichDependenciesAreDownloaded(t *testing.T) {
	lock := files{"Chart.lock": "dependencies: [{name: db, version: 1.2.3, repository: '" + dbRepository + "'}]"}
	for name, test := range map[string]struct {
		request request
		want    []engine.Dependency
	}{
		"the range, without a lock":               {dependingOn(onDB, nil), []engine.Dependency{{Name: "db", Version: "1.x", Repository: dbRepository}}},
		"the version in the lock":                 {dependingOn(onDB, lock), []engine.Dependency{{Name: "db", Version: "1.2.3", Repository: dbRepository}}},
		"the lock's URL for a repository alias":   {dependingOn("{name: db, version: 1.x, repository: '@stable'}", lock), []engine.Dependency{{Name: "db", Version: "1.2.3", Repository: dbRepository}}},
		"once for two aliases":                    {dependingOn(onDB+"{name: db, alias: b, version: 1.x, repository: '"+dbRepository+"'}", lock), []engine.Dependency{{Name: "db", Version: "1.2.3", Repository: dbRepository}}},
		"nothing if the chart is vendored":        {dependingOn(onDB, files{"charts/db-1.0.0.tgz": packaged(t, "db", nil)}), nil},
		"nothing without dependencyMode: resolve": {chartRequest("", files{"Chart.yaml": chartYAML("shop") + "dependencies: [" + onDB + "]"}), nil},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, test.request.plan(t).MissingDependencies)
		})
	}
}

func TestResolvedDependenciesAreRendered(t *testing.T) {
	r := dependingOn(onDB+"{name: lib, version: 1.x, repository: 'file://../lib'}, {name: lib, alias: twin, version: 1.x, repository: 'file://../lib'}",
		files{"../lib/Chart.yaml": chartYAML("lib"), "../lib/templates/a.yaml": namedAfterChart["templates/a.yaml"]})
	r.options.Dependencies = []Source{namedAfterChart.with(files{"Chart.yaml": chartYAML("db")}).source()}
	assert.Equal(t, []string{"db", "lib", "twin"}, r.names(t))

	r.options.Dependencies = []Source{files{"Chart.yaml": chartYAML("other")}.source()}
	r.requireError(t, `dependency "db" of chart "shop": version "1.x" is required, but the repository provides the chart other 1.0.0`)
}

func TestUnresolvableDependencyIsAnError(t *testing.T) {
	for want, r := range map[string]request{
		"run helm dependency update":           dependingOn(onDB, files{"Chart.lock": "dependencies: [{name: db, version: 0.9.0, repository: '" + dbRepository + "'}]"}),
		`"../../../lib" is outside the source`: dependingOn("{name: lib, repository: 'file://../../../lib'}", nil),
		`"/etc" is outside the source`:         dependingOn("{name: lib, repository: 'file:///etc'}", nil),
		`"charts/lib" is not a chart`:          dependingOn("{name: lib, repository: 'file://../lib'}", nil),
		"missing from its charts/ directory":   dependingOn("{name: lib, version: 1.x}", nil),
	} {
		t.Run(want, func(t *testing.T) { r.requireError(t, want) })
	}
}

func TestPackagedChartIsRenderedWithoutHelmignore(t *testing.T) {
	inChart := files{".helmignore": "*.yaml", "prod.yaml": "a: inside", "templates/a.yaml": printAsName("{{ .Values.a }} {{ .Values.b }}")}
	r := request{
		content: "{type: helm, helm: {path: dist/shop.tgz, values: [" + fileLayer("prod.yaml") + fileLayer("../eu.yaml") + "]}}",
		files:   files{"dist/shop.tgz": packaged(t, "shop", inChart), "dist/eu.yaml": "b: beside"},
	}
	assert.Equal(t, []string{"inside beside"}, r.names(t))

	r.files["dist/shop.tgz"] = "text"
	r.requireError(t, `path "dist/shop.tgz" is neither a directory nor a packaged chart`)
}
