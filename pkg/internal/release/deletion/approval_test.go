package deletion

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestWhatAnApprovalCovers(t *testing.T) {
	began := metav1.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	approve := func(uid types.UID) func(*core.Release) {
		return func(release *core.Release) {
			release.Annotations[core.AnnotationApprovedObjects] = ApprovalOf(release).With([]core.ObjectDeletion{{UID: uid}})
		}
	}
	annotate := func(key string, after time.Duration) func(*core.Release) {
		return func(release *core.Release) { release.Annotations[key] = began.Add(after).Format(time.RFC3339) }
	}
	nextSync := func(release *core.Release) { release.Status.LastAttempted.Number++ }
	deleteRelease := func(release *core.Release) { release.DeletionTimestamp = &metav1.Time{Time: began.Add(time.Hour)} }
	type steps = []func(*core.Release)

	for name, test := range map[string]struct {
		steps steps
		want  []types.UID
	}{
		"nothing without an annotation":        {nil, nil},
		"only the listed object":               {steps{approve("a")}, []types.UID{"a"}},
		"the objects of two approvals":         {steps{approve("a"), approve("b")}, []types.UID{"a", "b"}},
		"nothing in the next sync":             {steps{approve("a"), nextSync}, nil},
		"nothing from an earlier sync":         {steps{approve("a"), nextSync, approve("b")}, []types.UID{"b"}},
		"a prune's objects not in a deletion":  {steps{approve("a"), deleteRelease}, nil},
		"the listed object of a deletion":      {steps{deleteRelease, approve("a")}, []types.UID{"a"}},
		"all, by a time after the sync began":  {steps{annotate(core.AnnotationDeletionApproved, 0)}, []types.UID{"a", "b"}},
		"all, by the annotation of Argo CD":    {steps{annotate("argocd.argoproj.io/deletion-approved", time.Second)}, []types.UID{"a", "b"}},
		"nothing, by a time before the sync":   {steps{annotate(core.AnnotationDeletionApproved, -time.Second)}, nil},
		"nothing, by a time before a deletion": {steps{annotate(core.AnnotationDeletionApproved, time.Minute), deleteRelease}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			release := &core.Release{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{}}}
			release.Status.LastAttempted = &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 1, StartedAt: &began}}
			for _, step := range test.steps {
				step(release)
			}
			var covered []types.UID
			for _, uid := range []types.UID{"a", "b"} {
				if ApprovalOf(release).Covers(uid) {
					covered = append(covered, uid)
				}
			}
			assert.Equal(t, test.want, covered)
		})
	}
}
