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

// Namespace creates a namespace or brings its metadata up to date, without marking it as the Release's.
// Each Release has a field manager of its own for that, so that several can share one namespace.
func (a Applier) Namespace(ctx context.Context, name string, metadata core.NamespaceMetadata) error {
	namespace := corev1apply.Namespace(name).WithLabels(metadata.Labels).WithAnnotations(metadata.Annotations)
	manager := FieldManager + "-" + naming.Hash(a.Release.Namespace, a.Release.Name)
	_, err := a.Target.Core.Namespaces().Apply(ctx, namespace, metav1.ApplyOptions{FieldManager: manager, Force: true})
	// A confined identity may not touch its namespace. If that is missing, the dry run says so.
	if err == nil || apierrors.IsForbidden(err) && len(metadata.Labels)+len(metadata.Annotations) == 0 {
		return nil
	}
	return fmt.Errorf("applying Namespace %s: %w", name, err)
}
