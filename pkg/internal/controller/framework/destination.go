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

// Destination is the cluster that a Release is deployed to.
type Destination struct {
	// Cluster is an empty object if the Release's Cluster does not exist.
	Cluster *core.Cluster
	// Target is nil if the cluster cannot be used, and UnavailableReason then explains why. Use a Target for one reconcile only,
	// because it is replaced when the credentials change.
	Target            *target.Target
	UnavailableReason string
}

// IsSameCluster reports whether two destinations are known to be the same cluster.
func (d Destination) IsSameCluster(other Destination) bool {
	if d.Target != nil && other.Target != nil {
		return d.Target.ClusterKey() == other.Target.ClusterKey()
	}
	status := d.Cluster.Status
	return status.Server != "" && target.ClusterInfo{Server: status.Server, ID: status.ClusterID}.MatchesStatus(other.Cluster)
}

// ErrConnecting means that the first probe of an agentless Cluster is not finished or not yet recorded. ToResult does not treat
// it as an error. The Release is requeued by LimitPerCluster, or by the update of the Cluster's status.
var ErrConnecting = errors.New("the cluster has not been contacted yet")

// Scope contains the cached objects of some namespaces, and the Targets of their Clusters.
type Scope struct {
	client.Reader
	targets *target.Targets
}

// Scope returns the Scope of the shard's own namespaces.
func (m *Manager) Scope() Scope {
	return Scope{m.GetClient(), m.Targets}
}

// Destination returns the Destination of a Release. It never waits for a response from the target cluster.
func (s Scope) Destination(ctx context.Context, release *core.Release) (Destination, error) {
	cluster, err := s.ClusterOf(ctx, release)
	if apierrors.IsNotFound(err) {
		reason := fmt.Sprintf("there is no Cluster %q in namespace %q", release.Spec.ClusterRef.Name, release.Namespace)
		return Destination{Cluster: cluster, UnavailableReason: reason}, nil
	}
	destination := Destination{Cluster: cluster}
	if err != nil {
		return destination, err
	}
	if cluster.Spec.Agentless == nil {
		destination.Target, err = s.targets.InCluster(cluster)
		return destination, err
	}
	switch connection := s.targets.Agentless(cluster); {
	// convoy does nothing in a cluster until the Cluster's status records which cluster it is.
	case connection == nil || connection.Err == nil && cluster.Status.Server == "":
		return destination, ErrConnecting
	case connection.Err != nil:
		destination.UnavailableReason = fmt.Sprintf("Cluster %q is unreachable: %v", cluster.Name, connection.Err)
	case !connection.MatchesStatus(cluster):
		destination.UnavailableReason = fmt.Sprintf("Cluster %[1]q now connects to a different cluster; for details, run: kubectl describe clusters.%[3]s %[1]s -n %[2]s",
			cluster.Name, cluster.Namespace, core.SchemeGroupVersion.Group)
	default:
		destination.Target = connection.Target
	}
	return destination, nil
}

// ClusterOf returns a Release's Cluster from the cache. The caller must not modify it.
func (s Scope) ClusterOf(ctx context.Context, release *core.Release) (*core.Cluster, error) {
	cluster := &core.Cluster{}
	key := client.ObjectKey{Namespace: release.Namespace, Name: release.Spec.ClusterRef.Name}
	return cluster, s.Get(ctx, key, cluster, client.UnsafeDisableDeepCopy)
}

// SetReady sets the Ready condition of a source. err is the error of the last poll.
func SetReady(conditions *[]metav1.Condition, generation int64, err error) {
	ready := metav1.Condition{Type: core.ConditionReady, ObservedGeneration: generation, Status: metav1.ConditionTrue, Reason: core.ReasonSucceeded}
	if err != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, core.ReasonUnreachable, text.Truncate(err.Error())
	}
	meta.SetStatusCondition(conditions, ready)
}

// RemoveFinalizer removes convoy's finalizer from an object. It returns a conflict if the object has changed since it was read.
func RemoveFinalizer(ctx context.Context, writer client.Writer, obj client.Object) error {
	changed := obj.DeepCopyObject().(client.Object)
	changed.SetFinalizers(slices.DeleteFunc(changed.GetFinalizers(), func(name string) bool { return name == core.Finalizer }))
	return client.IgnoreNotFound(writer.Patch(ctx, changed, client.MergeFromWithOptions(obj, client.MergeFromWithOptimisticLock{})))
}
