package text

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// shortestSecret keeps values such as "1" from blotting out the message around them.
const shortestSecret = 4

// Blot takes secrets out of a message. Each is a text, a number, or decoded JSON whose keys are no secret.
func Blot(message string, secrets ...any) string {
	spelt := spellings(secrets)
	slices.SortFunc(spelt, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range spelt {
		if len(secret) >= shortestSecret {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return message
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
