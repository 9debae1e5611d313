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

// readiness is the reason and the message of a Cluster's Ready condition.
type readiness struct {
	reason, message string
}

var succeeded = readiness{reason: core.ReasonSucceeded}

// recordConnection records in the status which cluster an agentless Cluster connects to. Once a Release has started a sync there,
// a different cluster is accepted only if the accept-cluster annotation names it. In a different cluster, all objects and running
// hooks would seem to have been deleted, and convoy would create them again.
func recordConnection(cluster *core.Cluster, connection *target.Connection, releases []core.Release) readiness {
	status := &cluster.Status
	if status.Reachable = connection.Err == nil; !status.Reachable {
		if _, isCredentialsError := errors.AsType[target.CredentialsError](connection.Err); isCredentialsError {
			return readiness{core.ReasonNoCredentials, connection.Err.Error()}
		}
		return readiness{core.ReasonUnreachable, connection.Err.Error()}
	}
	idOrServer := cmp.Or(connection.ID, connection.Server)
	inUse := status.Server != "" && slices.ContainsFunc(releases, func(release core.Release) bool { return release.Status.LastAttempted != nil })
	switch {
	case connection.MatchesStatus(cluster):
		status.ClusterID = cmp.Or(connection.ID, status.ClusterID)
	case !inUse || cluster.Annotations[core.AnnotationAcceptCluster] == idOrServer:
		status.ClusterID = connection.ID
	default:
		return readiness{core.ReasonAnotherCluster, fmt.Sprintf(
			"its Releases were delivered to %s, but the Cluster now connects to %s; to accept that cluster, run: "+
				"kubectl annotate clusters.%s %s -n %s --overwrite %s=%s",
			describeCluster(status.Server, status.ClusterID), describeCluster(connection.Server, connection.ID),
			core.SchemeGroupVersion.Group, cluster.Name, cluster.Namespace, core.AnnotationAcceptCluster, idOrServer)}
	}
	status.Server, status.DiscoveredVersion = connection.Server, connection.Version
	return succeeded
}

func describeCluster(server, id string) string {
	return fmt.Sprintf("%s (ID %s)", server, cmp.Or(id, "unknown"))
}

func setReadyCondition(cluster *core.Cluster, ready readiness, releases []core.Release) {
	if cluster.DeletionTimestamp != nil {
		var names []string
		for _, release := range releases {
			names = append(names, release.Name)
		}
		slices.Sort(names)
		message := "waiting for the Releases that use this Cluster to be deleted: " + text.List(names)
		if ready != succeeded {
			message += "; " + ready.message
		}
		ready = readiness{core.ReasonDeleting, message}
	}
	condition := metav1.Condition{
		Type: core.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: cluster.Generation,
		Reason: ready.reason, Message: text.Truncate(ready.message),
	}
	if ready == succeeded {
		condition.Status = metav1.ConditionTrue
	}
	cluster.Status.ObservedGeneration = cluster.Generation
	meta.SetStatusCondition(&cluster.Status.Conditions, condition)
}
