package apply

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Plain applies an object that is no Release's, without the fields that its kind lacks. It may change desired.
func Plain(ctx context.Context, on *target.Target, desired *unstructured.Unstructured, fieldManager string) (_ *unstructured.Unstructured, err error) {
	w := &write{ref: manifest.RefOf(desired), desired: desired}
	if w.client, err = on.Writer(w.ref); err != nil {
		return nil, w.explain(err)
	}
	if w.ref.Is(manifest.Secret) {
		foldStringData(desired)
	}
	options := metav1.ApplyOptions{FieldManager: fieldManager, Force: true}
	live, err := w.client.Apply(ctx, w.ref.Name, desired, options)
	if isOfUnknownField(err) && w.dropUnknownFields(ctx) {
		live, err = w.client.Apply(ctx, w.ref.Name, desired, options)
	}
	return live, w.explain(err)
}
