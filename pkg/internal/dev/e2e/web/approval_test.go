package web

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestADecisionIsBoundToTheRenderOnTheScreen(t *testing.T) {
	a := newApp(t)
	p := a.open(approver, "approvals")
	p.see("main", "Nothing is waiting for a decision")
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{approval("dba"), blockingJob("migrate")}, PostSync: hooks{blockingJob("smoke")}}))
	p.see(".approval", "Sync 1 delivers", "value: one", "Hooks that will run migrate (preSync) smoke (postSync)")
	p.see(".bar a", "Approvals 1")

	p.begin(".approval", "Approve")
	a.push("two")
	p.see(".approval", "Sync 2 delivers", "value: two")
	p.press("dialog [type=submit]")
	p.see("dialog", "Nothing was done, because the state has changed")
	p.press("dialog [data-cancel]")
	assert.Empty(t, protocol.OpenApprovals(a.Release())[0].Decisions)

	p.see(".approval", "This has changed since you opened the page")
	p.seeNo(".approval [data-verb]")
	p.press("[data-reviewed]")
	p.begin(".approval", "Reject")
	p.confirm("not on a Friday", "not on a Friday")
	a.AwaitState(preSync, "dba", core.HookFailed)
	p.see("main", "Nothing is waiting for a decision")

	a.push("three")
	p.press("[data-reviewed]")
	p.see(".approval", "Sync 3 delivers", "value: three")
	p.begin(".approval", "Approve")
	p.confirm("reviewed", "succeeded")
	a.FinishHookPod(preSync, "migrate", 0)
	a.FinishHookPod(core.PhasePostSync, "smoke", 0)
	a.AwaitReady(3)
	assert.Equal(t, "three", a.ConfigMapValue("version"))

	history := a.open(admin, a.path("/history"))
	history.see(".history tr", "Sync 3", `Hook "dba" approved by convoy-approver: reviewed`)
	history.see(".history tr", "Sync 2", `Hook "dba" rejected by convoy-approver: not on a Friday`)
}

func TestOnlyTheNamedApproversCanDecide(t *testing.T) {
	a := newApp(t)
	hook := approval("dba")
	hook.Approval = &core.ApprovalSpec{Groups: []string{"dba"}}
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{hook}}))

	p := a.open(admin, a.path(""))
	p.follow("#status a", "Review and decide")
	p.seeDenied(".approval", "Approve", "You need permission to create releases/approval")
	a.open(approver, "approvals").seeDenied(".approval", "Reject", "needs a decision from group dba")
	member := a.open(approver, "approvals", "--as-group=dba")
	member.begin(".approval", "Approve")
	member.confirm("", "succeeded")
	a.AwaitReady(1)
}

func TestAPruneAndADeletionAreApprovedWithTheirObjects(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/old.yaml": harness.ConfigMap("old", "x"), "app/older.yaml": harness.ConfigMap("older", "x")})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.SyncPolicy.Options.ConfirmPrune, release.Spec.DeletionPolicy.Confirm = true, true
	a.Create(release)
	a.AwaitReady(1)
	a.Git("rm", "app/older.yaml")
	a.push("two")

	p := a.open(admin, "approvals")
	p.see(".approval", "The prune of sync 2", "/older will be deleted")
	p.begin(".approval", "Approve")
	a.Git("rm", "app/old.yaml")
	a.push("three")
	p.see(".approval", "The prune of sync 3", "/old will be deleted")
	p.press("dialog [type=submit]")
	p.see("dialog", "Nothing was done")
	p.press("dialog [data-cancel]")
	assert.Equal(t, "x", a.ConfigMapValue("old"))

	p.press("[data-reviewed]")
	p.begin(".approval", "Approve")
	p.confirm("", "the prune of sync 3 is approved")
	a.AwaitReady(3)
	assert.Empty(t, a.ConfigMapValue("old"))

	a.Delete()
	p.visit("approvals")
	p.see(".approval", "The deletion", "/version will be deleted")
	p.begin(".approval", "Approve")
	p.confirm("", "the deletion is approved")
	a.AwaitDeleted()
	p.visit(a.path(""))
	p.see("main", "Not found")
}

func TestTheApprovalOfADeletionListsTheHooksOfBothPhases(t *testing.T) {
	a := newApp(t)
	never := blockingJob("never")
	never.If = "false"
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreDelete: hooks{approval("owner"), blockingJob("backup")}, PostDelete: hooks{never, blockingJob("drop-database")}}))
	a.AwaitReady(1)
	a.Delete()

	p := a.open(approver, "approvals")
	p.see(".approval", "The deletion", "Hooks that will run backup (preDelete) drop-database (postDelete) Some hooks may be missing")
	p.see("main > .notice", "the chart's hooks are not shown")
	p.begin(".approval", "Approve")
	p.confirm("", "succeeded")
	timeline := a.open(admin, a.path(""))
	timeline.see("h1", "Being deleted")
	timeline.see(".timeline tr", "preDelete", "backup", "Running")
	a.FinishHookPod(core.PhasePreDelete, "backup", 0)
	timeline.see(".timeline tr", "postDelete", "drop-database", "Running")
	a.FinishHookPod(core.PhasePostDelete, "drop-database", 0)
	timeline.see("main", "Not found")
}

func TestAnIncompleteListOfApprovalsSaysSo(t *testing.T) {
	a := newApp(t)
	a.Grant("lister", harness.Rule(core.GroupName, "releases", "list"))
	a.open("lister", "approvals").see("main", "The approvals of Fleets are not shown")
}

func TestALargeDiffHasItsOwnPage(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/large.yaml": harness.ConfigMap("large", strings.Repeat("word ", 10_000)+"last")})
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{approval("dba")}}))
	p := a.open(approver, "approvals")
	p.see(".approval", "2 to create", "value: one")
	p.seeNo(".change", "word last")
	p.follow(".change a", "Show it on its own page")
	p.see(".change", "large", "word last")
	p.follow("#tab a", "Show all changes")
	p.see(".change", "value: one")
}
