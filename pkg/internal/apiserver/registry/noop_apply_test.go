package registry

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestUndoNoOpApply(t *testing.T) {
	const apply, update = metav1.ManagedFieldsOperationApply, metav1.ManagedFieldsOperationUpdate
	type entries = []metav1.ManagedFieldsEntry
	entry := func(manager string, operation metav1.ManagedFieldsOperationType, second int64) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, Time: new(metav1.Unix(second, 0))}
	}
	applier, updater, reapplied := entry("kubectl", apply, 1), entry("syncer", update, 2), entry("kubectl", apply, 3)
	moreFields := reapplied
	moreFields.FieldsV1 = &metav1.FieldsV1{}
	moreFields.FieldsV1.SetRawString(`{"f:spec":{}}`)
	for name, tc := range map[string]struct {
		entries    entries
		change     func(*core.Release)
		wantUndone bool
	}{
		"an apply that changes only its timestamp is undone": {entries: entries{reapplied, updater}, wantUndone: true},
		"the order of the entries does not matter":           {entries: entries{updater, reapplied}, wantUndone: true},
		"an apply that changes the spec is kept":             {entries: entries{reapplied, updater}, change: suspended},
		"an apply that owns more fields is kept":             {entries: entries{moreFields, updater}},
		"an apply by a new manager is kept":                  {entries: entries{reapplied, updater, entry("other", apply, 3)}},
		"an apply that removes another manager is kept":      {entries: entries{reapplied}},
		"a new timestamp of an update is kept":               {entries: entries{applier, entry("syncer", update, 3)}},
	} {
		t.Run(name, func(t *testing.T) {
			stored := newRelease(func(r *core.Release) { r.Kind, r.ManagedFields = "Release", entries{applier, updater} })
			got := newRelease(tc.change, func(r *core.Release) { r.ManagedFields = tc.entries })
			want := got.DeepCopy()
			if tc.wantUndone {
				want = stored.DeepCopy()
			}

			undoNoOpApply(got, stored)

			assert.Equal(t, want, got)
		})
	}
}
