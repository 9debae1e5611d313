package apply

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/convoy-release/convoy/pkg/internal/manifest"
	"github.com/convoy-release/convoy/pkg/internal/text"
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
	return redacted{text.Blot(message, obj.Object["data"], obj.Object["stringData"]), err}
}
