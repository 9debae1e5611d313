package registry

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// undoIdleApply makes obj the stored object again if an apply has changed nothing but its manager's time.
// The field manager takes a hook without its defaults for a change. The store's own check for that is thrown off by
// the kind, which only the stored object states, and by the order of the managers, which goes by time.
func undoIdleApply[T any, P object[T]](obj, old P) {
	entries, stored := obj.GetManagedFields(), old.GetManagedFields()
	var retimed bool
	for _, entry := range entries {
		i := slices.IndexFunc(stored, func(earlier metav1.ManagedFieldsEntry) bool {
			earlier.Time = entry.Time
			return equality.Semantic.DeepEqual(earlier, entry)
		})
		if i < 0 {
			return
		}
		retimed = retimed || entry.Operation == metav1.ManagedFieldsOperationApply && !entry.Time.Equal(stored[i].Time)
	}
	if !retimed || len(entries) != len(stored) {
		return
	}
	rest := *obj
	P(&rest).SetManagedFields(stored)
	P(&rest).GetObjectKind().SetGroupVersionKind(old.GetObjectKind().GroupVersionKind())
	if equality.Semantic.DeepEqual(&rest, (*T)(old)) {
		*obj = *old
	}
}
