package gates

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestAPolicyAppliesFromTheFirstSync(t *testing.T) {
	a := newApp(t)
	a.createPolicy(extensions.ReleasePolicySpec{Lifecycle: core.ReleaseLifecycle{
		PreSync: hooks{harness.Job("backup", "true")}, PostSync: hooks{harness.Job("report", "true")},
	}})
	own := gate("own")
	own.Weight = -100
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{own}}))

	a.failGate(a.ofPolicy("backup"))
	release := a.AwaitExecutor()
	assert.Equal(t, []string{a.Namespace}, release.Status.Policies)
	assert.Equal(t, core.HookFromPolicy, release.Status.Lifecycle.PreSync[0].Source)
	assert.Len(t, release.Lifecycle.PreSync, 1, "the policy is not written into the Release")
	assert.Zero(t, a.Workloads()["own"])
	assert.Regexp(t, `(?s)/backup +Job \(gate\) +policy.*own.*/report`, a.mustRun(tenant, "lifecycle plan"))
	a.awaitBlocked(1)

	a.editPolicy(func(spec *extensions.ReleasePolicySpec) {
		spec.Lifecycle.PreSync = hooks{harness.Job("backup", "fixed")}
	})
	a.succeed(preSync, a.ofPolicy("backup"))
	a.succeed(preSync, "own")
	a.succeed(core.PhasePostSync, a.ofPolicy("report"))
	a.AwaitReady(1)
	a.awaitBlocked(0)
	assert.Regexp(t, `/backup +1 +1 +Failed +3`, a.mustRun(tenant, "hook list"))
}

func TestANewPolicyStartsNoHookAndItsDeletionReleasesTheSync(t *testing.T) {
	a := newApp(t)
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)

	a.createPolicy(extensions.ReleasePolicySpec{Lifecycle: core.ReleaseLifecycle{PreSync: hooks{gate("backup")}, PostSync: hooks{harness.Job("report", "true")}}})
	a.awaitBlocked(0)
	a.AwaitExecutor()
	a.AwaitReady(1)
	assert.Empty(t, a.Workloads())

	a.push("2")
	a.failGate(a.ofPolicy("backup"))
	require.NoError(t, a.Client.Delete(t.Context(), a.policy()))
	assert.Empty(t, a.AwaitReady(2).Status.Policies)
}

func TestALabelOnTheNamespaceSelectsItsReleases(t *testing.T) {
	a := newApp(t)
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)
	a.createPolicy(extensions.ReleasePolicySpec{})
	a.editPolicy(func(spec *extensions.ReleasePolicySpec) { spec.NamespaceSelector.MatchLabels["stage"] = "production" })
	a.Await("the policy not to apply", func(release *core.Release) bool { return len(release.Status.Policies) == 0 })

	a.MustKubectl("label", "namespace", a.Namespace, "stage=production")
	a.Await("the policy to apply", func(release *core.Release) bool { return len(release.Status.Policies) == 1 })
}

func TestTheServerRejectsASyncThatBeginsWithoutAPolicy(t *testing.T) {
	a := newApp(t)
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Suspend = true
	a.createPolicy(extensions.ReleasePolicySpec{})
	a.Create(release)
	a.AwaitReason(core.ConditionReady, core.ReasonSuspended)

	// This is the write of a syncer whose cache does not show the policy yet.
	output, err := a.Kubectl("patch", "release", a.Name, "--subresource=status", "--type=merge", "--patch", `{"status":{"lastAttempted":{"number":1}}}`)
	require.Error(t, err)
	assert.Contains(t, output, "the ReleasePolicies that select the Release have changed")
}

func TestSkippingAHookOfAPolicyTakesOverrideAndAReason(t *testing.T) {
	a := newApp(t)
	a.createPolicy(extensions.ReleasePolicySpec{Lifecycle: core.ReleaseLifecycle{PreSync: hooks{gate("backup")}}})
	a.bind("sre", "convoy-hook-operator", "releases/hookaction")
	a.grantOnPolicy("sre", extensions.VerbOverride)
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.failGate(a.ofPolicy("backup"))

	a.mustFail("requires the verb override", tenant, "hook skip", "--reason=hurry")
	a.mustFail("spec.reason: Required value", "sre", "hook skip")
	a.mustRun("sre", "hook skip", "--reason=backed up by hand")
	a.AwaitReady(1)
	assert.Contains(t, a.mustRun(tenant, "hook list"), "at the request of sre: backed up by hand")
}

func TestRunAsKeepsTheHooksOfAPolicyAwayFromTheTenant(t *testing.T) {
	a := newApp(t)
	platform := sandbox.NewApp(t)
	platform.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "gates"}})
	platform.MustKubectl("create", "rolebinding", "gates", "--clusterrole=convoy-hook-runner", "--serviceaccount="+platform.Namespace+":gates")
	a.awaitPermission("system:serviceaccount:"+platform.Namespace+":gates", authorizationv1.ResourceAttributes{Namespace: platform.Namespace, Verb: "create", Resource: "pods"})
	backup := gate("backup")
	backup.Cleanup = core.CleanupOnSuccess
	a.createPolicy(extensions.ReleasePolicySpec{
		Lifecycle: core.ReleaseLifecycle{PreSync: hooks{backup}}, RunAs: &core.RunAs{Namespace: platform.Namespace, ServiceAccountName: "gates"},
	})
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))

	pod := a.FinishHookPod(preSync, a.ofPolicy("backup"), 3)
	assert.Equal(t, []string{platform.Namespace, "gates"}, []string{pod.Namespace, pod.Spec.ServiceAccountName})
	a.AwaitReason(core.ConditionStalled, core.ReasonHookFailed)
	assert.Empty(t, a.Workloads())
	assert.Empty(t, a.MustKubectl("get", "hookruns", "--output=name"))
	assert.NotEmpty(t, platform.MustKubectl("get", "hookruns", "--output=name"))
	a.mustFail("are in namespace", tenant, "hook logs")
	assert.Regexp(t, `/backup +1 +1 +Failed +3`, a.MustKubectl("convoy", "release", "hook", "list", a.Name))

	a.mustRun(tenant, "hook retry")
	a.succeed(preSync, a.ofPolicy("backup"))
	a.AwaitReady(1)
	a.AwaitRun(preSync, a.ofPolicy("backup"), "to be cleaned up", func(run protocol.Run) bool { return run.CleanedUpAt != nil })

	a.grantOnPolicy("editor", "patch", "get")
	output, err := a.Kubectl("patch", "releasepolicy", a.Namespace, "--as=editor", "--type=json", "--patch", `[{"op":"replace","path":"/spec/lifecycle/preSync/0/name","value":"other"}]`)
	require.Error(t, err)
	assert.Contains(t, output, "requires permission to impersonate")
}
