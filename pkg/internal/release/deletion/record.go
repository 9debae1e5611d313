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

// MaxListed is how many deleted objects a sync's history names. The others are only counted.
const MaxListed = 100

// Of describes the deletion of an object.
func Of(object manifest.Ref, uid types.UID, cause core.DeletionCause) core.ObjectDeletion {
	return core.ObjectDeletion{ObjectReference: core.ObjectReference(object), UID: uid, Cause: cause}
}

// RefOf returns where the object of a deletion is.
func RefOf(deletion core.ObjectDeletion) manifest.Ref {
	return manifest.Ref(deletion.ObjectReference)
}

// Has reports whether a list holds the object with this UID.
func Has(deletions []core.ObjectDeletion, uid types.UID) bool {
	return slices.ContainsFunc(deletions, func(deletion core.ObjectDeletion) bool { return deletion.UID == uid })
}

// Record returns a record, which may be nil, with more deletions added. It does not change the given record.
func Record(record *core.ObjectDeletions, deletions ...core.ObjectDeletion) *core.ObjectDeletions {
	if len(deletions) == 0 {
		return record
	}
	next := ptr.Deref(record.DeepCopy(), core.ObjectDeletions{})
	for _, deletion := range deletions {
		if Has(next.Objects, deletion.UID) {
			continue
		}
		if next.Count++; len(next.Objects) < MaxListed {
			next.Objects = append(next.Objects, deletion)
		}
	}
	return &next
}

// OfCurrentSync returns what the two controllers together have deleted during a Release's current sync, or nil.
func OfCurrentSync(status *core.ReleaseStatus) *core.ObjectDeletions {
	sync, ofHooks := status.LastAttempted, status.HookDeletions
	if ofHooks == nil || ofHooks.Sync != sync.Number || ofHooks.Deleted == nil {
		return sync.Deleted
	}
	all := Record(sync.Deleted, ofHooks.Deleted.Objects...)
	all.Count += ofHooks.Deleted.Count - int32(len(ofHooks.Deleted.Objects))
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

// EventMessages returns the messages of the Events that name what a record has gained. Each fits in one Event.
func EventMessages(before, after *core.ObjectDeletions) []string {
	was, is := ptr.Deref(before, core.ObjectDeletions{}), ptr.Deref(after, core.ObjectDeletions{})
	if is.Count <= was.Count {
		return nil
	}
	var names []string
	for _, deletion := range is.Objects[min(len(was.Objects), len(is.Objects)):] {
		names = append(names, Describe(deletion))
	}
	if unlisted := int(is.Count-was.Count) - len(names); unlisted > 0 {
		names = append(names, fmt.Sprintf("%d more objects (%d in all)", unlisted, is.Count))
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
