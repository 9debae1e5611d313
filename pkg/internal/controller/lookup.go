package controller

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/target"
	"github.com/convoy-release/convoy/pkg/internal/text"
)

// Destination is where a Release goes.
type Destination struct {
	// Cluster is blank, and Target nil, if Missing says why there are none.
	Cluster *core.Cluster
	Target  *target.Target
	Missing string
}

// Destination looks up a Release's Cluster.
func (m *Manager) Destination(ctx context.Context, release *core.Release) (Destination, error) {
	found := Destination{Cluster: &core.Cluster{}}
	key := client.ObjectKey{Namespace: release.Namespace, Name: release.Spec.ClusterRef.Name}
	err := m.GetClient().Get(ctx, key, found.Cluster, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		found.Missing = fmt.Sprintf("there is no Cluster %q in namespace %q", key.Name, key.Namespace)
		return found, nil
	}
	if err == nil {
		found.Target, err = m.Targets.For(found.Cluster)
	}
	return found, err
}

// SetReady sets the Ready condition of a Cluster or a source from the result of reaching it.
func SetReady(conditions *[]metav1.Condition, generation int64, err error) {
	ready := metav1.Condition{Type: core.ConditionReady, ObservedGeneration: generation, Status: metav1.ConditionTrue, Reason: core.ReasonSucceeded}
	if err != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, core.ReasonUnreachable, text.Clip(err.Error())
	}
	meta.SetStatusCondition(conditions, ready)
}

// DropFinalizer takes convoy's finalizer off an object, unless the object has changed since it was read.
func DropFinalizer(ctx context.Context, writer client.Writer, obj client.Object) error {
	changed := obj.DeepCopyObject().(client.Object)
	changed.SetFinalizers(slices.DeleteFunc(changed.GetFinalizers(), func(name string) bool { return name == core.Finalizer }))
	return client.IgnoreNotFound(writer.Patch(ctx, changed, client.MergeFromWithOptions(obj, client.MergeFromWithOptimisticLock{})))
}
