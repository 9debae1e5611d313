// Package naming derives digests, object names and label values. What it returns is stored and identifies runs,
// so it must never change: a different name would run a hook again.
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

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Digest returns "sha256:" and the digest of the value's JSON.
func Digest(value any) string {
	sum := sum(value)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Hash returns a short digest of the parts, fit for a name.
func Hash(parts ...any) string {
	sum := sum(parts)
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:]))[:hashLength]
}

func sum(value any) [sha256.Size]byte {
	data, err := json.Marshal(value)
	if err != nil {
		// Only a channel, a function or a cycle has no JSON, and no input can produce those.
		panic(fmt.Sprintf("digesting a %T: %v", value, err))
	}
	return sha256.Sum256(data)
}

// Name joins as much of the text as fits, cleaned, and the suffix into a DNS label.
func Name(text, suffix string) string {
	clean := strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	room := validation.DNS1123LabelMaxLength - len(suffix) - 1
	clean = strings.TrimRight(clean[:min(len(clean), room)], "-")
	if clean == "" {
		return suffix
	}
	return clean + "-" + suffix
}

// LabelValue returns the text if a label can hold it, and else a cleaned form with a hash.
func LabelValue(text string) string {
	if len(validation.IsValidLabelValue(text)) == 0 {
		return text
	}
	return Name(text, Hash(text))
}
