package delivery

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func quota(services int) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: limits}, spec: {hard: {services: '%d'}}}\n", services)
}

func service(name string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {clusterIP: None}}\n", name)
}

func TestOneCommitMayRaiseAQuotaAndUseIt(t *testing.T) {
	a := newApp(t)
	// A quota of 0 is full without any object to count. Kubernetes can miss an object that is created together with its quota.
	deploy(a, quota(0), quickRetries)
	a.Eventually("the quota to be enforced", func() bool {
		output, _ := a.Kubectl("create", "service", "clusterip", "probe", "--clusterip=None", "--dry-run=server")
		return strings.Contains(output, "exceeded quota")
	})

	commit(a, quota(0), service("web"))
	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "exceeded quota")

	commit(a, quota(1), service("web"))
	a.AwaitReady(3)
}

func TestASyncMayFixItsOwnWebhook(t *testing.T) {
	a := newApp(t)
	// The webhook's Service never has an endpoint, so the fix that stands in for a working image is to ignore the failure.
	webhook := func(failurePolicy string) string {
		return fmt.Sprintf(`---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s, annotations: {%[3]s: "1"}}
webhooks:
  - name: check.example.com
    failurePolicy: %[2]s
    timeoutSeconds: 1
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {name: absent, namespace: %[1]s}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    rules: [{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
`, a.Namespace, failurePolicy, core.AnnotationSyncWave)
	}
	deploy(a, webhook("Fail"), quickRetries)
	a.Eventually("the webhook to be called, without leaving loopback", func() bool {
		output, _ := a.Kubectl("create", "configmap", "probe", "--dry-run=server")
		return strings.Contains(output, "proxyconnect tcp: dial tcp 127.0.0.1:1")
	})

	commit(a, webhook("Fail"), harness.ConfigMap("guarded", "one", wave(2)))
	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "failed calling webhook")

	commit(a, webhook("Ignore"), harness.ConfigMap("guarded", "one", wave(2)))
	a.AwaitReady(3)
}

func TestAHookMayDeleteAnObjectBeforeTheDryRun(t *testing.T) {
	a := newApp(t)
	deploy(a, immutableConfigMap("one"), quickRetries)

	// The hook waits for a scheduling gate, so that the test can delete the object in its place.
	hook := harness.Pod("delete", "true")
	hook.If, hook.PodTemplate.Spec.SchedulingGates = "sync.number > 1", []corev1.PodSchedulingGate{{Name: "example.com/test"}}
	a.EditHooks(func(hooks *core.ReleaseLifecycle) { hooks.PreSync = []core.LifecycleHookSpec{hook} })
	commit(a, immutableConfigMap("two"))
	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "options.dryRunAfterHooks", "options.recreate", "sync app --force")

	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Options.DryRunAfterHooks = true })
	run, pod := a.AwaitState(core.PhasePreSync, "delete", core.HookRunning), &corev1.Pod{}
	a.Eventually("convoy to remove its own gate", func() bool { return a.Exists(run.ResourceName, pod) && len(pod.Spec.SchedulingGates) == 1 })
	a.MustKubectl("delete", "configmap/frozen")
	patch(a, &corev1.Pod{}, pod.Name, `{"spec": {"schedulingGates": null}}`)
	a.AwaitReady(2)
	assert.Equal(t, "two", a.ConfigMapValue("frozen"))
}

func TestSelfHealKeepsTheManualFixForAFailedDryRun(t *testing.T) {
	a := newApp(t)
	settings := func(size string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {size: %s, value: one}}\n", size)
	}
	deploy(a, settings("small")+harness.ConfigMap("dropped", "one"), quickRetries)
	commit(a, settings("large"), service("Invalid_Name"))
	a.AwaitReason(core.ConditionApplied, core.ReasonDryRunFailed)

	remove(a, &corev1.ConfigMap{}, "dropped")
	patch(a, &corev1.ConfigMap{}, "settings", `{"data": {"size": "large", "value": "tampered"}}`)
	awaitValue(a, "settings", "one")
	// A second repair shows that the syncer has seen everything that happened before it.
	setValue(a, "settings", "tampered again")
	awaitValue(a, "settings", "one")
	assert.Equal(t, "large", configMap(a, "settings").Data["size"])
	assert.False(t, a.Exists("dropped", &corev1.ConfigMap{}))
}

func TestADeletedJobOfAnEarlierWaveIsAppliedAgain(t *testing.T) {
	a := newApp(t)
	// A suspended Job never finishes.
	commit(a, job("setup", "suspend: true,", ""), harness.ConfigMap("later", "one", wave(1), core.AnnotationSyncStrategy+": "+string(core.WaitForHealthy)))
	create(a, quickRetries)
	a.AwaitReason(core.ConditionApplied, core.ReasonWaitingForWave)
	first := a.UID("job/setup")

	a.MustKubectl("delete", "job/setup")
	a.Eventually("a new Job", func() bool {
		var job batchv1.Job
		return a.Exists("setup", &job) && string(job.UID) != first
	})
	patch(a, &batchv1.Job{}, "setup", `{"spec": {"suspend": false}}`)
	a.AwaitReady(1)
}

func TestARetryCreatesADeletedNamespaceAgain(t *testing.T) {
	a := newApp(t)
	target := a.Namespace + "-target"
	commit(a, harness.ConfigMap("settings", "one"), service("Invalid_Name"))
	create(a, quickRetries, func(release *core.Release) {
		release.Spec.TargetNamespace, release.Spec.SyncPolicy.CreateNamespace = target, &core.NamespaceMetadata{}
	})
	a.AwaitReason(core.ConditionApplied, core.ReasonDryRunFailed)
	first := a.UID("namespace/" + target)

	a.MustKubectl("delete", "namespace", target, "--wait=false")
	a.Eventually("a new namespace", func() bool {
		uid, err := a.Kubectl("get", "namespace", target, "--output=jsonpath={.metadata.uid}")
		return err == nil && uid != first
	})
}

func TestARollbackSkipsASyncThatNeverBecameHealthy(t *testing.T) {
	a := newApp(t)
	healthy := deploy(a, harness.ConfigMap("settings", "healthy"))
	for i, version := range []string{"crashing", "bad-image"} {
		commit(a, harness.ConfigMap("settings", version), job("never-finishes", "suspend: true,", ""))
		awaitDone(a, int64(i+2))
	}

	var cells []string
	for row := range strings.Lines(a.MustKubectl("convoy", "release", "history", a.Name)) {
		fields := strings.Fields(row)
		require.Greater(t, len(fields), 7, row)
		cells = append(cells, fields[7])
	}
	assert.Equal(t, []string{"HEALTHY", "True", "False", "False"}, cells)

	a.MustKubectl("convoy", "release", "rollback", a.Name)
	assert.Equal(t, healthy.Status.Render.RenderRef, a.Release().Pin.RenderRef)
}
