package engine

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

const redacted = "***"

var (
	// word matches a run of letters and digits. It also matches an escape sequence such as \n as a separate word, so that the
	// sequence is not treated as the start of the next word.
	word = regexp.MustCompile(`\\(?:[nrt]|u[0-9a-f]{4}|x[0-9a-f]{2})|[\pL\pN]+`)
	// excerpt matches the start of a value as YAML parsers quote it, and a byte slice as Go prints it.
	excerpt = regexp.MustCompile("!!\\w+ `[^`]*`|\\[\\d+(?: \\d+)+\\]")
	// redactedRun matches several redacted words with only punctuation between them. That punctuation is part of the secret too.
	redactedRun = regexp.MustCompile(`\*\*\*(?:[^\pL\pN]*\*\*\*)+`)
)

// redactor removes secrets from the errors of Helm, Kustomize and Jsonnet. These errors can quote their input in
// escaped, reformatted or partial form, so searching for complete values is not enough. Instead, the redactor hides
// every word that occurs in a secret.
type redactor struct {
	secrets []string
}

// addText adds a secret, its base64 encoding and, if the secret is valid base64, its decoded form.
func (r *redactor) addText(text string) {
	r.secrets = append(r.secrets, text, base64.StdEncoding.EncodeToString([]byte(text)))
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		r.secrets = append(r.secrets, string(decoded))
	}
}

// addValue adds the strings and numbers in decoded YAML or JSON, but not the keys.
func (r *redactor) addValue(value any) {
	switch value := value.(type) {
	case nil, bool:
	case map[string]any:
		for _, item := range value {
			r.addValue(item)
		}
	case []any:
		for _, item := range value {
			r.addValue(item)
		}
	default:
		r.addText(fmt.Sprint(value))
	}
}

// addObjects adds the data of every Secret at any depth in a value. An object without a kind is treated as a Secret too.
func (r *redactor) addObjects(value any) {
	switch value := value.(type) {
	case map[string]any:
		if kind, _ := value["kind"].(string); kind == "" || strings.EqualFold(kind, "Secret") {
			r.addValue(value["data"])
			r.addValue(value["stringData"])
		}
		for _, item := range value {
			r.addObjects(item)
		}
	case []any:
		for _, item := range value {
			r.addObjects(item)
		}
	}
}

// redact returns the message as a single-line error, with the secrets hidden. Words that occur in the public texts
// are never hidden.
func (r *redactor) redact(message string, public ...string) error {
	if len(r.secrets) > 0 {
		hidden := wordsOf(r.secrets).Difference(wordsOf(public))
		message = word.ReplaceAllStringFunc(excerpt.ReplaceAllString(message, redacted), func(found string) string {
			if hidden.Has(found) {
				return redacted
			}
			return found
		})
		message = redactedRun.ReplaceAllString(message, redacted)
	}
	return errors.New(strings.Join(strings.Fields(message), " "))
}

func wordsOf(texts []string) sets.Set[string] {
	words := sets.New[string]()
	for _, text := range texts {
		// Quoting doubles a backslash, and the quoted text then splits into different words. Add the words of both forms.
		words.Insert(word.FindAllString(text+" "+strings.ReplaceAll(text, `\`, " "), -1)...)
	}
	return words
}
