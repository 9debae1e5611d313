package deletion

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// MaxListed is the maximum number of deleted objects that the history lists for one sync. Further objects are only counted.
const MaxListed = 100

// NewEntry returns the status entry for the deletion of an object.
func NewEntry(object manifest.Ref, uid types.UID, cause core.DeletionCause) core.ObjectDeletion {
	return core.ObjectDeletion{ObjectReference: core.ObjectReference(object), UID: uid, Cause: cause}
}

// RefOf returns a reference to the deleted object.
func RefOf(deletion core.ObjectDeletion) manifest.Ref {
	return manifest.Ref(deletion.ObjectReference)
}

// Contains reports whether the list contains the object with the given UID.
func Contains(deletions []core.ObjectDeletion, uid types.UID) bool {
	return slices.ContainsFunc(deletions, func(deletion core.ObjectDeletion) bool { return deletion.UID == uid })
}

// Record returns a copy of the record with the deletions added. The record may be nil, and is not modified.
func Record(record *core.ObjectDeletions, deletions ...core.ObjectDeletion) *core.ObjectDeletions {
	if len(deletions) == 0 {
		return record
	}
	next := ptr.Deref(record.DeepCopy(), core.ObjectDeletions{})
	for _, deletion := range deletions {
		if Contains(next.Objects, deletion.UID) {
			continue
		}
		if next.Count++; len(next.Objects) < MaxListed {
			next.Objects = append(next.Objects, deletion)
		}
	}
	return &next
}

// OfCurrentSync returns the objects that the syncer and the executor have deleted during the Release's current
// sync, or nil if there are none.
func OfCurrentSync(status *core.ReleaseStatus) *core.ObjectDeletions {
	sync, byExecutor := status.LastAttempted, status.HookDeletions
	if byExecutor == nil || byExecutor.Sync != sync.Number || byExecutor.Deleted == nil {
		return sync.Deleted
	}
	all := Record(sync.Deleted, byExecutor.Deleted.Objects...)
	all.Count += byExecutor.Deleted.Count - int32(len(byExecutor.Deleted.Objects))
	return all
}

var causeText = map[core.DeletionCause]string{
	core.CausePruned:         "pruned",
	core.CauseRecreated:      "recreated",
	core.CauseHookReplaced:   "replaced by a hook",
	core.CauseHookCleanedUp:  "hook cleanup",
	core.CauseHookStopped:    "hook stopped",
	core.CauseReleaseDeleted: "Release deleted",
}

// Describe names a deleted object and the cause.
func Describe(deletion core.ObjectDeletion) string {
	return fmt.Sprintf("%s (%s)", RefOf(deletion), causeText[deletion.Cause])
}

// EventMessages returns Event messages that list the objects which are in after but not in before. A long list is split into
// several messages, so that each fits in one Event.
func EventMessages(before, after *core.ObjectDeletions) []string {
	previous, current := ptr.Deref(before, core.ObjectDeletions{}), ptr.Deref(after, core.ObjectDeletions{})
	if current.Count <= previous.Count {
		return nil
	}
	var names []string
	for _, deletion := range current.Objects[min(len(previous.Objects), len(current.Objects)):] {
		names = append(names, Describe(deletion))
	}
	if unlisted := int(current.Count-previous.Count) - len(names); unlisted > 0 {
		names = append(names, fmt.Sprintf("%d more objects (%d in all)", unlisted, current.Count))
	}
	var messages []string
	for _, name := range names {
		if last := len(messages) - 1; last >= 0 && len(messages[last])+len(", ")+len(name) <= text.MaxMessage {
			messages[last] = strings.Join([]string{messages[last], name}, ", ")
		} else {
			messages = append(messages, "Deleted "+name)
		}
	}
	return messages
}
