// Package identity determines which ServiceAccount or credentials convoy uses for a cluster or a source. Admission and the
// controllers both use this package, because they must get the same answer.
package identity

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// ServiceAccountOfCluster returns the ServiceAccount that convoy impersonates for a Cluster.
func ServiceAccountOfCluster(cluster *core.Cluster, deployer types.NamespacedName) types.NamespacedName {
	if cluster.Spec.ServiceAccountName == "" {
		return deployer
	}
	return types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Spec.ServiceAccountName}
}

// AddDeployerFlag adds the --deployer flag. The deployer is the ServiceAccount that is used when an object does not name one.
func AddDeployerFlag(flags *pflag.FlagSet, deployer *types.NamespacedName) {
	*deployer = types.NamespacedName{Namespace: "convoy-system", Name: "convoy-deployer"}
	flags.Var(accountFlag{deployer}, "deployer", "The ServiceAccount to impersonate for a Cluster or a Trigger that has no serviceAccountName. Set the same value in all of convoy's programs.")
}

type accountFlag struct {
	*types.NamespacedName
}

func (accountFlag) Type() string { return "namespace/name" }

func (f accountFlag) Set(value string) error {
	f.Namespace, f.Name, _ = strings.Cut(value, "/")
	if f.Namespace == "" || f.Name == "" {
		return errors.New("must be namespace/name")
	}
	return nil
}
