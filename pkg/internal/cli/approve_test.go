package cli

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
)

func TestApproveWaitsUntilTheObjectsAreListed(t *testing.T) {
	listed := func(count int32) clitest.Change {
		return func(release *core.Release) {
			release.Status.AwaitingApproval = &core.ObjectDeletions{Count: count, Objects: []core.ObjectDeletion{{UID: "a"}}}
		}
	}
	approved := func(release *core.Release) {
		metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationApprovedObjects, deletion.ApprovalOf(release).With(release.Status.AwaitingApproval.Objects))
	}
	deleted := func(release *core.Release) { release.DeletionTimestamp = clitest.Second(20) }
	syncing := clitest.ReleaseAt(core.StageApply)

	for name, test := range map[string]struct {
		initial, latest *core.Release
		want            outcome
	}{
		"the sync is still applying":          {syncing, syncing, outcome{waiting: "the prune of sync 2 to list its objects"}},
		"the prune has listed its objects":    {syncing, clitest.ReleaseAt(core.StagePrune, listed(1)), outcome{}},
		"a finished sync has listed objects":  {syncing, clitest.ReleaseAt(core.StageDone, listed(1)), outcome{}},
		"the prune needed no approval":        {syncing, clitest.ReleaseAt(core.StagePostSync), outcome{}},
		"the first of two lists is approved":  {syncing, clitest.ReleaseAt(core.StagePrune, listed(2), approved), outcome{waiting: "the next objects"}},
		"another sync has started":            {syncing, clitest.ReleaseAt(core.StagePrune, listed(1), clitest.NextSync), outcome{err: "superseded by the prune of sync 3"}},
		"the Release has been deleted":        {syncing, clitest.ReleaseAt(core.StagePrune, listed(1), deleted), outcome{err: "superseded by the deletion"}},
		"the list still belongs to the prune": {clitest.ReleaseAt(core.StagePrune, deleted), clitest.ReleaseAt(core.StagePrune, listed(1), deleted), outcome{waiting: "the deletion to list"}},
	} {
		t.Run(name, func(t *testing.T) { test.want.assertMatches(t, checkApproval(test.initial, test.latest, HookFilter{})) })
	}
}
