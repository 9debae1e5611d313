package validation

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func validateDecryption(decryption *core.Decryption, namespace string, fldPath *field.Path) field.ErrorList {
	if decryption == nil {
		return nil
	}
	return append(oneOf(decryption.Provider, fldPath.Child("provider"), core.DecryptionSOPS),
		localReference(decryption.SecretRef.Name, decryption.SecretRef.Namespace, namespace, fldPath.Child("secretRef"))...)
}
