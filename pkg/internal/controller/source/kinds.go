package source

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

var kinds = []fetch.Kind{fetch.GitRepository, fetch.HelmRegistry, fetch.OCIRegistry}

// key names a source.
type key struct {
	kind fetch.Kind
	types.NamespacedName
}

// view is what the kinds of source have in common. Its status is the object's own.
type view struct {
	object client.Object
	kind   fetch.Kind
	identity.Access
	interval, minSyncInterval *metav1.Duration
	onlyCharts                bool
	status                    *source.SourceStatus
}

func newObject(kind fetch.Kind) client.Object {
	switch kind {
	case fetch.HelmRegistry:
		return &source.HelmRegistry{}
	case fetch.OCIRegistry:
		return &source.OCIRegistry{}
	default:
		return &source.GitRepository{}
	}
}

func viewOf(object client.Object) view {
	v := view{object: object}
	v.Access, _ = identity.AccessOf(object)
	switch s := object.(type) {
	case *source.GitRepository:
		v.kind, v.interval, v.minSyncInterval, v.status = fetch.GitRepository, s.Spec.Interval, s.Spec.MinSyncInterval, &s.Status
	case *source.HelmRegistry:
		v.kind, v.interval, v.minSyncInterval, v.status = fetch.HelmRegistry, s.Spec.Interval, s.Spec.MinSyncInterval, &s.Status
	case *source.OCIRegistry:
		v.kind, v.interval, v.minSyncInterval, v.status = fetch.OCIRegistry, s.Spec.Interval, s.Spec.MinSyncInterval, &s.Status
		v.onlyCharts = s.Spec.DefaultContentType == source.ContentHelm
	}
	return v
}

// version is all about a source that calls for a new poll when it changes.
type version struct {
	uid        types.UID
	generation int64
	stamp      string
}

func (v view) version() version {
	return version{v.object.GetUID(), v.object.GetGeneration(), v.object.GetAnnotations()[core.AnnotationReconcileRequestedAt]}
}
