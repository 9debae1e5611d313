package render

import (
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// dangling is the content of a symlink whose target was moved.
const dangling = "-> moved"

// downloaded returns the files as a real download from a test registry. Content of the form "-> target" becomes a symlink.
func (f files) downloaded(t *testing.T) Source {
	registry := fetchtest.NewRegistry(t)
	digest := registry.PushBundle("files", "1.0.0", f)
	client, err := fetch.NewClient(upstream.Options{Dir: t.TempDir()})
	require.NoError(t, err)
	remote := upstream.Remote{Kind: upstream.OCIRegistry, URL: "oci://" + fetchtest.Serve(t, registry).Host(), PlainHTTP: true}
	download, err := client.Download(t.Context(), remote, upstream.Version{Name: "files", Revision: "1.0.0", Digest: digest})
	require.NoError(t, err)
	return sourceOfFiles(download.NewReader())
}

// withLink adds a symlink to a request.
func (r request) withLink(t *testing.T, name, link string) request {
	r.source = r.files.with(files{name: link}).downloaded(t)
	return r
}

// requirePlanError requires Plan to fail with an error that names the symlink. An error from Render would be too late, because
// Render is not called if a render of the same inputs is already stored.
func (r request) requirePlanError(t *testing.T, link string) {
	t.Helper()
	pool := r.pool
	if pool == nil {
		pool = sharedPool
	}
	_, err := pool.Plan(t.Context(), r.input(t))
	require.ErrorContains(t, err, `symlink "`+link+`"`)
}

func TestBrokenSymlinkFailsOnlyARenderThatWouldUseIt(t *testing.T) {
	inApp := func(content string, others files) request {
		return request{content: content, files: files{"app/a.yaml": configMap("a")}.with(others)}
	}
	manifests := func(options string) request {
		return inApp("{type: manifests, manifests: {paths: [app], "+options+"}}", nil)
	}
	chart := func(helm, template string, others files) request {
		return inApp("{type: helm, helm: {path: app, "+helm+"}}",
			files{"app/Chart.yaml": chartYAML("shop"), "app/templates/a.yaml": template + configMap("a")}.with(others))
	}
	kustomization := files{"app/kustomization.yaml": "resources: [a.yaml]"}
	subchart := files{"app/charts/db/Chart.yaml": chartYAML("db")}
	tool := newPoolWithPlugins(t, engine.Limits{}, "tool", "discover: {fileName: tool.txt}, generate: "+shell("cat a.yaml"))

	for name, test := range map[string]struct {
		request      request
		used, unused string
	}{
		"manifests":                {manifests(""), "app/b.yaml app/b.JSON", "app/README.md app/sub app/sub/b.yaml app/b.jsonnet other/b.yaml"},
		"manifests with recurse":   {manifests("recurse: true"), "app/sub/b.yml app/sub app/conf.d app/v1.2", "app/LICENSE app/logo.png app/sub/run.sh"},
		"manifests with exclude":   {manifests("recurse: true, exclude: '{test/*,old,b.yaml}'"), "app/c.yaml app/tests", "app/b.yaml app/test app/test/sub app/old"},
		"manifests with include":   {inApp("{type: manifests, manifests: {recurse: true, include: 'app/*.yaml'}}", nil), "app/sub app/b.yaml", "other app/b.json"},
		"manifests with Jsonnet":   {manifests("jsonnet: {}"), "app/b.jsonnet", "app/b.libsonnet"},
		"auto on manifests":        {inApp("{type: auto, auto: {path: app}}", nil), "app/b.yaml app/Chart.yaml app/Kustomization app/.argocd-source.yaml", "app/b.YAML app/sub"},
		"auto with a plugin":       {inApp("{type: auto, auto: {path: app}}", nil).on(tool), "app/tool.txt", "app/other.txt"},
		"a plugin":                 {inApp(pluginInApp, files{"app/tool.txt": "x"}).on(tool), "app/b.yaml app/sub app/b.cue", "app/README.md other/b.yaml"},
		"a kustomization":          {inApp("{type: kustomize, kustomize: {path: app}}", kustomization), "app/a.yaml app/kustomization.yaml", "app/b.yaml app/sub"},
		"a Jsonnet import":         {inApp("{type: jsonnet, jsonnet: {path: app/m.jsonnet, libs: [lib, vendor]}}", files{"app/m.jsonnet": "import 'a.json'", "lib/a.json": configMapJSON("a")}), "app/a.json vendor", "app/b.json lib/b.json"},
		"a chart":                  {chart("", "", nil), "app/templates/b.yaml app/templates/_a.tpl app/templates/sub app/crds app/crds/a.yaml app/values.yaml app/.helmignore app/charts/db app/charts/db.tgz", "app/README.md app/prod.yaml app/files app/templates/NOTES.txt app/crds/README.md app/charts/_old"},
		"a subchart":               {chart("", "", subchart), "app/charts/db/templates/a.yaml app/charts/db/crds/a.yaml app/charts/db/Chart.yaml", "app/charts/db/ci"},
		"a chart without CRDs":     {chart("skipCRDs: true", "", nil), "app/templates/b.yaml", "app/crds app/crds/a.yaml"},
		"a chart with .helmignore": {chart("", "", files{"app/.helmignore": "*.draft\ntests/"}), "app/templates/b.yaml", "app/templates/b.draft app/templates/tests"},
		"a chart's named files":    {chart("", `{{ $_ := .Files.Get "conf/a.txt" }}{{ $_ := .Files.Glob "boards/*.json" }}`, nil), "app/conf app/conf/a.txt app/boards app/boards/a.json", "app/conf/b.txt app/boards/a.txt app/boards/old"},
		"a chart's computed files": {chart("", `{{ $_ := .Files.Get .Chart.Name }}`, nil), "app/conf/b.txt", "app/README.md"},
		"files named in values":    {chart(`values: [{type: inline, inline: {a: '{{ .Files.Get "a.txt" }}'}}]`, "", nil), "app/a.txt", "app/README.md"},
		"an optional values file":  {chart("values: [{type: file, file: {path: /env/a.yaml, optional: true}}]", "", nil), "env env/a.yaml", "env/b.yaml"},
		"a glob of values files":   {chart("values: [{type: file, file: {path: '/env/*/a.yaml', optional: true}}]", "", nil), "env/eu env/eu/a.yaml", "env/eu/b.yaml env/eu/sub"},
		"a local dependency": {chart("dependencyMode: resolve", "", files{
			"app/Chart.yaml": chartYAML("shop") + "dependencies: [{name: lib, version: 1.x, repository: 'file://../lib'}]", "lib/Chart.yaml": chartYAML("lib"),
		}), "lib/templates/a.yaml", "lib/README.md"},
	} {
		t.Run(name, func(t *testing.T) {
			digest := test.request.plan(t).Digest
			for _, target := range []string{dangling, "-> ../../../../../outside", "-> itself"} {
				with := func(link string) request {
					return test.request.withLink(t, link, strings.Replace(target, "itself", path.Base(link), 1))
				}
				for link := range strings.FieldsSeq(test.used) {
					t.Run(link, func(t *testing.T) { with(link).requirePlanError(t, link) })
				}
				for link := range strings.FieldsSeq(test.unused) {
					t.Run(link, func(t *testing.T) {
						r := with(link)
						assert.Equal(t, digest, r.plan(t).Digest)
						assert.Equal(t, []string{"a"}, r.names(t))
					})
				}
			}
		})
	}
}

func TestSymlinkToAParentDirectoryIsALoop(t *testing.T) {
	r := request{content: "{type: manifests, manifests: {paths: [app]}}", files: files{"app/a.yaml": configMap("a")}}.withLink(t, "app/up", "-> ..")
	assert.Equal(t, []string{"a"}, r.names(t))
	r.content = "{type: manifests, manifests: {paths: [app], recurse: true}}"
	r.requireError(t, `symlink "app/up" causes a loop`)
}

func TestDirectoryWithOnlyABrokenSymlinkReportsTheSymlink(t *testing.T) {
	for _, content := range []string{"{type: auto, auto: {path: app}}", "{type: manifests, manifests: {paths: [app]}}", "{type: kustomize, kustomize: {path: app}}"} {
		request{content: content}.withLink(t, "app/kustomization.yaml", dangling).requirePlanError(t, "app/kustomization.yaml")
	}
}

func TestPluginThatReadsABrokenSymlinkFails(t *testing.T) {
	r := pluginRequest(t, engine.Limits{}, "generate: "+shell("test -L ../c.txt && cat ../c.txt"))
	r.withLink(t, "c.txt", "-> ../../outside").requireError(t, "c.txt: No such file")
}

func TestBrokenSymlinkInADownloadedDependencyIsAnError(t *testing.T) {
	r := dependingOn(onDB, nil)
	r.options.Dependencies = []Source{files{"Chart.yaml": chartYAML("db"), "templates/a.yaml": dangling}.downloaded(t)}
	r.requireError(t, `dependency "db" of chart "shop": symlink "templates/a.yaml" points to a path that does not exist`)
}

func TestSymlinkInAPackagedChartIsNotReadAsEmpty(t *testing.T) {
	packed := func(name, link string) string {
		return string(fetchtest.Chart(t, name, "1.0.0", files{"templates/a.yaml": configMap("a"), link: dangling}))
	}
	archive := func(content string) request {
		return request{content: "{type: helm, helm: {path: shop.tgz}}", files: files{"shop.tgz": content}}
	}
	assert.Equal(t, []string{"a"}, archive(packed("shop", "README.md")).names(t))
	archive(packed("shop", "templates/b.yaml")).requireError(t, `symlink "shop.tgz/templates/b.yaml" is inside a packaged chart`)

	nested := string(fetchtest.Chart(t, "db", "1.0.0", files{"charts/lib.tgz": packed("lib", "templates/b.yaml")}))
	chartRequest("", files{"charts/db.tgz": nested}).requireError(t, `symlink "charts/shop/charts/db.tgz/charts/lib.tgz/templates/b.yaml"`)
}
