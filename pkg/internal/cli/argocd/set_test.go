package argocd

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

const (
	twoElements = `list: {elements: [{env: dev, num: "1", values: {tag: a}}, {env: prod, num: "5", values: {tag: b}}]}`
	plainSet    = `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shop}
spec:
  generators: [{` + twoElements + `}]
  template:
    metadata: {name: "{{env}}-shop", labels: {env: "{{env}}"}}
    spec:
      destination: {name: in-cluster, namespace: "shop-{{ env }}"}
      source: {repoURL: "https://git.example.com/shop", path: "envs/{{env}}"}
      syncPolicy: {automated: {}}
`
	clusterSecrets = `
---
{kind: Secret, metadata: {name: a, labels: {argocd.argoproj.io/secret-type: cluster, env: dev}},
  stringData: {name: EU West, server: "https://eu.example.com", config: hunter2}}
---
{kind: Secret, metadata: {name: b, labels: {argocd.argoproj.io/secret-type: cluster, env: prod}},
  data: {name: dXM=, server: aHR0cHM6Ly91cy5leGFtcGxlLmNvbQ==}}
`
)

// setWith returns plainSet with each pair of texts replaced.
func setWith(pairs ...string) string {
	result := plainSet
	for pair := range slices.Chunk(pairs, 2) {
		result = strings.ReplaceAll(result, pair[0], pair[1])
	}
	return result
}

func inSpec(text string) []string   { return []string{"\nspec:\n", "\nspec:\n  " + text + "\n"} }
func inSource(text string) []string { return []string{"source: {", "source: {" + text + ", "} }

var asGo = append(inSpec("goTemplate: true"), "{{env}}", "{{.env}}", "{{ env }}", "{{ .env }}")

// mustImportSet returns the Fleet, and its expanded template and its stage for each Cluster.
func mustImportSet(t *testing.T, text string) (result *Result, obj *core.Fleet, members map[string]*core.FleetTemplate, stages map[string]string) {
	t.Helper()
	result, err := importText(text)
	require.NoError(t, err)
	obj, members, stages = result.Objects[len(result.Objects)-1].(*core.Fleet), map[string]*core.FleetTemplate{}, map[string]string{}
	selector, err := fleet.NewSelector(obj)
	require.NoError(t, err)
	for _, object := range result.Objects {
		if cluster, ok := object.(*core.Cluster); ok {
			require.True(t, selector.Selects(cluster))
			members[cluster.Name], err = fleet.Expanded(obj, cluster)
			require.NoError(t, err)
			stages[cluster.Name] = fleet.Stages(obj)[selector.StageOf(cluster)].Name
		}
	}
	return result, obj, members, stages
}

func TestAListGeneratorBecomesAFleet(t *testing.T) {
	for _, text := range []string{plainSet, setWith(asGo...), "\ufeff" + strings.ReplaceAll(plainSet, "\n", "\r\n")} {
		result, obj, members, _ := mustImportSet(t, text)
		assert.Empty(t, slices.Concat(result.Notices, result.Warnings))
		assert.Equal(t, "envs/{{ .cluster.env }}", obj.Spec.Template.Spec.Content.Auto.Path)
		require.Len(t, members, 2)
		assert.Equal(t, "shop-prod", members["prod-shop"].Spec.TargetNamespace)
		assert.Equal(t, "prod-shop", members["prod-shop"].Metadata.Labels[buildvar.LabelAppName])
		assert.False(t, obj.Spec.Template.Spec.DeletionPolicy.KeepWorkloads)
	}
	_, obj, _, _ := mustImportSet(t, setWith(inSpec("syncPolicy: {preserveResourcesOnDeletion: true}")...))
	assert.True(t, obj.Spec.Template.Spec.DeletionPolicy.KeepWorkloads)
}

func TestAMemberGetsWhatArgoCDWouldExpand(t *testing.T) {
	for _, test := range []struct {
		isGo       bool
		text, want string
	}{
		{false, "{{values.tag}}/{{ num }}", "b/5"},
		{false, "{{ .Values.x }} {{unknown}} {{env}}", "{{ .Values.x }} {{unknown}} prod"},
		{true, `{{ .env | upper }}-{{ .values.tag }}`, "PROD-b"},
		{true, `a {{- if eq .env "prod" }}big{{ else }}small{{ end -}} b`, "abigb"},
		{true, `{{ $e := .env }}{{ $e }}{{ $e }}`, "prodprod"},
		{true, "{{`{{ $labels.pod }}`}} {{ \"{\" }}{{ .env }}}", "{{ $labels.pod }} {prod}"},
		{true, `{{ .missing }}`, "<no value>"},
		{true, `{{ normalize "A_b" }}{{ toYaml .values }}`, "a-btag: b"},
	} {
		pairs := inSource("helm: {valuesObject: {text: '" + test.text + "', big: 9007199254740993}}")
		if test.isGo {
			pairs = slices.Concat(asGo, pairs)
		}
		_, _, members, _ := mustImportSet(t, setWith(pairs...))
		inline := string(members["prod-shop"].Spec.Content.Helm.Values[0].Inline.Raw)
		assert.JSONEq(t, fmt.Sprintf(`{"big": 9007199254740993, "text": %q}`, test.want), inline, test.text)
		assert.Contains(t, inline, "9007199254740993")
	}
}

func TestAClustersGeneratorReadsTheClusterSecrets(t *testing.T) {
	set := func(generator string, more ...string) string {
		return setWith(append([]string{twoElements, generator, "name: in-cluster", `server: "{{server}}"`, `, labels: {env: "{{env}}"}`, "",
			"{{env}}-shop", "{{nameNormalized}}-shop", "{{env}}", "{{values.dir}}", "shop-{{ env }}", "shop"}, more...)...)
	}
	result, _, members, _ := mustImportSet(t, set(`clusters: {values: {dir: "x-{{nameNormalized}}"}}`)+clusterSecrets)
	assert.Empty(t, result.Notices)
	require.Len(t, members, 3)
	assert.Equal(t, "envs/x-in-cluster", members["in-cluster-shop"].Spec.Content.Auto.Path)
	assert.Equal(t, "https://eu.example.com", result.Objects[0].(*core.Cluster).Spec.Agentless.Server)
	assert.NotContains(t, fmt.Sprint(result), "hunter2")

	for _, text := range []string{
		set(`clusters: {selector: {matchLabels: {env: prod}}, values: {dir: "{{metadata.labels.env}}"}}`),
		set(`clusters: {values: {dir: "{{metadata.labels.env}}"}}, selector: {matchLabels: {server: "https://us.example.com"}}`),
		set(`clusters: {selector: {matchLabels: {env: prod}}, values: {dir: "{{metadata.labels.env}}"}}`, append([]string{"{{", "{{."}, inSpec("goTemplate: true")...)...),
	} {
		_, obj, members, _ := mustImportSet(t, text+clusterSecrets)
		require.Len(t, members, 1)
		assert.Equal(t, "envs/prod", members["us-shop"].Spec.Content.Auto.Path)
		// With the value written into the template, a second Cluster would deploy the directory of the first.
		assert.Equal(t, "envs/{{ .cluster.dir }}", obj.Spec.Template.Spec.Content.Auto.Path)
	}
}

func TestTheTemplateOfAGeneratorOverridesTheTemplate(t *testing.T) {
	_, _, members, _ := mustImportSet(t, setWith(twoElements,
		`list: {elements: [{env: dev}], template: {spec: {destination: {}, source: {repoURL: "", path: "{{env}}-own"}}}}}, {list: {elementsYaml: "[{env: prod}]"}`))
	assert.Equal(t, "dev-own", members["dev-shop"].Spec.Content.Auto.Path)
	assert.Equal(t, "envs/prod", members["prod-shop"].Spec.Content.Auto.Path)
}

func rolling(steps string) []string {
	return inSpec("strategy: {type: RollingSync, rollingSync: {steps: [" + steps + "]}}")
}

func TestStepsBecomeStages(t *testing.T) {
	const dev, notDev = "{matchExpressions: [{key: env, operator: In, values: [dev]}]}", "{matchExpressions: [{key: env, operator: NotIn, values: [dev]}], maxUpdate: 10%}"
	manual := []string{"automated: {}", ""}

	_, obj, _, stages := mustImportSet(t, setWith(append(rolling(dev+","+dev+","+notDev), manual...)...))
	assert.Equal(t, map[string]string{"dev-shop": "step-1", "prod-shop": "step-3"}, stages)
	require.Len(t, obj.Spec.Rollout.Stages, 2)
	assert.Equal(t, "10%", obj.Spec.Rollout.Stages[1].MaxParallel.String())
	assert.Nil(t, obj.Spec.Rollout.Stages[1].Approval)

	_, obj, _, stages = mustImportSet(t, setWith(rolling(dev)...))
	assert.Equal(t, map[string]string{"dev-shop": "step-1", "prod-shop": manualStage}, stages)
	assert.NotNil(t, fleet.ApprovalOf(obj, manualStage))

	_, obj, _, stages = mustImportSet(t, setWith(manual...))
	assert.Equal(t, map[string]string{"dev-shop": manualStage, "prod-shop": manualStage}, stages)
	assert.NotNil(t, fleet.ApprovalOf(obj, manualStage))
	assert.False(t, *obj.Spec.Template.Spec.SyncPolicy.SelfHeal)
}

func TestAStepWithALimitOfZeroWaitsForAnApproval(t *testing.T) {
	for _, zero := range []string{"0", "0%"} {
		result, obj, _, stages := mustImportSet(t, setWith(rolling("{matchExpressions: [{key: env, operator: In, values: [dev]}], maxUpdate: 150}, {maxUpdate: "+zero+"}")...))
		assert.Equal(t, map[string]string{"dev-shop": "step-1", "prod-shop": "step-2"}, stages)
		assert.Nil(t, fleet.ApprovalOf(obj, "step-1"))
		assert.NotNil(t, fleet.ApprovalOf(obj, "step-2"))
		assert.Contains(t, strings.Join(result.Warnings, "\n"), `the stage "step-2" waits for an approval`)
		wait := result.Steps[len(result.Steps)-2]
		assert.Contains(t, wait.Text, "another user must run the approve commands")
		assert.Equal(t, []string{
			"kubectl convoy fleet status shop -n apps --watch --stage step-1",
			"kubectl convoy fleet approve shop -n apps --stage step-2",
			"kubectl convoy fleet status shop -n apps --watch",
		}, wait.Commands)
	}
}

func TestAnApplicationSetThatAFleetCannotMatchIsNotConverted(t *testing.T) {
	for want, pairs := range map[string][]string{
		"spec.generators[1].git: the git generator cannot":            {twoElements, twoElements + "}, {git: {}"},
		"spec.generators[0].clusters.flatList":                        {twoElements, "clusters: {flatList: true}"},
		"the input has no cluster Secrets":                            {twoElements, "clusters: {selector: {matchLabels: {a: b}}}"},
		"they generate no Application":                                {twoElements, "list: {}"},
		"elements[0].num: must be a string":                           {`"1"`, "1"},
		"spec.templatePatch":                                          inSpec("templatePatch: a"),
		"spec.colour: unknown field":                                  inSpec("colour: red"),
		"spec.goTemplateOptions[0]":                                   inSpec("goTemplateOptions: [a]"),
		"spec.syncPolicy.applicationsSync":                            inSpec("syncPolicy: {applicationsSync: create-only}"),
		"spec.ignoreApplicationDifferences":                           inSpec("ignoreApplicationDifferences: [{jsonPointers: [/spec/source]}]"),
		"steps[0].maxUpdate: must be a number without quotes":         rolling(`{maxUpdate: "1"}`),
		"steps[1].maxUpdate: must be":                                 rolling("{maxUpdate: 150}, {maxUpdate: 150%}"),
		"steps[2].maxUpdate: must be":                                 rolling("{}, {}, {maxUpdate: -1}"),
		"spec.generators[0].cluster: unknown field":                   {twoElements, "cluster: {}"},
		"only the operators In and NotIn":                             rolling("{matchExpressions: [{key: a, operator: Exists}]}"),
		"spec.template.spec.source.targetRevision: it differs":        inSource(`targetRevision: "{{env}}"`),
		"spec.template.spec.source.helm.kubeVersion":                  inSource("helm: {kubeVersion: v1.30}"),
		"spec.template.spec.source.helm.valueFiles[0]":                inSource(`helm: {valueFiles: ["https://example.com/a.yaml"]}`),
		"spec.content.helm.values[0].inline.replicas would differ":    inSource(`helm: {values: "replicas: {{num}}"}`),
		`the key "{{env}}" differs`:                                   inSource(`helm: {valuesObject: {"{{env}}": a}}`),
		"it uses $ARGOCD_APP_SOURCE_TARGET_REVISION":                  inSource(`helm: {parameters: [{name: a, value: $ARGOCD_APP_SOURCE_TARGET_REVISION}]}`),
		`function "now" not defined`:                                  slices.Concat(asGo, inSource(`helm: {releaseName: "{{now}}"}`)),
		`several Applications have the name "shop"`:                   {"{{env}}-shop", "shop"},
		"metadata.name: Invalid value":                                {"{name: shop}", "{name: 'a; rm'}"},
		"whether these Applications exist: qa-shop":                   {"\nspec:", "\nstatus: {resources: [{name: dev-shop}, {name: prod-shop}, {name: qa-shop}]}\nspec:"},
		"spec.template.spec.source.helm: the templates of the genera": {twoElements, twoElements + "}, {list: {elements: [{env: qa}], template: {spec: {source: {helm: {skipCrds: true}}}}}"},
	} {
		_, err := importText(setWith(pairs...))
		require.ErrorContains(t, err, want)

		result, err := importText(setWith(pairs...) + "---\n" + strings.Replace(plainApplication, "{name: shop}", "{name: blog}", 1))
		require.NoError(t, err, want)
		assert.Len(t, result.Objects, 3, "only the Application's objects: %s", want)
		assert.Contains(t, strings.Join(result.Notices, "\n"), want)
	}
}

func TestTheApplicationsOfASetAreNotImportedTwice(t *testing.T) {
	result, release := mustImport(t, plainSet+"---\n"+edited("metadata: {", "ownerReferences: [{kind: ApplicationSet, name: shop}], "))
	assert.Equal(t, "shop", release.Name)
	assert.Contains(t, result.Notices[0], "its Applications are in the input too")
}

func TestNothingIsDeletedBeforeItIsSafe(t *testing.T) {
	result, _, _, _ := mustImportSet(t, setWith("{name: shop}", "{name: shop, namespace: cd, labels: {argocd.argoproj.io/instance: root}}"))
	rest := fmt.Sprint(result.Steps)
	for _, part := range []string{
		`Stop the parent app "root"`,
		`patch applicationsets.argoproj.io shop -n cd --type=merge -p '{"metadata":{"finalizers":null},"spec":{"strategy":{"deletionOrder":null}`,
		"delete applicationsets.argoproj.io shop -n cd --cascade=orphan",
		`patch applications.argoproj.io dev-shop prod-shop -n cd --type=merge -p '{"metadata":{"finalizers":null`,
		"Apply the printed objects", "fleet status shop -n apps --watch", "delete applications.argoproj.io dev-shop prod-shop -n cd",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		require.True(t, found, part)
	}
}
