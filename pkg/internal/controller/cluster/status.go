package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// verdict is why a Cluster is Ready, or is not.
type verdict struct {
	reason, message string
}

var succeeded = verdict{reason: core.ReasonSucceeded}

// noteConnection records which cluster an agentless Cluster leads to. Once a Release has been there, it takes another
// only when told to: all objects and running hooks would seem to have vanished, and would be made again.
func noteConnection(cluster *core.Cluster, connection *target.Connection, releases []core.Release) verdict {
	status := &cluster.Status
	if status.Reachable = connection.Err == nil; !status.Reachable {
		if _, unusable := errors.AsType[target.CredentialsError](connection.Err); unusable {
			return verdict{core.ReasonNoCredentials, connection.Err.Error()}
		}
		return verdict{core.ReasonUnreachable, connection.Err.Error()}
	}
	found := cmp.Or(connection.ID, connection.Server)
	inUse := status.Server != "" && slices.ContainsFunc(releases, func(release core.Release) bool { return release.Status.LastAttempted != nil })
	switch {
	case connection.IsRecordedIn(cluster):
		status.ClusterID = cmp.Or(connection.ID, status.ClusterID)
	case !inUse || cluster.Annotations[core.AnnotationAcceptCluster] == found:
		status.ClusterID = connection.ID
	default:
		return verdict{core.ReasonAnotherCluster, fmt.Sprintf(
			"its Releases were delivered to %s, and it now leads to %s; to carry on there, annotate it with %s=%s",
			describe(status.Server, status.ClusterID), describe(connection.Server, connection.ID), core.AnnotationAcceptCluster, found)}
	}
	status.Server, status.DiscoveredVersion = connection.Server, connection.Version
	return succeeded
}

func describe(server, id string) string {
	return fmt.Sprintf("%s (ID %s)", server, cmp.Or(id, "unknown"))
}

func conclude(cluster *core.Cluster, ready verdict, releases []core.Release) {
	if cluster.DeletionTimestamp != nil {
		var names []string
		for _, release := range releases {
			names = append(names, release.Name)
		}
		slices.Sort(names)
		message := "it stays until its Releases are gone: " + text.List(names)
		if ready != succeeded {
			message += "; " + ready.message
		}
		ready = verdict{core.ReasonDeleting, message}
	}
	condition := metav1.Condition{
		Type: core.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: cluster.Generation,
		Reason: ready.reason, Message: text.Clip(ready.message),
	}
	if ready == succeeded {
		condition.Status = metav1.ConditionTrue
	}
	cluster.Status.ObservedGeneration = cluster.Generation
	meta.SetStatusCondition(&cluster.Status.Conditions, condition)
}
