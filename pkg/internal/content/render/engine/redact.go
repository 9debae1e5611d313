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
	// word also matches an escape of white space or of a character, so that it is not taken for the start of the next word.
	word = regexp.MustCompile(`\\(?:[nrt]|u[0-9a-f]{4}|x[0-9a-f]{2})|[\pL\pN]+`)
	// excerpt matches how YAML parsers quote the start of a value, and how Go prints bytes.
	excerpt = regexp.MustCompile("!!\\w+ `[^`]*`|\\[\\d+(?: \\d+)+\\]")
	// redactedRun matches redactions with only punctuation between them, which is part of the secret.
	redactedRun = regexp.MustCompile(`\*\*\*(?:[^\pL\pN]*\*\*\*)+`)
)

// redactor takes secrets out of the errors of engines, which quote their input escaped, reformatted or in part.
// It therefore goes by words, and hides each that occurs in a secret.
type redactor struct {
	secrets []string
}

// addText adds a secret as it is, and as the data of a Secret would hold it.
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

// addObjects adds the data of each Secret at any depth of a value. An object that lacks a kind may be one too.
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

// clean returns a message as an error of one line, without the secrets. The words of what is public are spared.
func (r *redactor) clean(message string, public ...string) error {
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
		// Quoting doubles a backslash, after which the same text falls into other words.
		words.Insert(word.FindAllString(text+" "+strings.ReplaceAll(text, `\`, " "), -1)...)
	}
	return words
}
