package delivery

import (
	"fmt"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func withoutSelfHeal(release *core.Release) { release.Spec.SyncPolicy.SelfHeal = ptr.To(false) }

// withBlockingHook adds a preSync hook whose Pod is never scheduled. The hook blocks every sync except the first.
func withBlockingHook(release *core.Release) {
	gate := harness.Pod("gate", "true")
	gate.If = "sync.number > 1"
	gate.PodTemplate.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/closed"}}
	release.Lifecycle.PreSync = []core.LifecycleHookSpec{gate}
}

func setValue(a *harness.App, name, value string) {
	a.T.Helper()
	patch(a, &corev1.ConfigMap{}, name, fmt.Sprintf(`{"data": {"value": %q}}`, value))
}

func awaitValue(a *harness.App, name, value string) {
	a.T.Helper()
	a.Eventually("ConfigMap "+name+" to have the value "+value, func() bool { return a.ConfigMapValue(name) == value })
}

func remove(a *harness.App, obj client.Object, name string) {
	a.T.Helper()
	require.True(a.T, a.Exists(name, obj))
	require.NoError(a.T, a.Client.Delete(a.T.Context(), obj, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// causeAndAwaitRepair changes a ConfigMap and waits until the change is repaired. Watch events arrive in order, so the syncer has
// then also seen every earlier change to a ConfigMap.
func causeAndAwaitRepair(a *harness.App, name string) {
	a.T.Helper()
	value := a.ConfigMapValue(name)
	setValue(a, name, "drifted")
	awaitValue(a, name, value)
	a.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)
}

func TestDriftIsRepairedWithoutASyncOrAHookRun(t *testing.T) {
	a := newApp(t)
	secret := "---\n{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: " + secretMarker + "}}\n"
	deploy(a, harness.ConfigMap("settings", "1")+secret, withMigration)
	runs := a.Workloads()

	for name, causeDrift := range map[string]func(){
		"a changed field": func() { setValue(a, "settings", "by hand") },
		"a removed field": func() { patch(a, &corev1.ConfigMap{}, "settings", `{"data": null}`) },
		"a deletion":      func() { remove(a, &corev1.ConfigMap{}, "settings") },
		"a removed owner label": func() {
			patch(a, &corev1.ConfigMap{}, "settings", `{"metadata": {"labels": null}, "data": {"value": "by hand"}}`)
		},
		"cleared managedFields": func() {
			patch(a, &corev1.ConfigMap{}, "settings", `{"metadata": {"managedFields": [{}]}}`)
			setValue(a, "settings", "by hand")
		},
	} {
		causeDrift()
		a.Eventually("the repair of "+name, func() bool { return a.ConfigMapValue("settings") == "1" })
	}
	patch(a, &corev1.Secret{}, "key", `{"stringData": {"password": "by hand"}}`)
	a.Eventually("the Secret's repair", func() bool {
		var key corev1.Secret
		return a.Exists("key", &key) && string(key.Data["password"]) == secretMarker
	})

	a.AwaitEvent(core.ReasonDrifted, "settings was changed at /data/value")
	a.AwaitEvent("DriftRepaired", "key was changed at /data/password")
	a.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)
	assert.EqualValues(t, 1, protocol.CurrentSync(a.AwaitExecutor()).Number)
	assert.Equal(t, runs, a.Workloads())
}

// This test is not parallel, because it kills the controller manager.
func TestARestartSkipsUnchangedObjectsButStillFindsDrift(t *testing.T) {
	a := sandbox.NewApp(t)
	useNamespacedDeployer(a)
	deploy(a, harness.ConfigMap("settings", "1"))
	a.Await("the status to record that nothing has drifted", func(release *core.Release) bool { return release.Status.Objects.Drift.Intact != "" })
	// With only these permissions, any drift check would fail.
	revokeDeployer(a)
	a.Grant(deployerOf(a), harness.Rule("", "configmaps", "list", "watch"))
	require.NoError(t, a.Signal(controllerManager, syscall.SIGKILL))
	awaitCommit(a, a.Commit(files{"README.md": "Unrelated."}))
	assert.Equal(t, core.ReasonSucceeded, harness.Condition(a.Release(), core.ConditionInSync).Reason)

	grantDeployer(a)
	require.NoError(t, a.Signal(controllerManager, syscall.SIGSTOP))
	setValue(a, "settings", "by hand")
	require.NoError(t, a.Signal(controllerManager, syscall.SIGKILL))
	awaitValue(a, "settings", "1")
}

func TestAnEditThatConflictsWithTheRenderIsRepaired(t *testing.T) {
	a := newApp(t)
	deploy(a, shop(true))
	before, _, _, _ := readShop(a)
	a.MustKubectl("patch", "service", "web", "--type=json", `--patch=[{"op": "replace", "path": "/spec/ports/0/port", "value": 8080}]`)
	a.MustKubectl("patch", "deployment", "web", "--type=json", `--patch=[{"op": "replace", "path": "/spec/template/spec/containers/0/env/0",
		"value": {"name": "VERSION", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}}]`)
	a.Eventually("the repairs", func() bool {
		after, _, service, _ := readShop(a)
		return reflect.DeepEqual(before, after) && service.Spec.Ports[0].Port == 80
	})

	commit(a, strings.Replace(shop(true), "{name: http, port: 80}, ", "", 1))
	a.AwaitReady(2)
	_, _, service, _ := readShop(a)
	assert.Len(t, service.Spec.Ports, 1)
}

func TestAddedFieldsAndNormalizedValuesAreNotDrift(t *testing.T) {
	a := newApp(t)
	quota := "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {example.com/count: 1000m}}}\n"
	deploy(a, harness.ConfigMap("settings", "1")+harness.ConfigMap("other", "1")+quota+deployment("web"), withoutSelfHeal)
	patch(a, &corev1.ConfigMap{}, "settings", `{"metadata": {"labels": {"team": "a"}}, "data": {"more": "2"}}`)
	patch(a, &corev1.ResourceQuota{}, "quota", `{"metadata": {"managedFields": [{}]}}`)
	patch(a, &appsv1.Deployment{}, "web", `{"spec": {"replicas": 2}}`)
	setValue(a, "other", "by hand")

	release := awaitMessage(a, core.ConditionInSync, core.ReasonDrifted, "other was changed at /data/value")
	assert.EqualValues(t, 1, release.Status.Objects.Drift.Count)

	setValue(a, "other", "1")
	a.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)
	setValue(a, "other", "again")
	a.AwaitReason(core.ConditionInSync, core.ReasonDrifted)
}

func TestDriftIsReportedButNotRepairedWhen(t *testing.T) {
	for name, disableRepairs := range map[string]change{
		"selfHeal is off":          withoutSelfHeal,
		"the Release is suspended": func(release *core.Release) { release.Spec.Suspend = true },
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			spec := deploy(a, harness.ConfigMap("settings", "1")).Spec
			a.Edit(disableRepairs)
			a.AwaitReady(1)
			setValue(a, "settings", "by hand")

			release := a.Await("a comparison to be stored", func(release *core.Release) bool { return release.Status.Objects.Comparison != "" })
			assert.Equal(t, core.ReasonDrifted, harness.Condition(release, core.ConditionInSync).Reason)
			assert.Equal(t, "by hand", a.ConfigMapValue("settings"))
			shown, err := a.Convoy.CoreV1alpha1().Releases(a.Namespace).GetDiff(t.Context(), a.Name, metav1.GetOptions{})
			require.NoError(t, err)
			require.Len(t, shown.Objects, 1)
			assert.Contains(t, shown.Objects[0].Diff, "-  value: by hand\n+  value: \"1\"\n")

			a.Edit(func(release *core.Release) { release.Spec = spec })
			awaitValue(a, "settings", "1")
			a.Eventually("the stored comparison to be deleted", func() bool {
				var revisions core.ReleaseRevisionList
				return a.Client.List(t.Context(), &revisions, client.InNamespace(a.Namespace)) == nil && len(revisions.Items) == 1
			})
		})
	}
}

func TestARepairUsesTheLastAppliedRenderWhileAHookBlocksTheNextSync(t *testing.T) {
	a := newApp(t)
	early := core.AnnotationApplyBeforeHooks + `: "true"`
	deploy(a, harness.ConfigMap("settings", "1")+harness.ConfigMap("early", "1", early), withBlockingHook)
	commit(a, harness.ConfigMap("settings", "2"), harness.ConfigMap("early", "2", early), harness.ConfigMap("new", "2"))
	a.AwaitState(core.PhasePreSync, "gate", core.HookRunning)

	setValue(a, "settings", "by hand")
	awaitValue(a, "settings", "1")
	remove(a, &corev1.ConfigMap{}, "settings")
	awaitValue(a, "settings", "1")
	assert.Equal(t, "2", a.ConfigMapValue("early"))
	assert.Empty(t, a.ConfigMapValue("new"))
}

func TestARepairNeverRunsAJobAgain(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("settings", "1")+commandJob("migrate", "true"))
	remove(a, &batchv1.Job{}, "migrate")
	a.Await("the Job to be reported as missing", func(release *core.Release) bool { return release.Status.Objects.Comparison != "" })
	shown, _ := a.Kubectl("convoy", "release", "diff", a.Name)
	assert.Contains(t, shown, "+kind: Job")
	setValue(a, "settings", "by hand")
	awaitValue(a, "settings", "1")
	a.AwaitExecutor()
	assert.False(t, a.Exists("migrate", &batchv1.Job{}))

	a.Sync()
	a.AwaitReady(2)
}

func TestARepairKeepsFieldsThatAControllerHasFilledIn(t *testing.T) {
	a := newApp(t)
	roles := fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s}, rules: [],
 aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: %[1]s}}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s-part, labels: {part-of: %[1]s}},
 rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
`, a.Namespace)
	deploy(a, harness.ConfigMap("settings", "1")+roles)
	var role rbacv1.ClusterRole
	a.Eventually("the rules to be aggregated", func() bool { return a.Exists(a.Namespace, &role) && len(role.Rules) > 0 })

	a.Sync()
	a.AwaitReady(2)
	causeAndAwaitRepair(a, "settings")
	var after rbacv1.ClusterRole
	require.True(t, a.Exists(a.Namespace, &after))
	assert.Equal(t, role.ResourceVersion, after.ResourceVersion)
}

func commandJob(name, command string) string {
	return fmt.Sprintf(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: %s},
 spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: %q, command: [%q]}]}}}}
`, name, harness.Image, command)
}
