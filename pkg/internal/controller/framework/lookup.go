package framework

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Destination is where a Release goes.
type Destination struct {
	// Cluster is blank if there is none.
	Cluster *core.Cluster
	// Target is nil if Missing says why there is none. It serves for one pass: new credentials bring a new one.
	Target  *target.Target
	Missing string
}

// IsSameCluster reports whether two destinations are known to be one cluster.
func (d Destination) IsSameCluster(other Destination) bool {
	if d.Target != nil && other.Target != nil {
		return d.Target.ClusterKey() == other.Target.ClusterKey()
	}
	status := d.Cluster.Status
	return status.Server != "" && target.Answer{Server: status.Server, ID: status.ClusterID}.IsRecordedIn(other.Cluster)
}

// ErrConnecting ends a pass quietly. ByTarget, or the change to the Cluster's status, brings the next.
var ErrConnecting = errors.New("the cluster has not been contacted yet")

// Destination looks up a Release's Cluster. It never waits for that cluster.
func (m *Manager) Destination(ctx context.Context, release *core.Release) (Destination, error) {
	cluster, err := m.ClusterOf(ctx, release)
	if apierrors.IsNotFound(err) {
		missing := fmt.Sprintf("there is no Cluster %q in namespace %q", release.Spec.ClusterRef.Name, release.Namespace)
		return Destination{Cluster: cluster, Missing: missing}, nil
	}
	found := Destination{Cluster: cluster}
	if err != nil {
		return found, err
	}
	if cluster.Spec.Agentless == nil {
		found.Target, err = m.Targets.InCluster(cluster)
		return found, err
	}
	switch connection := m.Targets.Agentless(cluster); {
	// Nothing is done on a cluster before the status says which one it is.
	case connection == nil || connection.Err == nil && cluster.Status.Server == "":
		return found, ErrConnecting
	case connection.Err != nil:
		found.Missing = fmt.Sprintf("Cluster %q is unreachable: %v", cluster.Name, connection.Err)
	case !connection.IsRecordedIn(cluster):
		found.Missing = fmt.Sprintf("Cluster %q leads to another cluster than before; see its conditions", cluster.Name)
	default:
		found.Target = connection.Target
	}
	return found, nil
}

// ClusterOf returns a Release's Cluster from the cache. The caller must not change it.
func (m *Manager) ClusterOf(ctx context.Context, release *core.Release) (*core.Cluster, error) {
	cluster := &core.Cluster{}
	key := client.ObjectKey{Namespace: release.Namespace, Name: release.Spec.ClusterRef.Name}
	return cluster, m.GetClient().Get(ctx, key, cluster, client.UnsafeDisableDeepCopy)
}

// SetReady sets the Ready condition of a source from the result of reaching it.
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
