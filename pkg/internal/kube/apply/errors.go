package apply

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// wrapError prepares an error for a status: it names the object, shortens the message and removes secret values.
func (w *objectWriter) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", w.ref, SanitizeError(withoutLargeValues(err), w.desired))
}

// largeValue matches the part of a validation error that quotes a large value, such as a complete Pod template. The value comes
// before the explanation of what is wrong with it.
var largeValue = regexp.MustCompile(`Invalid value: [\w.]*[{\[].{200,}[}\]]: `)

// withoutLargeValues removes large quoted values from a validation error, so that the explanation is not cut off when the message
// is truncated for a status.
func withoutLargeValues(err error) error {
	statusErr, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || statusErr.ErrStatus.Details == nil {
		return err
	}
	message := err.Error()
	for _, cause := range statusErr.ErrStatus.Details.Causes {
		message = strings.Replace(message, cause.Message, largeValue.ReplaceAllString(cause.Message, ""), 1)
	}
	return rewrittenError{message, err}
}

// SanitizeError prepares an error about an object for users. It rewrites the API server's errors about a value of the wrong type,
// which contain Go syntax, and removes the data of a Secret.
func SanitizeError(err error, obj *unstructured.Unstructured) error {
	return withoutSecretVariables(withoutSecretData(withPlainTypeErrors(err, obj), obj), obj)
}

// withoutSecretVariables removes an object's values from an error, if any of them may come from a variable in a Secret.
func withoutSecretVariables(err error, obj *unstructured.Unstructured) error {
	if err == nil {
		return nil
	}
	if values := manifest.ValuesWithSecretVariables(obj); values != nil {
		return rewrittenError{text.Redact(err.Error(), values...), err}
	}
	return err
}

// withoutSecretData removes a Secret's data from an error about that Secret. Validation errors and admission policies can quote
// the values that they reject.
func withoutSecretData(err error, obj *unstructured.Unstructured) error {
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
	return rewrittenError{text.Redact(message, secrets...), err}
}
