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

var encodedSecretMarker = base64.StdEncoding.EncodeToString([]byte(secretMarker))

func assertSecretNotLeaked(a *harness.App) {
	a.T.Helper()
	logs, err := os.ReadFile(filepath.Join(a.Dir, "logs", controllerManager+".log"))
	require.NoError(a.T, err)
	shown := a.MustKubectl("get", "releases,gitrepositories,events", "--output=json") + string(logs)
	// Some errors quote only the start of a value.
	assert.NotContains(a.T, shown, secretMarker[:6])
	assert.NotContains(a.T, shown, encodedSecretMarker[:8])
}

func secret(fields string) string {
	return "---\napiVersion: v1\nkind: Secret\nmetadata: {name: credentials}\n" + fields + "\n"
}

func TestAValidSecretIsNotLeakedEvenByAHealthRule(t *testing.T) {
	a := newApp(t)
	deploy(a, secret("stringData: {password: "+secretMarker+"}"), func(release *core.Release) {
		release.Spec.HealthAssessment.LocalRuleSetSelector = &metav1.LabelSelector{}
	})
	var stored corev1.Secret
	require.True(t, a.Exists("credentials", &stored))
	assert.Equal(t, secretMarker, string(stored.Data["password"]))

	a.Create(&extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Name: "reads-secrets"}, Spec: extensions.HealthRuleSetSpec{Rules: []extensions.HealthRule{
		{APIVersion: "v1", Resources: []string{"secrets"}, RuleExpression: "false", MessageExpression: "string(object.data.password)"},
	}}})
	a.AwaitReason(core.ConditionHealthy, core.ReasonProgressing)
	assertSecretNotLeaked(a)
}

func checkInvalidSecretsAreNotLeaked(a *harness.App, path string, changes ...change) {
	a.Commit(files{path: baseConfigMap})
	create(a, changes...)
	for _, fields := range []string{
		"data: {password: " + secretMarker + "!}",
		"data: " + secretMarker,
		"data: [" + encodedSecretMarker + "]",
		"stringData: {password: {nested: " + secretMarker + "}}",
		"stringdata: {password: " + secretMarker + "}",
		"type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: " + secretMarker + "}",
		"stringData: {password: *" + secretMarker + "}",
		"stringData: {password: !!int " + secretMarker + "}",
		"stringData:\n  password: {{ `{{" + secretMarker + "}}` }}",
		"stringData:\n  password: a\n--- " + secretMarker,
		"stringData:\n  password: a\n---\n" + secretMarker,
	} {
		commit := a.Commit(files{path: secret(fields)})
		release := a.Await("the Secret to be rejected: "+fields, func(release *core.Release) bool {
			reason := harness.Condition(release, core.ConditionApplied).Reason
			return release.Status.Render != nil && release.Status.Render.Revision == commit &&
				(reason == core.ReasonRenderFailed || reason == core.ReasonDryRunFailed)
		})
		applied := harness.Condition(release, core.ConditionApplied)
		assert.NotContains(a.T, applied.Message, secretMarker[:6], fields)
		a.AwaitEvent(applied.Reason, applied.Message)
	}
	assertSecretNotLeaked(a)
}

func TestAnInvalidSecretInAManifestIsNotLeaked(t *testing.T) {
	checkInvalidSecretsAreNotLeaked(newApp(t), "app/secret.yaml")
}

func TestAnInvalidSecretInAChartIsNotLeaked(t *testing.T) {
	a := newApp(t)
	a.Commit(files{"app/Chart.yaml": harness.ChartYAML})
	checkInvalidSecretsAreNotLeaked(a, "app/templates/secret.yaml", asChart)
}
