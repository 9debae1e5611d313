package newrelease

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func parse[T any](t *testing.T, text string) (value T) {
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

func build(t *testing.T, options Options, existing string) (*Objects, error) {
	options.Name, options.Namespace = cmp.Or(options.Name, "app"), "shop"
	return Build(options, parse[Existing](t, existing))
}

var chart = Location{URL: "https://charts.example.com", Chart: "web"}

func TestAChartGetsItsReleaseNameAndTheDefaults(t *testing.T) {
	values, err := ParseValues(nil, []string{"password=hunter2,replicas=2"}, nil)
	require.NoError(t, err)
	objects, err := build(t, Options{Location: chart, Values: values}, "")
	require.NoError(t, err)
	assert.Equal(t, parse[core.ReleaseSpec](t, `
clusterRef: {name: in-cluster}
source: {type: helmRegistry, helmRegistry: {name: `+objects.Shared[1].GetName()+`, chart: {name: web}}}
content:
  type: helm
  helm:
    releaseName: app
    values: [{type: secret, secret: {name: app-helm-values}}, {type: set, set: {name: replicas, value: "2"}}]
syncPolicy: {automatic: true, prune: {orphaned: true}}
healthAssessment: {globalRuleSetSelector: {matchLabels: {convoy.kumodo.io/default: "true"}}}
`), objects.Release.Spec)
	assert.Equal(t, map[string]string{ValuesKey: "password: hunter2\n"}, objects.Values.StringData)
}

func TestWhichClusterIsUsed(t *testing.T) {
	const (
		ci       = "{metadata: {name: a}, spec: {connectionMode: inCluster, serviceAccountName: ci}}"
		admin    = "{metadata: {name: b}, spec: {connectionMode: inCluster, serviceAccountName: admin}}"
		standard = "{metadata: {name: in-cluster}, spec: {connectionMode: inCluster}}"
	)
	for name, test := range map[string]struct {
		options           Options
		existing          string
		want, wantErr     string
		wantItToBeCreated bool
	}{
		"a Cluster is created":                    {want: "in-cluster", wantItToBeCreated: true},
		"the only Cluster is used":                {existing: ci, want: "a"},
		"the command's own Cluster is preferred":  {existing: ci + "," + standard, want: "in-cluster"},
		"an identity is not guessed":              {existing: ci + "," + admin, wantErr: "several Clusters (a, b); select one with --cluster-ref"},
		"a ServiceAccount selects a Cluster":      {options: Options{ServiceAccount: "admin"}, existing: ci + "," + admin, want: "b"},
		"another ServiceAccount gets its Cluster": {options: Options{ServiceAccount: "x"}, existing: ci, want: "in-cluster-x", wantItToBeCreated: true},
		"a named Cluster is used":                 {options: Options{Cluster: "prod"}, existing: ci, want: "prod"},
		"another cluster is never chosen":         {existing: "{metadata: {name: prod}, spec: {connectionMode: agentless}}", want: "in-cluster", wantItToBeCreated: true},
		"a name that is taken is an error":        {existing: "{metadata: {name: in-cluster}, spec: {connectionMode: agentless}}", wantErr: "has other settings"},
	} {
		t.Run(name, func(t *testing.T) {
			test.options.Location = chart
			objects, err := build(t, test.options, "Clusters: ["+test.existing+"]")
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, objects.Release.Spec.ClusterRef.Name)
			_, isCreated := objects.Shared[0].(*core.Cluster)
			assert.Equal(t, test.wantItToBeCreated, isCreated)
		})
	}
}

func TestAnExistingSourceWithTheSameURLIsUsed(t *testing.T) {
	const existing = `
GitRepositories: [{metadata: {name: git}, spec: {url: "git@example.com:team/shop.git"}}]
HelmRegistries: [{metadata: {name: other}, spec: {url: "https://example.com/b"}}, {metadata: {name: helm}, spec: {url: "https://me:pw@example.com/a/"}}]
OCIRegistries: [{metadata: {name: oci}, spec: {url: "oci://example.com/charts"}}]`
	const ociChart = "{type: ociRegistry, ociRegistry: {name: oci, artifact: {name: web, version: 1.x}}}"
	for want, locations := range map[string][]Location{
		"{type: gitRepository, gitRepository: {name: git, ref: {revision: main}}}": {{URL: "git@example.com:team/shop", Path: ".", Ref: "main"}},
		"{type: helmRegistry, helmRegistry: {name: helm, chart: {name: web}}}":     {{URL: "https://example.com/a", Chart: "web"}},
		ociChart: {
			{URL: "oci://example.com/charts", Chart: "web", Version: "1.x"},
			{URL: "oci://example.com/charts/web", Version: "1.x"},
			{URL: "oci://example.com/charts/web/", Chart: "web", Version: "1.x"},
			{URL: "oci://example.com/charts/web", Path: ".", Ref: "1.x"},
		},
	} {
		for _, location := range locations {
			objects, err := build(t, Options{Location: location, Cluster: "local"}, existing)
			require.NoError(t, err, location)
			assert.Equal(t, parse[core.Source](t, want), objects.Release.Spec.Source, location)
			assert.Empty(t, objects.Shared, location)
		}
	}
}

func TestBuildRejectsWhatCannotWork(t *testing.T) {
	for want, options := range map[string]Options{
		"--repo must be a URL":                 {Location: Location{URL: "./chart", Chart: "web"}},
		"--repo must not contain credentials":  {Location: Location{URL: "https://me:hunter2@example.com", Chart: "web"}},
		"--path is required":                   {Location: Location{URL: "https://example.com/shop.git", Chart: "web"}},
		"either --chart or --path is required": {Location: Location{URL: "https://example.com"}},
		"an SSH address needs a key":           {Location: Location{URL: "git@example.com:shop", Path: "."}},
		"without a tag":                        {Location: Location{URL: "oci://example.com/web:1.0.0"}},
		"--plain-http is only for":             {Location: Location{URL: "https://example.com", Chart: "web", PlainHTTP: true}},
		"not valid for a HelmRegistry":         {Location: Location{URL: "ftp://example.com", Chart: "web"}},
		"spec.content.helm.path":               {Location: Location{URL: "https://example.com", Path: "../a"}},
		"--type=kustomize requires --path":     {Location: chart, Type: core.ContentKustomize},
		`invalid name "a;b"`:                   {Location: chart, Name: "a;b"},
	} {
		_, err := build(t, options, "")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
