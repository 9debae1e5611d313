package commands

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// runImport runs "kubectl convoy import argocd". It returns the objects from standard output, and the messages from standard error.
func runImport(a *harness.App, input string, args ...string) (objects, messages string) {
	a.T.Helper()
	var stderr strings.Builder
	command := a.KubectlCommand(input, append([]string{"convoy", "import", "argocd"}, args...)...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	require.NoError(a.T, err, stderr.String())
	return string(stdout), stderr.String()
}

func mustApply(a *harness.App, objects string, flags ...string) string {
	a.T.Helper()
	output, err := a.KubectlWithInput(objects, append([]string{"apply", "--filename=-"}, flags...)...)
	require.NoError(a.T, err, output)
	return output
}

func TestAnImportedApplicationBecomesReadyAndTakesOverItsObjects(t *testing.T) {
	a := newApp(t)
	layers := func(winner string, keys ...string) string {
		return "{" + strings.Join(keys, ": "+winner+", ") + ": " + winner + "}"
	}
	a.Git("commit", "--allow-empty", "--message=Begin")
	a.Git("switch", "--create", "config")
	a.CommitWithoutPoll(harness.Files{"prod.yaml": layers("ref", "c", "d", "e", "f", "g")})
	a.Git("switch", "main")
	a.CommitWithoutPoll(harness.Files{
		"chart/Chart.yaml":            harness.ChartYAML,
		"chart/values.yaml":           layers("chart", "a", "b", "c", "d", "e", "f", "g"),
		"chart/base.yaml":             layers("file", "b", "c", "d", "e", "f", "g"),
		"chart/text":                  "text",
		"chart/templates/config.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {{ toJson .Values }}}",
		"extra/config.jsonnet":        "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'extra'}, data: {value: 'detected'}}",
	})
	mustApply(a, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {a: chart},
		metadata: {name: app, annotations: {argocd.argoproj.io/tracking-id: "app:/ConfigMap:%s/app"}}}`, a.Namespace), "--field-manager=argocd-controller")
	var before, after corev1.ConfigMap
	require.True(t, a.Exists("app", &before))

	objects, messages := runImport(a, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: app, namespace: argocd}
spec:
  destination: {server: "https://kubernetes.default.svc", namespace: %[1]s}
  sources:
    - {repoURL: "%[2]s/%[1]s", targetRevision: config, ref: config}
    - repoURL: "%[2]s/%[1]s"
      targetRevision: HEAD
      path: chart
      helm:
        fileParameters: [{name: g, path: text}]
        parameters:
          - {name: f, value: "1", forceString: true}
          - {name: f, value: plain}
          - {name: g, value: plain}
          - {name: e, value: "$$${NOTHING}5,$ARGOCD_APP_NAME"}
        values: "%[3]s"
        valueFiles: [base.yaml, absent.yaml, $config/prod.yaml]
        ignoreMissingValueFiles: true
    - {repoURL: "%[2]s/%[1]s", path: extra}
  syncPolicy: {automated: {}}
operation:
  sync: {dryRun: true, syncStrategy: {apply: {}}}
`, a.Namespace, a.GitURL, layers("inline", "d", "e", "f", "g")), "--filename=-", "--strict")
	mustApply(a, objects)
	a.AwaitReady(1)

	require.True(t, a.Exists("app", &after))
	assert.Equal(t, before.UID, after.UID)
	assert.Equal(t, map[string]string{"a": "chart", "b": "file", "c": "ref", "d": "inline", "e": "$5,app", "f": "1", "g": "text"}, after.Data)
	assert.Equal(t, "detected", a.ConfigMapValue("extra"))
	assert.NotRegexp(t, "created|configured", mustApply(a, objects))

	request := regexp.MustCompile(`--from-string '(.*)'`).FindStringSubmatch(messages)
	require.NotNil(t, request, messages)
	assert.Contains(t, succeeds(a, "sync", "--from-string="+request[1]), "would change 0 objects")

	// The Application had no finalizer, so deleting the Release keeps its objects, as Argo CD would.
	a.Delete()
	a.AwaitDeleted()
	assert.Equal(t, "detected", a.ConfigMapValue("extra"))
}

func TestANullInTheValuesSurvivesAClientSideApply(t *testing.T) {
	a := newApp(t)
	a.CommitWithoutPoll(harness.Files{
		"Chart.yaml":            harness.ChartYAML,
		"values.yaml":           `{probe: {path: /}, labels: {stays: a, 'a.b/c,d=[e]\f': a}}`,
		"templates/config.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {value: {{ toJson .Values | quote }} }}",
	})
	objects, _ := runImport(a, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: app}
spec:
  destination: {name: in-cluster, namespace: %[1]s}
  source:
    repoURL: %[2]s/%[1]s
    path: .
    helm:
      values: |
        {probe: null, labels: {'a.b/c,d=[e]\f': null}}
  syncPolicy: {automated: {}}
`, a.Namespace, a.GitURL), "--filename=-", "--strict")
	mustApply(a, objects)
	a.AwaitReady(1)
	assert.JSONEq(t, `{"labels": {"stays": "a"}}`, a.ConfigMapValue("config"))
}

func TestTheAPIServerAcceptsEveryImportedField(t *testing.T) {
	a := newApp(t)
	objects, _ := runImport(a, "", "--filename="+harness.Root("pkg/internal/cli/argocd/testdata/applications.yaml"))
	mustApply(a, objects, "--dry-run=server", "--validate=strict")
}

func TestAfterAnImportHelmAnnotationsOrderObjectsAsInArgoCD(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/all.yaml": `
{apiVersion: v1, kind: Pod, metadata: {name: slow, annotations: {helm.sh/hook-weight: "2"}},
  spec: {readinessGates: [{conditionType: example.com/open}], containers: [{name: main, image: "` + harness.Image + `"}]}}
` + harness.ConfigMap("config", "one") + harness.ConfigMap("announced", "yes", "helm.sh/hook: post-install")})
	objects, _ := runImport(a, fmt.Sprintf(`{kind: Application, metadata: {name: app}, spec: {
		destination: {name: in-cluster, namespace: %[1]s}, source: {repoURL: "%[2]s/%[1]s", path: app}, syncPolicy: {automated: {}}}}`,
		a.Namespace, a.GitURL), "--filename=-")
	mustApply(a, objects)

	waves := a.Await("the waves to be applied", func(release *core.Release) bool {
		return protocol.Reached(release, core.StagePostSync)
	}).Status.LastAttempted.Waves
	require.Len(t, waves, 2)
	assert.EqualValues(t, 2, waves[1].Wave)
	a.AwaitExecutor()
	assert.Empty(t, a.ConfigMapValue("announced"))

	a.MustKubectl("patch", "pod", "slow", "--subresource=status", `--patch={"status": {"conditions": [{"type": "example.com/open", "status": "True"}]}}`)
	a.Eventually("the hook to run", func() bool { return a.ConfigMapValue("announced") == "yes" })
}
