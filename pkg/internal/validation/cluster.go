package validation

import (
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// ValidateCluster checks a Cluster's spec.
func ValidateCluster(cluster *core.Cluster) field.ErrorList {
	return append(
		oneOf(cluster.Spec.ConnectionMode, specPath.Child("connectionMode"), core.ConnectionInCluster),
		optionalName(cluster.Spec.ServiceAccountName, specPath.Child("serviceAccountName"), apivalidation.ValidateServiceAccountName)...)
}
