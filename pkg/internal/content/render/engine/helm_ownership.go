package engine

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// helmOwner is the Release that a chart is rendered for, together with the name and the namespace that the chart knows it by.
type helmOwner struct {
	releaseUID, name, namespace string
}

// mark adds Helm's label and annotations to the Release's own objects in the result of a lookup. Some charts render an object only
// if it is missing or has those marks. Without them, the second render would drop the object, and the sync would prune it.
func (o helmOwner) mark(found map[string]any) {
	items, _ := found["items"].([]any)
	for _, item := range append([]any{found}, items...) {
		fields, _ := item.(map[string]any)
		object := &unstructured.Unstructured{Object: fields}
		if labels := object.GetLabels(); o.releaseUID != "" && labels[core.LabelOwnerUID] == o.releaseUID {
			labels["app.kubernetes.io/managed-by"] = "Helm"
			object.SetLabels(labels)
			annotate(object, "meta.helm.sh/release-name", o.name)
			annotate(object, "meta.helm.sh/release-namespace", o.namespace)
		}
	}
}
