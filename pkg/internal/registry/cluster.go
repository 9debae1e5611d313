package registry

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/validation"
)

var clusterKind = kind[core.Cluster]{
	resource:   core.SchemeGroupVersion.WithResource("clusters"),
	list:       &core.ClusterList{},
	desired:    func(cluster *core.Cluster) any { return cluster.Spec },
	copyStatus: func(to, from *core.Cluster) { to.Status = from.Status },
	prepare:    func(cluster, old *core.Cluster) { keepFinalizer(&cluster.ObjectMeta, &old.ObjectMeta) },
	validate:   validation.ValidateCluster,
	columns: []column[core.Cluster]{
		{name: "Mode", description: "How the cluster is reached.", cell: func(cluster *core.Cluster) string {
			return string(cluster.Spec.ConnectionMode)
		}},
		{name: "Identity", description: "The ServiceAccount that convoy acts as.", cell: func(cluster *core.Cluster) string {
			return cmp.Or(cluster.Spec.ServiceAccountName, "<deployer>")
		}},
		{name: "Version", description: "The cluster's version of Kubernetes.", cell: func(cluster *core.Cluster) string {
			return cluster.Status.DiscoveredVersion
		}},
		conditionColumn(core.ConditionReady, clusterConditions),
		messageColumn(clusterConditions),
	},
}

func clusterConditions(cluster *core.Cluster) []metav1.Condition { return cluster.Status.Conditions }
