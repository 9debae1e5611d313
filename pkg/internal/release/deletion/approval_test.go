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
	startedAt := metav1.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	approve := func(uid types.UID) func(*core.Release) {
		return func(release *core.Release) {
			release.Annotations[core.AnnotationApprovedObjects] = ApprovalOf(release).With([]core.ObjectDeletion{{UID: uid}})
		}
	}
	annotate := func(key string, after time.Duration) func(*core.Release) {
		return func(release *core.Release) { release.Annotations[key] = startedAt.Add(after).Format(time.RFC3339) }
	}
	nextSync := func(release *core.Release) { release.Status.LastAttempted.Number++ }
	deleteRelease := func(release *core.Release) { release.DeletionTimestamp = &metav1.Time{Time: startedAt.Add(time.Hour)} }
	type steps = []func(*core.Release)

	for name, test := range map[string]struct {
		steps steps
		want  []types.UID
	}{
		"without an annotation, nothing is approved":    {nil, nil},
		"only the listed object is approved":            {steps{approve("a")}, []types.UID{"a"}},
		"two approvals add up":                          {steps{approve("a"), approve("b")}, []types.UID{"a", "b"}},
		"an approval expires with its sync":             {steps{approve("a"), nextSync}, nil},
		"a new approval does not renew an expired one":  {steps{approve("a"), nextSync, approve("b")}, []types.UID{"b"}},
		"approving a prune does not approve a deletion": {steps{approve("a"), deleteRelease}, nil},
		"an object can be approved during a deletion":   {steps{deleteRelease, approve("a")}, []types.UID{"a"}},
		"a timestamp at the sync's start approves all":  {steps{annotate(core.AnnotationDeletionApproved, 0)}, []types.UID{"a", "b"}},
		"Argo CD's timestamp annotation approves all":   {steps{annotate("argocd.argoproj.io/deletion-approved", time.Second)}, []types.UID{"a", "b"}},
		"a timestamp before the sync is ignored":        {steps{annotate(core.AnnotationDeletionApproved, -time.Second)}, nil},
		"a timestamp before the deletion is ignored":    {steps{annotate(core.AnnotationDeletionApproved, time.Minute), deleteRelease}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			release := &core.Release{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{}}}
			release.Status.LastAttempted = &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 1, StartedAt: &startedAt}}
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
