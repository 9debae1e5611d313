package source

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

var kinds = []upstream.Kind{upstream.GitRepository, upstream.HelmRegistry, upstream.OCIRegistry}

// key names a source.
type key struct {
	kind upstream.Kind
	types.NamespacedName
}

// view is what the kinds of source have in common. Its status is the object's own.
type view struct {
	object client.Object
	kind   upstream.Kind
	identity.Access
	interval, minSyncInterval *metav1.Duration
	onlyCharts                bool
	status                    *source.SourceStatus
}

func newObject(kind upstream.Kind) client.Object {
	switch kind {
	case upstream.HelmRegistry:
		return &source.HelmRegistry{}
	case upstream.OCIRegistry:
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
		v.kind, v.interval, v.minSyncInterval, v.status = upstream.GitRepository, s.Spec.Interval, s.Spec.MinSyncInterval, &s.Status
	case *source.HelmRegistry:
		v.kind, v.interval, v.minSyncInterval, v.status = upstream.HelmRegistry, s.Spec.Interval, s.Spec.MinSyncInterval, &s.Status
	case *source.OCIRegistry:
		v.kind, v.interval, v.minSyncInterval, v.status = upstream.OCIRegistry, s.Spec.Interval, s.Spec.MinSyncInterval, &s.Status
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
