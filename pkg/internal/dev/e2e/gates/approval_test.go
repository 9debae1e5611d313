package gates

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestAnApprovalNeedsDistinctApproversFromItsGroups(t *testing.T) {
	a := newApp(t)
	for _, user := range []string{"bob", "requester"} {
		a.bind(user, "convoy-approver", "releases/approval")
	}
	a.bind("requester", "edit", "releases/sync")
	release := a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{approval("dba", core.ApprovalSpec{Groups: []string{"dba"}, Count: new(int32(2))})}})
	release.Spec.SyncPolicy.Automatic = false
	a.Create(release)
	a.mustRun("requester", "sync")
	waiting := a.awaitApproval(1)
	assert.Empty(t, harness.Condition(waiting, core.ConditionStalled))
	assert.Contains(t, a.mustRun(approver, "status"), "needs 2 approvals from group dba")

	// A newer commit does not replace a requested sync, and the approver still sees what that sync changes.
	a.Commit(harness.Files{"app/later.yaml": harness.ConfigMap("later", "1")})
	a.Await("the newer render", func(release *core.Release) bool { return release.Status.Render.Number == 2 })

	const member = "--as-group=dba"
	a.mustFail("is forbidden", tenant, "approve", member)
	a.mustFail("needs a decision from group dba", approver, "approve")
	a.mustFail("another user must approve it", "requester", "approve", member)
	a.mustFail("and not sha256:0", approver, "approve", member, "--render-ref=sha256:"+strings.Repeat("0", 64))
	output := a.mustRun(approver, "approve", member, "--reason=reviewed", "--render-ref="+waiting.Status.LastAttempted.RenderRef)
	assert.Contains(t, output, "create ConfigMap "+a.Namespace+"/version")
	assert.NotContains(t, output, "later")
	assert.Contains(t, output, "needs 1 more")
	a.mustFail("has already approved", approver, "approve", member)
	require.Empty(t, a.version())

	a.mustRun("bob", "approve", "dba", member)
	a.Eventually("the sync to be applied", func() bool { return a.version() == "1" })
	assert.Empty(t, a.ConfigMapValue("later"))

	var records core.HookRunList
	require.NoError(t, a.Client.List(t.Context(), &records, client.InNamespace(a.Namespace)))
	require.Len(t, records.Items, 1)
	decisions := records.Items[0].Spec.Decisions
	require.Len(t, decisions, 2)
	assert.Equal(t, []string{approver, "reviewed", "bob"}, []string{decisions[0].User, decisions[0].Reason, decisions[1].User})
	assert.WithinDuration(t, time.Now(), decisions[0].RequestedAt.Time, time.Hour)
}

func TestAnApprovalHoldsForOneSyncAndOneRender(t *testing.T) {
	a := newApp(t)
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{approval("ok", core.ApprovalSpec{})}}))
	old := protocol.OpenApprovals(a.awaitApproval(1))[0]
	post := func(run core.RunReference, renderRef string) error {
		body := &core.ApprovalRequest{Spec: core.ApprovalRequestSpec{Action: core.ActionApprove, Run: run, RenderRef: renderRef}}
		_, err := a.Convoy.CoreV1alpha1().Releases(a.Namespace).RequestApproval(t.Context(), a.Name, body, metav1.CreateOptions{})
		return err
	}

	a.push("2")
	current := protocol.OpenApprovals(a.awaitApproval(2))[0]
	require.ErrorContains(t, post(old.Reference(), old.RenderRef), "the current sync is 2")
	require.ErrorContains(t, post(current.Reference(), old.RenderRef), "has the render")
	require.ErrorContains(t, post(current.Reference(), ""), "has the render")

	a.mustRun(approver, "reject", "--reason=not today")
	assert.Contains(t, a.AwaitReason(core.ConditionStalled, core.ReasonHookFailed).Message, "rejected by ada (not today)")
	a.mustRun(tenant, "hook retry")
	a.mustRun(approver, "approve")
	a.AwaitReady(2)
	assert.Equal(t, "2", a.version())

	a.Sync()
	a.awaitApproval(3)
}

func TestApproveConfirmsThePruneAfterTheGate(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/old.yaml": harness.ConfigMap("old", "1")})
	migration := approval("dba", core.ApprovalSpec{})
	migration.If = `sync.kind == "Upgrade" && "ConfigMap/version" in sync.changed`
	release := a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{migration}})
	release.Spec.SyncPolicy.Options.ConfirmPrune = true
	a.Create(release)
	a.AwaitReady(1)

	a.Commit(harness.Files{"app/old.yaml": "", "app/version.yaml": harness.ConfigMap("version", "2")})
	a.awaitApproval(2)
	assert.Contains(t, a.mustRun(approver, "approve"), "delete ConfigMap "+a.Namespace+"/old")
	assert.Contains(t, a.mustRun(tenant, "approve"), "/old will be deleted")
	a.AwaitReady(2)
	assert.Empty(t, a.ConfigMapValue("old"))
}

func TestSyncDeliversOnlyTheRequestedRender(t *testing.T) {
	a := newApp(t)
	a.Grant("ci", harness.Rule(core.GroupName, "releases/sync", "create"))
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.SyncPolicy.Automatic = false
	a.Create(release)
	a.AwaitReason(core.ConditionReady, core.ReasonWaitingForSync)
	reviewed := "--render-ref=" + a.Release().Status.Render.RenderRef

	a.CommitWithoutPoll(harness.Files{"app/version.yaml": harness.ConfigMap("version", "2")})
	a.mustFail("the request is for the render", tenant, "sync", reviewed)
	latest := a.Await("the newer render", func(release *core.Release) bool { return !strings.HasSuffix(reviewed, release.Status.Render.RenderRef) })
	a.mustFail("the Release now has the render", "ci", "sync", reviewed)
	a.mustFail("must not be empty", "ci", "sync", "--render-ref=")
	require.Nil(t, a.Release().Status.LastAttempted)

	a.mustRun("ci", "sync", "--render-ref="+latest.Status.Render.RenderRef)
	a.AwaitReady(1)
	assert.Equal(t, "2", a.version())
}

func TestAnApproverSeesAChangedHookAndTheOptionsOfTheSync(t *testing.T) {
	a := newApp(t)
	migration := func(statement string) harness.Files {
		return harness.Files{"app/hook.yaml": harness.ConfigMap("migration", statement, "argocd.argoproj.io/hook: PreSync")}
	}
	a.Commit(migration("create table"))
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)
	a.createPolicy(hookIn(preSync, approval("dba", core.ApprovalSpec{})))
	a.awaitBlocked(0)
	a.mustFail("only during a sync", tenant, "hook retry", "configmap/migration")

	a.Commit(migration("drop table"))
	a.awaitApproval(2)
	assert.Contains(t, a.mustRun(approver, "approve", "--dry-run"), "update hook ConfigMap "+a.Namespace+"/migration")
	a.mustFail("+  value: drop table", approver, "diff")

	a.mustRun(tenant, "sync", "--no-hooks", "--prune")
	a.awaitApproval(3)
	assert.Contains(t, a.mustRun(approver, "approve", "--dry-run"), "requested by tenant; no hooks; prune=true")
}
