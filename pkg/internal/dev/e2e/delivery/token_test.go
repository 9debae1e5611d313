package delivery

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// accountWithToken returns a ServiceAccount and its token Secret, which have the same name.
func accountWithToken(name, accountAnnotation string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: %[1]s, annotations: {kubernetes.io/service-account.name: %[1]s}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s, annotations: {%s}}}
`, name, accountAnnotation)
}

// awaitToken waits until Kubernetes has written a token to the Secret, and returns the Secret.
func awaitToken(a *harness.App, name string) (secret *corev1.Secret) {
	a.T.Helper()
	a.Eventually("Secret "+name+" to have a token", func() bool {
		secret = &corev1.Secret{}
		return a.Exists(name, secret) && len(secret.Data[corev1.ServiceAccountTokenKey]) > 0
	})
	return secret
}

func TestATokenSecretIsCreatedAfterItsServiceAccount(t *testing.T) {
	a := newApp(t)
	// The Secrets fill all the parallel requests, so no ServiceAccount could be sent together with the first Secrets.
	manifests := accountWithToken("late", wave(1))
	for i := range 16 {
		manifests += accountWithToken(fmt.Sprint("robot-", i), "")
	}
	deploy(a, manifests, func(release *core.Release) { release.Spec.SyncPolicy.SelfHeal = new(false) })

	awaitToken(a, "late")
	for i := range 16 {
		awaitToken(a, fmt.Sprint("robot-", i))
	}

	// Kubernetes deletes the Secret together with its ServiceAccount.
	before := awaitToken(a, "late")
	a.MustKubectl("delete", "serviceaccount", "late")
	a.Eventually("the Secret to be deleted", func() bool { return a.UID("secret/late") == "" })
	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.SelfHeal = new(true) })
	require.NotEqual(t, before.UID, awaitToken(a, "late").UID)
}

func TestAHookGetsTheTokenSecretThatItMounts(t *testing.T) {
	a := newApp(t)
	hook := harness.Pod("login", "true")
	hook.PodTemplate.Spec.Volumes = []corev1.Volume{{Name: "token", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "robot"}}}}
	// This hook cannot be built. It blocks the sync, so that the waves do not create the ServiceAccount.
	gate := harness.Pod("gate", "{{ .cluster.missing }}")
	gate.Weight, gate.OnFailure = 1, core.FailureFail
	commit(a, accountWithToken("robot", ""))
	create(a, func(release *core.Release) { release.Lifecycle.PreSync = []core.LifecycleHookSpec{hook, gate} })

	awaitToken(a, "robot")
}
