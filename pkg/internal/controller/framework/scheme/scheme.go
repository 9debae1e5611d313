// Package scheme registers convoy's kinds and Kubernetes' core/v1 kinds, which convoy's clients read as typed objects.
package scheme

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	convoyscheme "github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
)

// New returns a scheme for a controller's client.
func New() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(convoyscheme.AddToScheme(scheme))
	utilruntime.Must(corev1.AddToScheme(scheme))
	return scheme
}
