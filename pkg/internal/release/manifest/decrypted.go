package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// NotInNames removes the values that the kinds and names of the render's objects reveal. A status has to show these names, and
// hiding a user name such as "shop" would also hide the namespace "shop" in every message.
func (r *Render) NotInNames(values []string) []string {
	if len(values) == 0 {
		return nil
	}
	names := sets.New[string]()
	for ref := range r.Refs() {
		names.Insert(ref.APIVersion, ref.Kind, ref.Namespace, ref.Name)
	}
	public := names.UnsortedList()
	return slices.DeleteFunc(values, func(value string) bool {
		return slices.ContainsFunc(public, func(name string) bool { return text.Reveals(name, value) })
	})
}
