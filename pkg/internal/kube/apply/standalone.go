package apply

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Standalone applies an object that does not belong to a Release. It drops the fields that the kind's schema does not
// have, and may modify desired.
func Standalone(ctx context.Context, cluster *target.Target, desired *unstructured.Unstructured, fieldManager string) (_ *unstructured.Unstructured, err error) {
	w := &objectWriter{ref: manifest.RefOf(desired), desired: desired}
	if w.client, err = cluster.Writer(w.ref); err != nil {
		return nil, w.wrapError(err)
	}
	if w.ref.Is(manifest.Secret) {
		mergeStringData(desired)
	}
	options := metav1.ApplyOptions{FieldManager: fieldManager, Force: true}
	live, err := w.applyLeniently(ctx, desired, options)
	if isUnknownFieldError(err) && w.dropUnknownFields(ctx) {
		live, err = w.applyLeniently(ctx, desired, options)
	}
	return live, w.wrapError(err)
}
