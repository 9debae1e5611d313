package containers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTheStoredLogsOfAHookShowNoDecryptedValue(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/secret.yaml": app.SOPSFile("secret.yaml")})
	hook := gate("migrate", `echo "the password $password is wrong"; exit 1`)
	hook.JobTemplate.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
		{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}}},
	}
	release := app.NewRelease(core.ReleaseLifecycle{PreSync: list{hook}})
	release.Spec.Decryption = app.CreateKeys("test.agekey")
	app.Create(release)
	app.AwaitState(core.PhasePreSync, "migrate", core.HookFailed)
	awaitNoPods(app)
	assert.Contains(t, hookCommand(app, "logs", "migrate"), "the password *** is wrong")
}
