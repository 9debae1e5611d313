package sources

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

const (
	defaultSource = "{type: gitRepository, gitRepository: {name: files}}"
	secretLayer   = "{type: secret, secret: {name: values}}"
)

func withValues(layers string) string {
	return "content: {type: helm, helm: {path: app, values: [" + layers + "]}}"
}

func valuesFile(text string) map[string]string {
	return map[string]string{"values.yaml": text}
}

func TestCreatingChangingOrDeletingReferencedValuesCausesANewRender(t *testing.T) {
	a := newApp(t)
	a.Commit(chartWithExpression(".Values.a"))
	create(a, withValues("{type: configMap, configMap: {name: values, key: base}}, {type: secret, secret: {name: values, optional: true}}"))
	awaitFailure(a, core.ReasonSourceNotReady, `ConfigMap "values" was not found`)
	putConfigMap(a, "values", valuesFile("a: misplaced"))
	awaitFailure(a, core.ReasonSourceNotReady, `ConfigMap "values" has no key "base"`)

	putConfigMap(a, "values", map[string]string{"base": "a: base"})
	awaitValue(a, "app", "base")
	for _, value := range []string{"created", "changed"} {
		putSecret(a, "values", valuesFile("a: "+value))
		awaitValue(a, "app", value)
	}
	a.MustKubectl("delete", "secret", "values")
	awaitValue(a, "app", "base")
	a.AwaitReady(4)
}

func TestValuesAndMutationsFollowOtherRepositories(t *testing.T) {
	a, other := newApp(t), sandbox.NewApp(t)
	own := a.Commit(chartWithExpression(`print .Values.a "-" .Values.b`))
	other.CommitWithoutPoll(files{"values.yaml": "a: one", "text": "two", "patch.yaml": "data: {value: '{{ .object.data.value }}-three'}"})
	putSource(a, "GitRepository", "other", "url: %q", a.GitURL+"/"+other.Namespace)
	create(a, withValues(`{type: gitRepository, gitRepository: {name: other, paths: [values.yaml]}},
  {type: set, set: {name: b, fromFile: text, gitRepository: {name: other, ref: {branch: main}}}}`),
		core.Mutation{Type: core.MutationGoTemplate, From: &core.MutationSource{
			Kind: core.MutationFromGitRepository, Reference: core.Reference{Name: "other"}, Path: "./patch.yaml",
		}})
	awaitValue(a, "app", "one-two-three")

	commit := func(changed files) {
		other.CommitWithoutPoll(changed)
		a.RequestReconcile(&source.GitRepository{}, "other")
	}
	commit(files{"values.yaml": "a: 1"})
	awaitValue(a, "app", "1-two-three")
	commit(files{"text": "2"})
	awaitValue(a, "app", "1-2-three")
	commit(files{"patch.yaml": "data: {value: '{{ .object.data.value }}-3'}"})
	awaitValue(a, "app", "1-2-3")
	assert.Equal(t, own, a.AwaitReady(4).Status.LastSuccessful.Revision)
	commit(files{"patch.yaml": ""})
	awaitFailure(a, core.ReasonSourceNotReady, `mutations[0].from: GitRepository "other": path "patch.yaml" does not exist`)
}

func TestOnlyTheInputsThatAMutationReadsCauseANewRender(t *testing.T) {
	a := newApp(t)
	a.Commit(chartWithExpression("randAlphaNum 20"))
	const text = "metadata: {labels: {at: '{{ .cluster.region }}-{{ .release.labels.tier }}'}}"
	putSecret(a, "patch", map[string]string{"text": text})
	release := newRelease(a, withValues(""))
	release.Labels, release.Mutations = map[string]string{"tier": "gold"}, []core.Mutation{{
		Type: core.MutationGoTemplate, From: &core.MutationSource{Kind: core.MutationFromSecret, Reference: core.Reference{Name: "patch"}, Path: "text"},
	}}
	a.Create(release)
	awaitLabel := func(sync int64, want string) {
		t.Helper()
		a.AwaitReady(sync)
		var rendered corev1.ConfigMap
		require.True(t, a.Exists("app", &rendered))
		assert.Equal(t, want, rendered.Labels["at"])
	}
	awaitLabel(1, "eu-gold")

	afterUnusedLabel := awaitNewOrigin(a, func() { a.Edit(func(release *core.Release) { release.Labels["team"] = "web" }) })
	assert.EqualValues(t, 1, afterUnusedLabel.Status.Render.Number)
	a.Edit(func(release *core.Release) { release.Labels["tier"] = "silver" })
	awaitLabel(2, "eu-silver")
	patch(a, &core.Cluster{}, harness.ClusterName, `{"spec": {"metadata": {"region": "us"}}}`)
	awaitLabel(3, "us-silver")
	putSecret(a, "patch", map[string]string{"text": "metadata: {labels: {at: home}}"})
	awaitLabel(4, "home")
}

// This test is not parallel, because it kills the controller manager.
func TestAChartBesideAKustomizationIsRenderedOnlyWhenItsInputsChange(t *testing.T) {
	a := sandbox.NewApp(t)
	a.CommitWithoutPoll(files{"overlay/kustomization.yaml": "resources: [../base]", "base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": harness.ConfigMap("base", "one")})
	a.Commit(chartWithExpression("randAlphaNum 20"))
	putSecret(a, "values", valuesFile("a: 1"))
	create(a, withValues(secretLayer)+"\nadditional: [{source: "+defaultSource+", content: {type: kustomize, kustomize: {path: overlay}}}]")
	a.AwaitReady(1)
	random := a.ConfigMapValue("app")

	awaitNewOrigin(a, func() { a.Commit(files{"README": "unrelated", "base/notes.txt": "unread"}) })
	patch(a, &corev1.Secret{}, "values", `{"metadata": {"labels": {"a": "b"}}, "stringData": {"other": "key"}}`)
	require.NoError(t, a.Signal(controllerManager, syscall.SIGKILL))
	assert.EqualValues(t, 1, protocol.CurrentSync(awaitNewOrigin(a, func() { a.Commit(files{"README": "again"}) })).Number)
	a.Sync()
	a.AwaitReady(2)
	assert.Equal(t, random, a.ConfigMapValue("app"))

	a.Commit(files{"base/a.yaml": harness.ConfigMap("base", "two")})
	awaitValue(a, "base", "two")
	a.Commit(files{"base/a.yaml": harness.ConfigMap("base", "one")})
	a.AwaitReady(4)
	assert.Equal(t, random, a.ConfigMapValue("app"), "returning to earlier inputs must reuse their stored render")
}

// Earlier versions of convoy did not write status.render.origin. Their digest covered every file under the content's path,
// whether the render read the file or not.
func TestUpgradingConvoyCausesNoNewRender(t *testing.T) {
	all := chartWithExpression("randAlphaNum 20")
	all["app/.helmignore"], all["app/notes.md"], all["app/plain/a.yaml"], all["app/plain/below/b.txt"] = "*.md", "ignored", harness.ConfigMap("plain", "1"), "unread"
	for directory, content := range map[string]string{
		"app/":       withValues("{type: inline, inline: {a: $ARGOCD_UNKNOWN}}"),
		"app/plain/": "content: {type: manifests, manifests: {paths: [./app/plain/]}}",
	} {
		t.Run(directory, func(t *testing.T) {
			a := newApp(t)
			a.Commit(all)
			create(a, content)
			before, digested := a.AwaitReady(1), map[string][]byte{}
			for name, text := range all {
				if strings.HasPrefix(name, directory) {
					digested[name] = []byte(text)
				}
			}
			assert.Equal(t, naming.Digest([]any{filetree.Digest(digested), before.Spec.Content, a.Namespace, []any{}}), before.Status.Render.Inputs)

			a.MustKubectl("patch", "release", a.Name, "--subresource=status", "--type=merge", `--patch={"status": {"render": {"origin": null}}}`)
			after := a.Await("status.render.origin to be set again", func(release *core.Release) bool { return release.Status.Render.Origin != "" })
			assert.Equal(t, before.Status.Render, after.Status.Render)
		})
	}
}

func TestARequestMayOverrideTheSourceWithoutANewGeneration(t *testing.T) {
	a := newApp(t)
	old := a.CommitWithoutPoll(files{"app/a.yaml": harness.ConfigMap("app", "old")})
	head := a.Commit(files{"app/a.yaml": harness.ConfigMap("app", "head")})
	create(a, "syncPolicy: {automatic: false}")
	for _, step := range []struct {
		request            core.SyncRequestSpec
		want, wantRevision string
	}{
		{core.SyncRequestSpec{Revision: old[:8]}, "old", old},
		{core.SyncRequestSpec{Manifests: []string{harness.ConfigMap("app", "given")}}, "given", ""},
		{core.SyncRequestSpec{}, "head", head},
	} {
		_, err := a.Convoy.CoreV1alpha1().Releases(a.Namespace).RequestSync(t.Context(), a.Name, &core.SyncRequest{Spec: step.request}, metav1.CreateOptions{})
		require.NoError(t, err)
		awaitValue(a, "app", step.want)
		latest := a.Await("the spec to be rendered", func(release *core.Release) bool { return release.Status.Render.Revision == head })
		assert.Equal(t, step.wantRevision, protocol.CurrentSync(latest).Revision)
	}
}

func TestAdditionalContentReplacesObjectsAndHasItsOwnNamespace(t *testing.T) {
	a, other := newApp(t), sandbox.NewApp(t)
	role := func(verb string) string {
		return fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s}, rules: [{nonResourceURLs: [/a], verbs: [%s]}]}\n", a.Namespace, verb)
	}
	a.Commit(files{
		"app/a.yaml":   harness.ConfigMap("config", "first", "from: first") + role("get"),
		"later/a.yaml": harness.ConfigMap("config", "later"),
		"away/a.yaml":  harness.ConfigMap("config", "away") + role("post"),
	})
	create(a, fmt.Sprintf(`additional:
- {source: %[1]s, content: {type: manifests, manifests: {paths: [later]}}}
- {source: %[1]s, content: {type: manifests, manifests: {paths: [away], targetNamespace: %[2]s}}}`, defaultSource, other.Namespace))
	assert.Len(t, a.AwaitReady(1).Status.Render.Warnings, 2)
	a.AwaitEvent("RenderWarning", "config from spec.content is replaced by the object with the same name from spec.additional[0]")
	var config corev1.ConfigMap
	require.True(t, a.Exists("config", &config))
	assert.Equal(t, "later", config.Data["value"])
	assert.NotContains(t, config.Annotations, "from")
	assert.Equal(t, "away", other.ConfigMapValue("config"))
	assert.Equal(t, "post", a.MustKubectl("get", "clusterrole", a.Namespace, "--output=jsonpath={.rules[0].verbs[0]}"))

	a.Commit(files{"away/a.yaml": "kind: [broken"})
	awaitFailure(a, core.ReasonRenderFailed, "spec.additional[1]: away/a.yaml")
}

func TestTheRenderLimitsApplyToAllContentTogether(t *testing.T) {
	a := newApp(t)
	many := files{}
	for i := range 12 {
		many["app/a.yaml"] += harness.ConfigMap(fmt.Sprint("a", i), "")
		many["more/a.yaml"] += harness.ConfigMap(fmt.Sprint("b", i), "")
	}
	a.Commit(many)
	create(a, "additional: [{source: "+defaultSource+", content: {type: manifests, manifests: {paths: [more]}}}]")
	awaitFailure(a, core.ReasonRenderFailed, "the limit of 20 objects")
}

func TestBuildVariablesDescribeTheReleaseAndItsSource(t *testing.T) {
	a := newApp(t)
	commit := a.Commit(chartWithExpression(".Values.a"))
	putSource(a, "GitRepository", harness.RepositoryName, `url: "http://ann:%s@%s/%s"`, secretMarker, a.GitURL[len("http://"):], a.Namespace)
	create(a, withValues(`{type: set, set: {name: a, value: "$ARGOCD_APP_NAME $ARGOCD_APP_NAMESPACE $ARGOCD_APP_PROJECT_NAME `+
		`$ARGOCD_APP_SOURCE_REPO_URL $ARGOCD_APP_SOURCE_PATH $ARGOCD_APP_SOURCE_TARGET_REVISION $ARGOCD_APP_REVISION"}}`))
	const want = "app %[1]s %[2]s %[3]s/%[1]s app HEAD %[4]s"
	awaitValue(a, "app", fmt.Sprintf(want, a.Namespace, "default", a.GitURL, commit))
	a.Edit(func(release *core.Release) { release.Labels = map[string]string{core.LabelProject: "shop"} })
	awaitValue(a, "app", fmt.Sprintf(want, a.Namespace, "shop", a.GitURL, commit))
}

func TestLookupUsesThePermissionsOfTheClustersServiceAccount(t *testing.T) {
	a := newApp(t)
	a.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "deployer"}})
	a.Grant("system:serviceaccount:"+a.Namespace+":deployer", harness.Rule("", "configmaps", "*"))
	patch(a, &core.Cluster{}, harness.ClusterName, `{"spec": {"serviceAccountName": "deployer"}}`)
	putConfigMap(a, "existing", map[string]string{"a": "found"})
	a.Commit(chartWithExpression(`list (lookup "v1" "ConfigMap" .Release.Namespace "existing").data.a (lookup "v1" "ConfigMap" .Release.Namespace "absent")
		(lookup "example.com/v1" "Unknown" "" "") (empty (lookup "v1" "ConfigMap" .Release.Namespace "").items)`))
	create(a, withValues(""))
	awaitValue(a, "app", "[found map[] map[] false]")

	a.Commit(chartWithExpression(`lookup "v1" "Secret" .Release.Namespace "login"`))
	awaitFailure(a, core.ReasonRenderFailed, "lookup: ", `deployer" cannot get resource "secrets"`)
}

func TestNoErrorQuotesASecret(t *testing.T) {
	const withSyncWave = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {" + core.AnnotationSyncWave + ": {{ .Values.a | quote }} }}}"
	for name, test := range map[string]struct{ values, template, want string }{
		"the chart calls fail":                  {"a: " + secretMarker, `{{ fail (print "rejected " .Values.a (b64enc .Values.a)) }}`, "rejected"},
		"the chart renders invalid YAML":        {"a: " + secretMarker, "a: *{{ .Values.a }}", "templates/a.yaml"},
		"an annotation is invalid":              {"a: " + secretMarker, withSyncWave, "sync-wave"},
		"the values are not a map":              {secretMarker, "# Nothing.", `Secret "values"`},
		"the values are not valid YAML":         {"a: *" + secretMarker, "# Nothing.", `Secret "values"`},
		"the chart quotes the result of lookup": {"a: 1", `{{ fail (print "rejected " ((lookup "v1" "Secret" .Release.Namespace "login").data.secret | b64dec)) }}`, "rejected"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			putSecret(a, "values", valuesFile(test.values))
			putSecret(a, "login", map[string]string{"secret": secretMarker})
			a.Commit(files{"app/Chart.yaml": harness.ChartYAML, "app/templates/a.yaml": test.template})
			create(a, withValues(secretLayer))
			awaitFailure(a, core.ReasonRenderFailed, test.want)
			a.AwaitEvent(core.ReasonRenderFailed, test.want)
			assertSecretIsNotLeaked(a)
		})
	}
}
