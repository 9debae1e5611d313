package deletion

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// timeAnnotations are the annotations that approve by timestamp. They approve all objects of a sync, or of the Release's
// deletion, that started no later than the timestamp.
var timeAnnotations = []string{core.AnnotationDeletionApproved, "argocd.argoproj.io/deletion-approved"}

// Approval says which objects a Release's annotations approve for deletion. It applies to the prune of the current sync or, if
// the Release is being deleted, to that deletion.
//
// The value of AnnotationApprovedObjects has the form "sync-3:abc,def" or "deletion:abc,def", where each item is the hash of an
// object's UID. So an approval does not apply to a later sync, or to another object with the same name.
type Approval struct {
	scope   string
	all     bool
	objects sets.Set[string]
}

// ApprovalOf reads a Release's annotations.
func ApprovalOf(release *core.Release) Approval {
	approval, startedAt := Approval{scope: "deletion:", objects: sets.New[string]()}, release.DeletionTimestamp
	if sync := release.Status.LastAttempted; startedAt == nil && sync != nil {
		approval.scope, startedAt = fmt.Sprintf("sync-%d:", sync.Number), sync.StartedAt
	}
	approval.all = startedAt != nil && slices.ContainsFunc(timeAnnotations, func(key string) bool {
		approvedAt, err := time.Parse(time.RFC3339, release.Annotations[key])
		return err == nil && !approvedAt.Before(startedAt.Time)
	})
	if list, found := strings.CutPrefix(release.Annotations[core.AnnotationApprovedObjects], approval.scope); found {
		approval.objects.Insert(strings.Split(list, ",")...)
	}
	return approval
}

// Covers reports whether the deletion of the object with this UID is approved.
func (a Approval) Covers(uid types.UID) bool {
	return a.all || a.objects.Has(naming.Hash(uid))
}

// With returns a value for AnnotationApprovedObjects that approves the given objects in addition to those that are
// already listed. Approving a dependent lets the deletion of the Release go on while that dependent exists.
func (a Approval) With(deletions []core.ObjectDeletion, dependents ...core.Dependent) string {
	objects := a.objects.Clone()
	for _, dependent := range dependents {
		objects.Insert(naming.Hash(dependent.UID))
	}
	for _, deletion := range deletions {
		objects.Insert(naming.Hash(deletion.UID))
	}
	return a.scope + strings.Join(sets.List(objects), ",")
}
