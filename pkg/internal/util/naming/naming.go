// Package naming computes digests, object names and label values. The results are stored, and they identify the runs of hooks,
// so the result for a given input must never change. If a name changed, a hook would run again.
package naming

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const hashLength = 10

var invalidNameChars = regexp.MustCompile(`[^a-z0-9]+`)

// Digest returns "sha256:" and the digest of the value's JSON.
func Digest(value any) string {
	sum := sum(value)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Hash returns a short digest of the parts that can be used in an object name.
func Hash(parts ...any) string {
	sum := sum(parts)
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:]))[:hashLength]
}

func sum(value any) [sha256.Size]byte {
	data, err := json.Marshal(value)
	if err != nil {
		// Marshalling fails only for values such as channels, functions and cycles, which user input cannot produce.
		panic(fmt.Sprintf("digesting a %T: %v", value, err))
	}
	return sha256.Sum256(data)
}

// Name returns a DNS label of the form text-suffix. The text is converted to lower case, each sequence of invalid characters in
// it becomes a hyphen, and it is truncated so that the suffix fits.
func Name(text, suffix string) string {
	clean := strings.Trim(invalidNameChars.ReplaceAllString(strings.ToLower(text), "-"), "-")
	maxLength := validation.DNS1123LabelMaxLength - len(suffix) - 1
	clean = strings.TrimRight(clean[:min(len(clean), maxLength)], "-")
	if clean == "" {
		return suffix
	}
	return clean + "-" + suffix
}

// LabelValue returns the text unchanged if it is a valid label value. Otherwise it returns a valid form of the text, followed
// by a hash of the original.
func LabelValue(text string) string {
	if len(validation.IsValidLabelValue(text)) == 0 {
		return text
	}
	return Name(text, Hash(text))
}
