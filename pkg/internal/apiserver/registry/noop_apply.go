package registry

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// undoNoOpApply resets obj to the stored object if a server-side apply changed nothing except the timestamp of its managedFields
// entry. This avoids a write to etcd.
//
// The field manager updates that timestamp because it sees a hook without its default values as a change. The generic store has
// its own check for timestamp-only changes, but two differences defeat it: only the stored object has its kind set, and the
// managedFields entries are sorted by time.
func undoNoOpApply[T any, P object[T]](obj, old P) {
	entries, stored := obj.GetManagedFields(), old.GetManagedFields()
	var timestampChanged bool
	for _, entry := range entries {
		i := slices.IndexFunc(stored, func(storedEntry metav1.ManagedFieldsEntry) bool {
			storedEntry.Time = entry.Time
			return equality.Semantic.DeepEqual(storedEntry, entry)
		})
		if i < 0 {
			return
		}
		timestampChanged = timestampChanged || entry.Operation == metav1.ManagedFieldsOperationApply && !entry.Time.Equal(stored[i].Time)
	}
	if !timestampChanged || len(entries) != len(stored) {
		return
	}
	candidate := *obj
	P(&candidate).SetManagedFields(stored)
	P(&candidate).GetObjectKind().SetGroupVersionKind(old.GetObjectKind().GroupVersionKind())
	if equality.Semantic.DeepEqual(&candidate, (*T)(old)) {
		*obj = *old
	}
}
