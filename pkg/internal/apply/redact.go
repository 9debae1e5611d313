package apply

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/convoy-release/convoy/pkg/internal/manifest"
)

// shortestSecret keeps values such as "1" from blotting out the message around them.
const shortestSecret = 4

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
	secrets := slices.Concat(spellings(obj.Object["data"]), spellings(obj.Object["stringData"]))
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return redacted{message, err}
}

// spellings returns each way in which a message could write the values under a field.
func spellings(value any) []string {
	var found []string
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, item := range value {
			found = append(found, spellings(item)...)
		}
	case []any:
		for _, item := range value {
			found = append(found, spellings(item)...)
		}
	default:
		plain := fmt.Sprint(value)
		found = []string{plain, strings.Trim(strconv.Quote(plain), `"`), base64.StdEncoding.EncodeToString([]byte(plain))}
		if decoded, err := base64.StdEncoding.DecodeString(plain); err == nil {
			found = append(found, string(decoded))
		}
	}
	return found
}
