package text

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// minSecretLength is the length below which a secret is not redacted. Replacing every occurrence of a value such as "1" would
// make the message unreadable.
const minSecretLength = 4

// Redact replaces each secret in a message with "***". A secret is a string, a number or decoded JSON. In decoded JSON, only the
// values are redacted, not the keys.
func Redact(message string, secrets ...any) string {
	forms := representations(secrets)
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range forms {
		if len(secret) >= minSecretLength {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return message
}

// representations returns the forms in which a message could contain a value: plain, escaped, base64-encoded and
// base64-decoded. For a map or a list, it returns the forms of every nested value.
func representations(value any) []string {
	var found []string
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, item := range value {
			found = append(found, representations(item)...)
		}
	case []any:
		for _, item := range value {
			found = append(found, representations(item)...)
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
