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

// key identifies a source.
type key struct {
	kind upstream.Kind
	types.NamespacedName
}

// sourceInfo contains the fields that all kinds of source have in common. Its status points into the object.
type sourceInfo struct {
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

func infoOf(object client.Object) sourceInfo {
	v := sourceInfo{object: object}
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

func newList(kind upstream.Kind) client.ObjectList {
	switch kind {
	case upstream.HelmRegistry:
		return &source.HelmRegistryList{}
	case upstream.OCIRegistry:
		return &source.OCIRegistryList{}
	default:
		return &source.GitRepositoryList{}
	}
}

// specVersion contains the fields of a source that trigger a new poll when they change.
type specVersion struct {
	uid        types.UID
	generation int64
	// requestedAt is the value of the annotation with which a user requests a reconcile.
	requestedAt string
}

func (v sourceInfo) specVersion() specVersion {
	return specVersion{v.object.GetUID(), v.object.GetGeneration(), v.object.GetAnnotations()[core.AnnotationReconcileRequestedAt]}
}
