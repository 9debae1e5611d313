package validation

import (
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

// ValidateCluster checks a Cluster's spec.
func ValidateCluster(cluster *core.Cluster) field.ErrorList {
	spec, account, agentless := &cluster.Spec, specPath.Child("serviceAccountName"), specPath.Child("agentless")
	errs := append(
		oneOf(spec.ConnectionMode, specPath.Child("connectionMode"), core.ConnectionInCluster, core.ConnectionAgentless),
		optionalName(spec.ServiceAccountName, account, apivalidation.ValidateServiceAccountName)...)
	switch isAgentless := spec.ConnectionMode == core.ConnectionAgentless; {
	case isAgentless && spec.Agentless == nil:
		errs = append(errs, field.Required(agentless, "connectionMode is agentless"))
	case !isAgentless && spec.Agentless != nil:
		errs = append(errs, field.Forbidden(agentless, "may be set only when connectionMode is agentless"))
	case isAgentless:
		errs = append(errs, validateAgentless(spec.Agentless, cluster.Namespace, agentless)...)
		if spec.ServiceAccountName != "" {
			errs = append(errs, field.Forbidden(account, "an agentless Cluster acts as its credentials say"))
		}
	}
	return errs
}

// ValidateClusterUpdate keeps a Cluster's Releases from losing sight of their objects.
func ValidateClusterUpdate(cluster, old *core.Cluster) field.ErrorList {
	return apivalidation.ValidateImmutableField(cluster.Spec.ConnectionMode, old.Spec.ConnectionMode, specPath.Child("connectionMode"))
}

func validateAgentless(connection *core.AgentlessConnection, namespace string, at *field.Path) field.ErrorList {
	parameters, atParameters := connection.ConnectionParameters, at.Child("connectionParameters")
	errs := slices.Concat(
		validateClusterAuth(connection.Auth, namespace, at.Child("auth")),
		atLeast(parameters.QPS, 1, atParameters.Child("qps")),
		atLeast(parameters.Burst, 1, atParameters.Child("burst")),
		positive(parameters.Timeout, atParameters.Child("timeout")))
	if parameters.Burst != nil && parameters.QPS == nil {
		errs = append(errs, field.Required(atParameters.Child("qps"), "burst is set"))
	}
	if connection.Server != "" || connection.Auth.Type != core.ClusterAuthKubeconfig {
		if err := identity.CheckServer(connection.Server); err != nil {
			errs = append(errs, field.Invalid(at.Child("server"), field.OmitValueType{}, err.Error()))
		}
	}
	if ca := connection.CAPublicCertRef; ca != nil {
		errs = append(errs, clusterKey(*ca, namespace, at.Child("caPublicCertRef"))...)
	}
	return errs
}

func validateClusterAuth(auth core.ClusterAuth, namespace string, at *field.Path) field.ErrorList {
	if errs := oneOf(auth.Type, at.Child("type"), core.ClusterAuthKubeconfig, core.ClusterAuthToken, core.ClusterAuthClientCert); len(errs) > 0 {
		return errs
	}
	errs := slices.Concat(
		block(auth.Kubeconfig != nil, at.Child("kubeconfig"), auth.Type, core.ClusterAuthKubeconfig),
		block(auth.Token != nil, at.Child("token"), auth.Type, core.ClusterAuthToken),
		block(auth.ClientCert != nil, at.Child("clientCert"), auth.Type, core.ClusterAuthClientCert))
	switch {
	case len(errs) > 0:
		return errs
	case auth.Kubeconfig != nil:
		return clusterKey(auth.Kubeconfig.SecretRef, namespace, at.Child("kubeconfig", "secretRef"))
	case auth.Token != nil:
		return clusterKey(auth.Token.TokenRef, namespace, at.Child("token", "tokenRef"))
	default:
		return append(
			clusterKey(auth.ClientCert.CertRef, namespace, at.Child("clientCert", "certRef")),
			clusterKey(auth.ClientCert.KeyRef, namespace, at.Child("clientCert", "keyRef"))...)
	}
}

func clusterKey(ref core.KeyReference, namespace string, at *field.Path) field.ErrorList {
	return append(reference(ref.Name, ref.Namespace, namespace, at), required(ref.Key, at.Child("key"))...)
}
