package validation

import (
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

// ValidateCluster validates a Cluster's spec.
func ValidateCluster(cluster *core.Cluster) field.ErrorList {
	spec, accountPath, agentlessPath := &cluster.Spec, specPath.Child("serviceAccountName"), specPath.Child("agentless")
	errs := append(
		oneOf(spec.ConnectionMode, specPath.Child("connectionMode"), core.ConnectionInCluster, core.ConnectionAgentless),
		optionalName(spec.ServiceAccountName, accountPath, apivalidation.ValidateServiceAccountName)...)
	switch isAgentless := spec.ConnectionMode == core.ConnectionAgentless; {
	case isAgentless && spec.Agentless == nil:
		errs = append(errs, field.Required(agentlessPath, "must be set when connectionMode is agentless"))
	case !isAgentless && spec.Agentless != nil:
		errs = append(errs, field.Forbidden(agentlessPath, "may be set only when connectionMode is agentless"))
	case isAgentless:
		errs = append(errs, validateAgentless(spec.Agentless, cluster.Namespace, agentlessPath)...)
		if spec.ServiceAccountName != "" {
			errs = append(errs, field.Forbidden(accountPath,
				"may be set only when connectionMode is inCluster; an agentless Cluster uses the identity in spec.agentless.auth"))
		}
	}
	return errs
}

// ValidateClusterUpdate rejects a change of connectionMode. The Cluster would then point to a different cluster, where its
// Releases cannot find their objects.
func ValidateClusterUpdate(cluster, old *core.Cluster) field.ErrorList {
	return apivalidation.ValidateImmutableField(cluster.Spec.ConnectionMode, old.Spec.ConnectionMode, specPath.Child("connectionMode"))
}

func validateAgentless(connection *core.AgentlessConnection, namespace string, fldPath *field.Path) field.ErrorList {
	parameters, parametersPath := connection.ConnectionParameters, fldPath.Child("connectionParameters")
	errs := slices.Concat(
		validateClusterAuth(connection.Auth, namespace, fldPath.Child("auth")),
		atLeast(parameters.QPS, 1, parametersPath.Child("qps")),
		atLeast(parameters.Burst, 1, parametersPath.Child("burst")),
		positive(parameters.Timeout, parametersPath.Child("timeout")))
	if parameters.Burst != nil && parameters.QPS == nil {
		errs = append(errs, field.Required(parametersPath.Child("qps"), "must be set when burst is set"))
	}
	if connection.Server != "" || connection.Auth.Type != core.ClusterAuthKubeconfig {
		if err := identity.CheckServer(connection.Server); err != nil {
			errs = append(errs, field.Invalid(fldPath.Child("server"), field.OmitValueType{}, err.Error()))
		}
	}
	if ca := connection.CAPublicCertRef; ca != nil {
		errs = append(errs, clusterKeyReference(*ca, namespace, fldPath.Child("caPublicCertRef"))...)
	}
	return errs
}

func validateClusterAuth(auth core.ClusterAuth, namespace string, fldPath *field.Path) field.ErrorList {
	if errs := oneOf(auth.Type, fldPath.Child("type"), core.ClusterAuthKubeconfig, core.ClusterAuthToken, core.ClusterAuthClientCert,
		core.ClusterAuthServiceAccountToken, core.ClusterAuthPlugin); len(errs) > 0 {
		return errs
	}
	errs := slices.Concat(
		unionMember(auth.Kubeconfig != nil, fldPath.Child("kubeconfig"), auth.Type, core.ClusterAuthKubeconfig),
		unionMember(auth.Token != nil, fldPath.Child("token"), auth.Type, core.ClusterAuthToken),
		unionMember(auth.ClientCert != nil, fldPath.Child("clientCert"), auth.Type, core.ClusterAuthClientCert),
		unionMember(auth.ServiceAccountToken != nil, fldPath.Child("serviceAccountToken"), auth.Type, core.ClusterAuthServiceAccountToken),
		unionMember(auth.Plugin != nil, fldPath.Child("plugin"), auth.Type, core.ClusterAuthPlugin))
	switch {
	case len(errs) > 0:
		return errs
	case auth.Kubeconfig != nil:
		return clusterKeyReference(auth.Kubeconfig.SecretRef, namespace, fldPath.Child("kubeconfig", "secretRef"))
	case auth.ServiceAccountToken != nil:
		return validateServiceAccountToken(auth.ServiceAccountToken, fldPath.Child("serviceAccountToken"))
	case auth.Plugin != nil:
		return requiredName(auth.Plugin.Name, fldPath.Child("plugin", "name"))
	case auth.Token != nil:
		return clusterKeyReference(auth.Token.TokenRef, namespace, fldPath.Child("token", "tokenRef"))
	default:
		return append(
			clusterKeyReference(auth.ClientCert.CertRef, namespace, fldPath.Child("clientCert", "certRef")),
			clusterKeyReference(auth.ClientCert.KeyRef, namespace, fldPath.Child("clientCert", "keyRef"))...)
	}
}

func clusterKeyReference(ref core.KeyReference, namespace string, fldPath *field.Path) field.ErrorList {
	return append(localReference(ref.Name, ref.Namespace, namespace, fldPath), required(ref.Key, fldPath.Child("key"))...)
}
