package registry

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

var clusterKind = kind[core.Cluster]{
	resource:       core.SchemeGroupVersion.WithResource("clusters"),
	list:           &core.ClusterList{},
	desired:        func(cluster *core.Cluster) any { return cluster.Spec },
	copyStatus:     func(to, from *core.Cluster) { to.Status = from.Status },
	prepare:        func(cluster, old *core.Cluster) { ensureFinalizer(&cluster.ObjectMeta, &old.ObjectMeta) },
	validate:       validation.ValidateCluster,
	validateUpdate: validation.ValidateClusterUpdate,
	columns: []column[core.Cluster]{
		{name: "Mode", description: "How convoy connects to the cluster.", cell: func(cluster *core.Cluster) string {
			return string(cluster.Spec.ConnectionMode)
		}},
		{name: "Identity", description: "The ServiceAccount that convoy impersonates, or where it gets its credentials from.", cell: clusterIdentity},
		{name: "Version", description: "The cluster's Kubernetes version.", cell: func(cluster *core.Cluster) string {
			return cluster.Status.DiscoveredVersion
		}},
		conditionColumn(core.ConditionReady, clusterConditions),
		{name: "Server", description: "The address at which convoy last reached an agentless cluster.", wide: true, cell: func(cluster *core.Cluster) string {
			return cluster.Status.Server
		}},
		messageColumn(clusterConditions),
	},
}

func clusterConditions(cluster *core.Cluster) []metav1.Condition { return cluster.Status.Conditions }

func clusterIdentity(cluster *core.Cluster) string {
	switch secrets, connection := identity.ClusterSecrets(cluster), cluster.Spec.Agentless; {
	case len(secrets) > 0:
		return "secret/" + secrets[0].Name
	case connection != nil && connection.Auth.ServiceAccountToken != nil:
		return "serviceaccount/" + connection.Auth.ServiceAccountToken.ServiceAccountName
	case connection != nil && connection.Auth.Plugin != nil:
		return "plugin/" + connection.Auth.Plugin.Name
	default:
		return cmp.Or(cluster.Spec.ServiceAccountName, "<deployer>")
	}
}
