package text

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
)

// minPartLength is the length from which a part of a secret, such as one of its lines, is treated as a secret too.
const minPartLength = 8

// Secrets finds a set of secret values in many texts. It knows more encodings than Redact, and prepares them only once, when the
// first text is searched. It is safe for concurrent use. A nil *Secrets finds nothing.
type Secrets struct {
	index func() secretIndex
}

type secretIndex struct {
	forms    sets.Set[string]
	replacer *strings.Replacer
}

// NewSecrets returns nil if there are no values.
func NewSecrets(values []string) *Secrets {
	if len(values) == 0 {
		return nil
	}
	return &Secrets{sync.OnceValue(func() secretIndex {
		forms := sets.New[string]()
		for _, value := range values {
			forms.Insert(encodingsOf(value)...)
		}
		forms.Delete("")
		// The replacer prefers earlier arguments, and a secret may begin with a shorter one.
		ordered := sets.List(forms)
		slices.SortStableFunc(ordered, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		var pairs []string
		for _, form := range ordered {
			if len(form) >= minSecretLength {
				pairs = append(pairs, form, "***")
			}
		}
		return secretIndex{forms, strings.NewReplacer(pairs...)}
	})}
}

// Redact replaces each secret in a message with "***".
func (s *Secrets) Redact(message string) string {
	if s == nil || message == "" {
		return message
	}
	return s.index().replacer.Replace(message)
}

// RedactTail is like Redact, for the end of a longer text. Such a text may begin in the middle of a secret.
func (s *Secrets) RedactTail(tail string) string {
	if s == nil || len(tail) < minSecretLength {
		return tail
	}
	var cut int
	for form := range s.index().forms {
		for length := min(len(form), len(tail)); length > cut && length >= minSecretLength; length-- {
			if strings.HasSuffix(form, tail[:length]) {
				cut = length
			}
		}
	}
	if cut == 0 {
		return s.Redact(tail)
	}
	return "***" + s.Redact(tail[cut:])
}

// AreIn reports whether a text contains a secret. A secret that is too short to be redacted counts only if it is the whole text.
func (s *Secrets) AreIn(text string) bool {
	return s != nil && (s.index().forms.Has(text) || s.Redact(text) != text)
}

// Reveals reports whether showing a text shows a value, by the same rule as AreIn.
func Reveals(text, value string) bool {
	return text == value || len(value) >= minSecretLength && strings.Contains(text, value)
}

// encodingsOf returns the forms that templates commonly give a value. The data of a Secret is in base64, so the forms of the decoded
// value are included.
func encodingsOf(value string) []string {
	forms, plain := representations(value), []string{value}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && len(decoded) >= minSecretLength {
		plain = append(plain, string(decoded))
	}
	for _, text := range plain {
		// Marshal cannot fail for a string.
		quoted, _ := json.Marshal(text)
		forms = append(forms, strings.TrimSpace(text), string(quoted[1:len(quoted)-1]), strings.Trim(strconv.Quote(text), `"`),
			strings.ReplaceAll(text, "'", "''"), url.QueryEscape(text), url.PathEscape(text))
		// A drifted field is reported as a JSON pointer.
		forms = append(forms, strings.ReplaceAll(strings.ReplaceAll(text, "~", "~0"), "/", "~1"))
		forms = append(forms, longEnough(withinBase64(text))...)
		// A template may indent the lines.
		forms = append(forms, longEnough(strings.Split(text, "\n"))...)
	}
	// Helm reads each number as a float, and prints a large one with an exponent.
	if number, err := strconv.ParseInt(value, 10, 64); err == nil {
		forms = append(forms, fmt.Sprint(float64(number)))
	}
	return forms
}

// withinBase64 returns what the base64 encoding of any text that contains the value contains. There are three forms, because
// base64 encodes groups of three bytes, and the value can begin anywhere in a group.
func withinBase64(value string) []string {
	var forms []string
	for skip := range min(3, len(value)) {
		groups := value[skip:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(groups[:len(groups)/3*3])))
	}
	return forms
}

func longEnough(parts []string) []string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); len(part) >= minPartLength {
			kept = append(kept, part)
		}
	}
	return kept
}
