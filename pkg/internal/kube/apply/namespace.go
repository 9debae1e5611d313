package apply

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// ApplyNamespace creates a namespace, or updates its labels and annotations. It does not mark the namespace as owned by the Release.
// Each Release uses its own field manager here, so that several Releases can share a namespace.
func (a Applier) ApplyNamespace(ctx context.Context, name string, metadata core.NamespaceMetadata) error {
	namespace := corev1apply.Namespace(name).WithLabels(metadata.Labels).WithAnnotations(metadata.Annotations)
	manager := FieldManager + "-" + naming.Hash(a.Release.Namespace, a.Release.Name)
	_, err := a.Target.Core.Namespaces().Apply(ctx, namespace, metav1.ApplyOptions{FieldManager: manager, Force: true})
	// An identity whose permissions are limited to one namespace usually cannot write the Namespace object. That is no error if
	// there is no metadata to set. If the namespace does not exist, the dry run reports it.
	if err == nil || apierrors.IsForbidden(err) && len(metadata.Labels)+len(metadata.Annotations) == 0 {
		return nil
	}
	return fmt.Errorf("applying Namespace %s: %w", name, err)
}

// EnsureNamespace is ApplyNamespace for a namespace that does not exist. It leaves an existing namespace as it is.
func (a Applier) EnsureNamespace(ctx context.Context, name string, metadata core.NamespaceMetadata) error {
	switch _, err := a.Target.Core.Namespaces().Get(ctx, name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		return a.ApplyNamespace(ctx, name, metadata)
	case err == nil || apierrors.IsForbidden(err):
		return nil
	default:
		return fmt.Errorf("reading Namespace %s: %w", name, err)
	}
}
