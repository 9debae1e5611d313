package ignore

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
)

// fieldsOfManagers returns the fields of a live object that are owned by the rules' managedFieldsManagers.
func (r Rules) fieldsOfManagers(live *unstructured.Unstructured) ([]fieldPath, error) {
	var fields []fieldPath
	for _, entry := range live.GetManagedFields() {
		if !slices.ContainsFunc(r, func(rule core.IgnoreDifferences) bool {
			return slices.Contains(rule.ManagedFieldsManagers, entry.Manager)
		}) {
			continue
		}
		set, err := managedfields.Fields(entry)
		if err != nil {
			return nil, err
		}
		for leaf := range set.Leaves().All() {
			if field, found := managedfields.Locate(leaf, live.Object); found {
				fields = append(fields, field)
			}
		}
	}
	return fields, nil
}
