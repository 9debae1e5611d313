package delivery

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var encodedMarker = base64.StdEncoding.EncodeToString([]byte(marker))

func assertNoMarker(a *harness.App) {
	a.T.Helper()
	logs, err := os.ReadFile(filepath.Join(a.Dir, "logs", controllerManager+".log"))
	require.NoError(a.T, err)
	shown := a.MustKubectl("get", "releases,gitrepositories,events", "--output=json") + string(logs)
	// Some errors quote only the start of a value.
	assert.NotContains(a.T, shown, marker[:6])
	assert.NotContains(a.T, shown, encodedMarker[:8])
}

func secret(fields string) string {
	return "---\napiVersion: v1\nkind: Secret\nmetadata: {name: credentials}\n" + fields + "\n"
}

func TestAValidSecretShowsNowhereEvenThroughAHealthRule(t *testing.T) {
	a := newApp(t)
	deploy(a, secret("stringData: {password: "+marker+"}"), func(release *core.Release) {
		release.Spec.HealthAssessment.LocalRuleSetSelector = &metav1.LabelSelector{}
	})
	var stored corev1.Secret
	require.True(t, a.Exists("credentials", &stored))
	assert.Equal(t, marker, string(stored.Data["password"]))

	a.Create(&extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Name: "nosy"}, Spec: extensions.HealthRuleSetSpec{Rules: []extensions.HealthRule{
		{APIVersion: "v1", Resources: []string{"secrets"}, RuleExpression: "false", MessageExpression: "string(object.data.password)"},
	}}})
	a.AwaitReason(core.ConditionHealthy, core.ReasonProgressing)
	assertNoMarker(a)
}

func refusesSecretsQuietly(a *harness.App, path string, changes ...change) {
	a.Commit(files{path: stays})
	create(a, changes...)
	for _, fields := range []string{
		"data: {password: " + marker + "!}",
		"data: " + marker,
		"data: [" + encodedMarker + "]",
		"stringData: {password: {nested: " + marker + "}}",
		"stringdata: {password: " + marker + "}",
		"type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: " + marker + "}",
		"stringData: {password: *" + marker + "}",
		"stringData: {password: !!int " + marker + "}",
		"stringData:\n  password: {{ `{{" + marker + "}}` }}",
		"stringData:\n  password: a\n--- " + marker,
		"stringData:\n  password: a\n---\n" + marker,
	} {
		commit := a.Commit(files{path: secret(fields)})
		release := a.Await("the Secret to be refused: "+fields, func(release *core.Release) bool {
			reason := harness.Condition(release, core.ConditionApplied).Reason
			return release.Status.Render != nil && release.Status.Render.Revision == commit &&
				(reason == core.ReasonRenderFailed || reason == core.ReasonDryRunFailed)
		})
		applied := harness.Condition(release, core.ConditionApplied)
		assert.NotContains(a.T, applied.Message, marker[:6], fields)
		a.AwaitEvent(applied.Reason, applied.Message)
	}
	assertNoMarker(a)
}

func TestAnInvalidSecretInAManifestShowsNowhere(t *testing.T) {
	refusesSecretsQuietly(newApp(t), "app/secret.yaml")
}

func TestAnInvalidSecretInAChartShowsNowhere(t *testing.T) {
	a := newApp(t)
	a.Commit(files{"app/Chart.yaml": harness.ChartYAML})
	refusesSecretsQuietly(a, "app/templates/secret.yaml", asChart)
}
