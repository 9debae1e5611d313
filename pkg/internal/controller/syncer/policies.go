package syncer

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// namespaceMetadata returns the object with which the labels of Namespaces are watched.
func namespaceMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}}
}

// policies returns the ReleasePolicies from the cache. The cache may be out of date, so the API server checks the policies again
// when the status says that a sync or a deletion has begun.
func (r *reconciler) policies(ctx context.Context) syncplan.Policies {
	var all extensions.ReleasePolicyList
	if err := r.GetClient().List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return syncplan.Policies{Problem: err.Error()}
	}
	if len(all.Items) == 0 {
		return syncplan.Policies{}
	}
	key, namespace := client.ObjectKey{Name: r.key.Namespace}, namespaceMetadata()
	err := r.GetCache().Get(ctx, key, namespace)
	if apierrors.IsNotFound(err) {
		// The namespace is either new, or was removed by force while it still contained this Release.
		err = client.IgnoreNotFound(r.GetAPIReader().Get(ctx, key, namespace))
	}
	if err != nil {
		return syncplan.Policies{Problem: fmt.Sprintf("cannot read the labels of namespace %q: %v", key.Name, err)}
	}
	return syncplan.Policies{All: all.Items, Selected: policy.Select(all.Items, r.Release, namespace.Labels)}
}

// enqueueReleasesOfNamespace returns an event handler for Namespaces.
func enqueueReleasesOfNamespace(reader client.Reader) handler.EventHandler {
	return framework.EnqueueMatchingReleases(reader, func(release *core.Release, namespace client.Object) bool {
		return release.Namespace == namespace.GetName()
	})
}

// labelsUpdated passes only the events for an existing object whose labels have changed.
var labelsUpdated = predicate.And[client.Object](predicate.LabelChangedPredicate{}, predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	DeleteFunc: func(event.DeleteEvent) bool { return false },
})
