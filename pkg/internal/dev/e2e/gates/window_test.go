package gates

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestATimerStartsTheSyncWhenTheWindowOpens(t *testing.T) {
	a := newApp(t)
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.SyncPolicy.Windows = &core.SyncWindows{{Type: core.WindowDeny, Until: &metav1.Time{Time: time.Now().Add(time.Hour)}, Reason: "sale"}}
	a.Create(release)
	until := (*release.Spec.SyncPolicy.Windows)[0].Until
	assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonOutsideWindow).Message, "(sale), so the sync waits until "+until.UTC().Format(time.RFC3339))
	assert.True(t, until.Equal(a.Release().Status.Render.HeldBy.Until))

	soon := metav1.NewTime(time.Now().Add(3 * time.Second).Truncate(time.Second))
	a.Edit(func(release *core.Release) { (*release.Spec.SyncPolicy.Windows)[0].Until = &soon })
	assert.False(t, a.AwaitReady(1).Status.LastAttempted.StartedAt.Before(&soon))
}

func TestAWindowIsCheckedAgainAfterTheGatesButNotAfterAMigration(t *testing.T) {
	a := newApp(t)
	a.createPolicy(extensions.ReleasePolicySpec{})
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{gate("backup"), harness.Job("migrate", "true")}}))
	setWindows := func(windows []core.SyncWindow) {
		a.editPolicy(func(spec *extensions.ReleasePolicySpec) { spec.Windows = windows })
		a.Eventually("the controller manager to see the policy", func() bool { policy := a.policy(); return policy.Status.ObservedGeneration == policy.Generation })
	}

	a.AwaitPod(preSync, "backup")
	setWindows(closedWindow())
	a.succeed(preSync, "backup")
	a.AwaitReason(core.ConditionReady, core.ReasonOutsideWindow)
	a.awaitBlocked(1)
	a.AwaitExecutor()
	require.Zero(t, a.Workloads()["migrate"])

	setWindows(nil)
	a.AwaitPod(preSync, "migrate")
	setWindows(closedWindow())
	a.succeed(preSync, "migrate")
	a.AwaitReady(1)
	assert.Equal(t, 1, a.Workloads()["backup"])
}

func TestOverridingAWindow(t *testing.T) {
	a := newApp(t)
	a.Grant("ci", harness.Rule(core.GroupName, "releases/sync", "create"))
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.SyncPolicy.Windows = new(core.SyncWindows(closedWindow()))
	a.Create(release)
	a.AwaitReason(core.ConditionReady, core.ReasonOutsideWindow)

	override := []string{"--override-window", "--reason=hotfix"}
	a.mustFail("requires permission to update the Release", "ci", "sync", override...)
	a.mustFail("reason", tenant, "sync", "--override-window")
	a.mustRun(tenant, "sync", append(override, "--wait")...)
	assert.Contains(t, a.mustRun(tenant, "history"), "windows overridden: hotfix")

	a.createPolicy(extensions.ReleasePolicySpec{Windows: closedWindow()})
	a.push("2")
	a.mustFail("requires the verb override", tenant, "sync", override...)
	a.bind("sre", "edit", "releases/sync")
	a.grantOnPolicy("sre", extensions.VerbOverride)
	a.mustRun("sre", "sync", append(override, "--wait")...)
	assert.Equal(t, "2", a.version())
	a.AwaitEvent("WindowOverridden", "sre has overridden")
}
