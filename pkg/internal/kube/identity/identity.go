// Package identity says as whom convoy acts on a cluster or a source. Admission and the controllers must agree on it.
package identity

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// Of returns the ServiceAccount that a Cluster acts as.
func Of(cluster *core.Cluster, deployer types.NamespacedName) types.NamespacedName {
	if cluster.Spec.ServiceAccountName == "" {
		return deployer
	}
	return types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Spec.ServiceAccountName}
}

// AddDeployerFlag adds the flag that names the installation's deployer.
func AddDeployerFlag(flags *pflag.FlagSet, deployer *types.NamespacedName) {
	*deployer = types.NamespacedName{Namespace: "convoy-system", Name: "convoy-deployer"}
	flags.Var(accountFlag{deployer}, "deployer", "The ServiceAccount that a Cluster acts as if it names none. All of convoy's programs must agree on it.")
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
