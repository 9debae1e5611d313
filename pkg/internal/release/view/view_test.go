package view

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func object(kind, name, annotations string) manifest.Object {
	body := fmt.Sprintf(`{"apiVersion": "v1", "kind": %q, "metadata": {"name": %q, "annotations": {%s}}}`, kind, name, annotations)
	return manifest.Object{
		Placed: manifest.Placed{Ref: manifest.Ref{APIVersion: "v1", Kind: kind, Name: name}},
		Body:   manifest.Body{JSON: json.RawMessage(body)}, Digest: body,
	}
}

// synced returns a Release that has had one sync for each of the renders. Each render contains one ConfigMap with the same name
// as the render. The ReleaseRevisions do not save the status of earlier syncs, like those that the first version of convoy wrote.
func synced(t *testing.T, renders ...string) (Stored, map[string]*core.ReleaseRevision) {
	release, revisions := &core.Release{}, map[string]*core.ReleaseRevision{}
	var history []revision.Past
	for i, render := range renders {
		content := &revision.Content{Number: int64(i + 1), History: history}
		content.Render = manifest.Render{Ref: render, Objects: []manifest.Object{object("ConfigMap", render, "")}}
		head, err := revision.NewAttachment(release, revision.Name(release, content.Number, 0), content)
		require.NoError(t, err)
		head.Spec.Number, head.Spec.RenderRef = content.Number, render
		revisions[head.Name], history = head, append(history, revision.Past{Number: content.Number})

		summary := content.Summary()
		release.Status = core.ReleaseStatus{
			Render:        &core.RenderStatus{Number: content.Number, RenderRef: render},
			LastAttempted: &core.SyncStatus{SyncSummary: summary, Applied: 1},
			LastApplied:   &summary,
			Conditions:    []metav1.Condition{{Type: core.ConditionHealthy, Status: metav1.ConditionFalse}},
		}
	}
	return Stored{release, func(name string) (*core.ReleaseRevision, error) {
		if revisions[name] == nil {
			return nil, apierrors.NewNotFound(core.Resource("releaserevisions"), name)
		}
		return revisions[name], nil
	}}, revisions
}

func TestARenderThatWasRolledBackIsFoundInTheHistory(t *testing.T) {
	stored, _ := synced(t, "good", "bad", "good")
	stored.Release.Status.Render = &core.RenderStatus{Number: 3, RenderRef: "bad", RolledBack: true}

	preview, err := stored.Preview()
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"ConfigMap", "bad"}}, PreviewTable.Rows(preview))
	diff, err := stored.Diff()
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"ConfigMap", "bad", "Create"}}, DiffTable.Rows(diff))
}

func TestADiffShowsTheRemainingChangesOfAStoppedSync(t *testing.T) {
	for name, test := range map[string]struct {
		stage   core.SyncStage
		applied int32
		want    [][]string
	}{
		"during the waves": {core.StageApply, 0, [][]string{{"ConfigMap", "new", "Create"}, {"ConfigMap", "old", "Delete"}}},
		"during the prune": {core.StagePrune, 1, [][]string{{"ConfigMap", "old", "Delete"}}},
		"after the prune":  {core.StagePostSync, 1, nil},
	} {
		t.Run(name, func(t *testing.T) {
			stored, _ := synced(t, "old", "new")
			stored.Release.Spec.SyncPolicy.Prune.Orphaned = true
			sync := stored.Release.Status.LastAttempted
			sync.Stage, sync.Applied = test.stage, test.applied

			diff, err := stored.Diff()
			require.NoError(t, err)
			assert.Equal(t, test.want, DiffTable.Rows(diff))
		})
	}
}

func TestHistoryShowsARolledBackSyncAsRolledBack(t *testing.T) {
	rows := HistoryTable.Rows(&core.ReleaseHistory{Syncs: []core.SyncStatus{
		{SyncSummary: core.SyncSummary{Number: 2}, Stage: core.StageDone},
		{SyncSummary: core.SyncSummary{Number: 3, RollbackCause: "sync 2 was not healthy in time"}, Stage: core.StageDone},
	}})
	assert.Equal(t, []string{"RolledBack", "Succeeded"}, []string{rows[0][4], rows[1][4]})
}

func TestMissingDataCausesAConflictInsteadOfAnEmptyDiff(t *testing.T) {
	for want, change := range map[string]func(*core.ReleaseStatus){
		"contains the render other":                  func(status *core.ReleaseStatus) { status.Render.RenderRef = "other" },
		"ReleaseRevision of sync 2 no longer exists": func(status *core.ReleaseStatus) { status.Render = &core.RenderStatus{Number: 2, RenderRef: "next"} },
		"not been rendered again since sync 1":       func(status *core.ReleaseStatus) { status.LastAttempted.RequestedBy = "ada" },
		"with the target cluster no longer exists":   func(status *core.ReleaseStatus) { status.Objects.Comparison = "lost" },
	} {
		stored, _ := synced(t, "a")
		change(&stored.Release.Status)
		_, err := stored.Diff()
		require.ErrorContains(t, err, want)
		assert.True(t, apierrors.IsConflict(err))
	}
}

func TestHistoryIsReconstructedFromOldRevisions(t *testing.T) {
	stored, revisions := synced(t, "a", "b", "c", "d")
	delete(revisions, revision.Name(stored.Release, 1, 0))
	stored.Release.Status.LastSuccessful = &core.SyncSummary{Number: 3, RenderRef: "c"}
	stored.Release.Status.LastAttempted.Stage = core.StageApply

	history, err := stored.History()
	require.NoError(t, err)
	var got []string
	for _, row := range HistoryTable.Rows(history) {
		got = append(got, row[0], row[3], row[4])
	}
	assert.Equal(t, []string{"2", "b", "Unknown", "3", "c", "Succeeded", "4", "d", "Running"}, got)
}

func TestAnObjectIsHealthyOnlyIfTheStatusConfirmsIt(t *testing.T) {
	full := func(total int32) func(*core.ReleaseStatus) {
		return func(status *core.ReleaseStatus) {
			status.Objects.Total, status.Objects.Healthy = total, 1
			for i := range maxListedProblems {
				status.Objects.Problems = append(status.Objects.Problems, core.ObjectProblem{Name: fmt.Sprint(i)})
			}
		}
	}
	for name, test := range map[string]struct {
		change func(*core.ReleaseStatus)
		want   core.ObjectHealth
	}{
		"every problem is listed":       {full(maxListedProblems + 1), core.ObjectHealthy},
		"one problem is not listed":     {full(maxListedProblems + 2), core.ObjectUnknown},
		"the object is not applied yet": {func(status *core.ReleaseStatus) { status.LastAttempted.Applied = 0 }, core.ObjectUnknown},
		"the cluster cannot be reached": {func(status *core.ReleaseStatus) { status.Conditions[0].Status = metav1.ConditionUnknown }, core.ObjectUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			stored, _ := synced(t, "a")
			test.change(&stored.Release.Status)
			health, err := stored.Health()
			require.NoError(t, err)
			assert.Equal(t, test.want, health.Objects[0].Health)
		})
	}
}

func TestADiffDeletesOnlyWhatWouldBePruned(t *testing.T) {
	stays := object("ConfigMap", "stays", "")
	before := []manifest.Object{
		object("Namespace", "namespace", ""), stays, object("ConfigMap", "orphan", ""),
		object("ConfigMap", "kept", `"helm.sh/resource-policy": "keep"`), object("ConfigMap", "spared", `"argocd.argoproj.io/sync-options": "Prune=false"`),
	}
	for name, test := range map[string]struct {
		after  []manifest.Object
		policy core.PrunePolicy
		want   []string
	}{
		"nothing if pruning is off":   {[]manifest.Object{stays}, core.PrunePolicy{}, nil},
		"an unprotected orphan":       {[]manifest.Object{stays}, core.PrunePolicy{Orphaned: true}, []string{"orphan"}},
		"an included Namespace, last": {[]manifest.Object{stays}, core.PrunePolicy{Orphaned: true, IncludeNamespaces: true}, []string{"orphan", "namespace"}},
		"nothing for an empty render": {nil, core.PrunePolicy{Orphaned: true}, nil},
		"all orphans with allowEmpty": {nil, core.PrunePolicy{Orphaned: true, AllowEmpty: true}, []string{"orphan", "stays"}},
	} {
		t.Run(name, func(t *testing.T) {
			diffs, err := CompareRenders(before, test.after, test.policy, diff.Masker{})
			require.NoError(t, err)
			var got []string
			for _, diff := range diffs {
				got = append(got, diff.Name)
			}
			assert.Equal(t, test.want, got)
		})
	}
}
