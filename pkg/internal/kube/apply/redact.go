package apply

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// redacted is an error with another text. It still answers questions such as IsForbidden.
type redacted struct {
	message string
	cause   error
}

func (r redacted) Error() string { return r.message }
func (r redacted) Unwrap() error { return r.cause }

// Redact takes a Secret's data out of the target's refusal of it: type errors and admission policies quote what they refuse.
func Redact(err error, obj *unstructured.Unstructured) error {
	if err == nil || !manifest.RefOf(obj).Is(manifest.Secret) {
		return err
	}
	message, _, _ := strings.Cut(err.Error(), ", got ")
	var secrets []any
	for _, field := range []string{"data", "stringData"} {
		secrets = append(secrets, obj.Object[field])
		// A key that is no key is a value that has slipped, as in {password:secret}.
		values, _ := obj.Object[field].(map[string]any)
		for key := range values {
			if len(validation.IsConfigMapKey(key)) > 0 {
				secrets = append(secrets, key)
			}
		}
	}
	return redacted{text.Blot(message, secrets...), err}
}
