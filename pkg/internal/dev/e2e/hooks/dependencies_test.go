package hooks

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func withDependencies(hook core.LifecycleHookSpec) core.LifecycleHookSpec {
	spec := &hook.PodTemplate.Spec
	spec.ServiceAccountName = "migrator"
	spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "database"}}}}
	spec.Volumes = []corev1.Volume{
		{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}},
		{Name: "schema", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "schema"}}}},
	}
	return hook
}

func dependencies(password string) harness.Files {
	return harness.Files{"app/dependencies.yaml": `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: migrator}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader}, roleRef: {kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: migrator}]}
---
{apiVersion: v1, kind: Secret, metadata: {name: database}, stringData: {password: ` + password + `}}
---
` + dataPVC + "\n" + harness.ConfigMap("schema", "v1")}
}

func password(app *harness.App) string {
	var secret corev1.Secret
	app.Exists("database", &secret)
	return string(secret.Data["password"])
}

func TestAnInstallCreatesOnlyTheDependenciesBeforeAPreSyncHook(t *testing.T) {
	app := newApp(t)
	target := *app
	target.Namespace += "-target"
	app.Commit(dependencies("first"))
	app.Commit(harness.Files{"app/namespace.yaml": fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", target.Namespace)})
	release := app.NewRelease(hooks{PreSync: list{withDependencies(pod("migrate", gate))}})
	release.Spec.TargetNamespace = target.Namespace
	app.Create(release)

	assert.Equal(t, target.Namespace, app.StartHookPod(preSync, "migrate").Namespace)
	assert.Equal(t, []string{"first", "v1", ""}, []string{password(&target), target.ConfigMapValue("schema"), target.ConfigMapValue("config")})
	assert.True(t, target.Exists("reader", &rbacv1.Role{}))
	assert.True(t, target.Exists("reader", &rbacv1.RoleBinding{}))
	assert.True(t, target.Exists("data", &corev1.PersistentVolumeClaim{}))

	// The dependencies are deleted with the Release like any other object, even though no wave has applied them.
	fail(app, preSync, "migrate")
	app.Delete()
	app.AwaitDeleted()
	assert.Empty(t, password(&target))
}

func TestAnObjectInUseIsUpdatedBeforeTheHooksOnlyIfItIsAnnotated(t *testing.T) {
	app := newApp(t)
	app.Commit(dependencies("mistyped"))
	app.Create(app.NewRelease(hooks{PreSync: list{withDependencies(pod("migrate", gate))}}))
	fail(app, preSync, "migrate")

	app.Commit(dependencies("fixed"))
	awaitAttempt(app, preSync, "migrate", 2, 1)
	assert.Equal(t, "fixed", password(app), "the Secret is updated before the hook, because only the hook has used it so far")
	succeed(app, preSync, "migrate")
	app.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)

	files := dependencies("rotated")
	files["app/config.yaml"] = harness.ConfigMap("config", "early", `convoy.kumodo.io/apply-before-hooks: "true"`)
	app.Commit(files)
	awaitAttempt(app, preSync, "migrate", 3, 1)
	assert.Equal(t, []string{"fixed", "early"}, []string{password(app), app.ConfigMapValue("config")})
	succeed(app, preSync, "migrate")
	app.Eventually("the wave to update the Secret", func() bool { return password(app) == "rotated" })
}

func TestTheDependenciesOfAPostDeleteHookAreDeletedAfterTheHook(t *testing.T) {
	app := newApp(t)
	app.Commit(dependencies("secret"))
	app.Create(app.NewRelease(hooks{PostDelete: list{withDependencies(pod("drop", gate))}}))
	app.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)
	app.Delete()

	app.StartHookPod(postDelete, "drop")
	assert.Equal(t, []string{"secret", "v1", ""}, []string{password(app), app.ConfigMapValue("schema"), app.ConfigMapValue("config")})
	require.True(t, app.Exists("reader", &rbacv1.Role{}))
	app.FinishHookPod(postDelete, "drop", 0)
	app.AwaitDeleted()
	assert.Empty(t, password(app))
	assert.False(t, app.Exists("migrator", &corev1.ServiceAccount{}))
}
