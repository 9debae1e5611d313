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

// timeAnnotations approve every deletion of a sync, or of the Release, that began before the time that they hold.
var timeAnnotations = []string{core.AnnotationDeletionApproved, "argocd.argoproj.io/deletion-approved"}

// Approval is what a Release's annotations approve for the prune of its current sync, or for its deletion once that has begun.
//
// The annotation AnnotationApprovedObjects reads "sync-3:abc,def" or "deletion:abc,def". Each item is a hash of an object's
// UID. So an approval covers neither a later sync, nor another object of the same name.
type Approval struct {
	scope   string
	all     bool
	objects sets.Set[string]
}

// ApprovalOf reads a Release's annotations.
func ApprovalOf(release *core.Release) Approval {
	approval, began := Approval{scope: "deletion:", objects: sets.New[string]()}, release.DeletionTimestamp
	if sync := release.Status.LastAttempted; began == nil && sync != nil {
		approval.scope, began = fmt.Sprintf("sync-%d:", sync.Number), sync.StartedAt
	}
	approval.all = began != nil && slices.ContainsFunc(timeAnnotations, func(key string) bool {
		approvedAt, err := time.Parse(time.RFC3339, release.Annotations[key])
		return err == nil && !approvedAt.Before(began.Time)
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

// With returns the value of AnnotationApprovedObjects that approves these objects too.
func (a Approval) With(deletions []core.ObjectDeletion) string {
	objects := a.objects.Clone()
	for _, deletion := range deletions {
		objects.Insert(naming.Hash(deletion.UID))
	}
	return a.scope + strings.Join(sets.List(objects), ",")
}
