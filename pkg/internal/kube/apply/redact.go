package apply

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// rewrittenError replaces the message of an error. Functions such as apierrors.IsForbidden still see the original error.
type rewrittenError struct {
	message string
	cause   error
}

func (r rewrittenError) Error() string { return r.message }
func (r rewrittenError) Unwrap() error { return r.cause }

// Redact removes a Secret's data from an error about that Secret. Type errors and admission policies quote the
// values that they reject.
func Redact(err error, obj *unstructured.Unstructured) error {
	if err == nil || !manifest.RefOf(obj).Is(manifest.Secret) {
		return err
	}
	message, _, _ := strings.Cut(err.Error(), ", got ")
	var secrets []any
	for _, field := range []string{"data", "stringData"} {
		secrets = append(secrets, obj.Object[field])
		// An invalid key may contain a value: YAML reads {password:secret}, without a space, as one key.
		values, _ := obj.Object[field].(map[string]any)
		for key := range values {
			if len(validation.IsConfigMapKey(key)) > 0 {
				secrets = append(secrets, key)
			}
		}
	}
	return rewrittenError{text.Blot(message, secrets...), err}
}
