package managedfields

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// AfterStatusPut returns a Release's managedFields once a manager has put a status in it, as Kubernetes' field manager would.
// It rests on each field of a status, and each condition, being owned whole.
func AfterStatusPut(old *core.Release, status *core.ReleaseStatus, manager string, now metav1.Time) ([]metav1.ManagedFieldsEntry, error) {
	changed, written := statusChanges(&old.Status, status)
	writer := metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, Subresource: "status",
		APIVersion: core.SchemeGroupVersion.String(), FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1("{}"),
	}
	isWriter := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == writer.Manager && entry.Operation == writer.Operation && entry.Subresource == writer.Subresource
	}
	entries := slices.Clone(old.ManagedFields)
	if !slices.ContainsFunc(entries, isWriter) {
		entries = append(entries, writer)
	}
	for i := range entries {
		entry := &entries[i]
		if entry.Subresource != writer.Subresource {
			continue
		}
		before, err := Fields(*entry)
		if err != nil {
			return nil, err
		}
		after := before.RecursiveDifference(changed)
		if isWriter(*entry) && !written.Empty() {
			after, entry.Time = after.Union(written), &now
		}
		if !after.Equals(before) {
			encoded, err := after.ToJSON()
			if err != nil {
				return nil, err
			}
			entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
		}
	}
	entries = slices.DeleteFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.FieldsV1.Equal(*writer.FieldsV1) })
	slices.SortFunc(entries, compareEntries)
	return entries, nil
}

// statusChanges returns the parts of a status that differ, and those of them that it still has.
func statusChanges(old, status *core.ReleaseStatus) (changed, written *fieldpath.Set) {
	changed, written = fieldpath.NewSet(), fieldpath.NewSet()
	note := func(isThere bool, steps ...any) {
		path := fieldpath.MakePathOrDie(append([]any{"status"}, steps...)...)
		if changed.Insert(path); isThere {
			written.Insert(path)
		}
	}
	was, is := reflect.ValueOf(*old), reflect.ValueOf(*status)
	for field, value := range is.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "conditions" && !equality.Semantic.DeepEqual(was.FieldByIndex(field.Index).Interface(), value.Interface()) {
			note(options == "" || !value.IsZero(), name)
		}
	}
	if hasAny := len(status.Conditions) > 0; hasAny != (len(old.Conditions) > 0) {
		note(hasAny, "conditions")
	}
	for _, condition := range slices.Concat(old.Conditions, status.Conditions) {
		was, is := meta.FindStatusCondition(old.Conditions, condition.Type), meta.FindStatusCondition(status.Conditions, condition.Type)
		if !equality.Semantic.DeepEqual(was, is) {
			note(is != nil, "conditions", fieldpath.KeyByFields("type", condition.Type))
		}
	}
	return changed, written
}

// compareEntries gives the field manager's order. In any other, the next write that changes nothing would be stored.
func compareEntries(a, b metav1.ManagedFieldsEntry) int {
	seconds := func(entry metav1.ManagedFieldsEntry) int64 { return cmp.Or(entry.Time, &metav1.Time{}).Unix() }
	return cmp.Or(
		cmp.Compare(a.Operation, b.Operation), cmp.Compare(seconds(a), seconds(b)),
		cmp.Compare(a.Manager, b.Manager), cmp.Compare(a.Subresource, b.Subresource),
	)
}
