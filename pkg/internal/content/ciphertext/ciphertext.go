// Package ciphertext finds the values that SOPS has encrypted, without decrypting them. Unlike the render engine, it can be built
// for Windows.
package ciphertext

import (
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// placeholder begins each placeholder. It has no punctuation, so Kustomize's replacements cannot split it at a delimiter.
const placeholder = "convoy0encrypted0value0"

var encryptedValue = regexp.MustCompile(`ENC\[AES256_GCM,[^\]\n]*\]?`)

// WithPlaceholders replaces each encrypted value in a file with a placeholder.
func WithPlaceholders(text []byte) []byte {
	// The hash keeps objects with encrypted names apart.
	return encryptedValue.ReplaceAllFunc(text, func(value []byte) []byte {
		return fmt.Appendf(nil, "%s%08x", placeholder, crc32.ChecksumIEEE(value))
	})
}

// IsIn reports whether a text contains an encrypted value or a placeholder.
func IsIn(text string) bool {
	// A secretGenerator encodes its values.
	decoded, _ := base64.StdEncoding.DecodeString(text)
	text += string(decoded)
	return strings.Contains(text, placeholder) || encryptedValue.MatchString(text)
}

// FindFields returns the paths of the fields whose key or text matches. path is the path of the value itself. It skips an object
// such as a SopsSecret, whose ciphertext is meant to be deployed, because an operator decrypts it.
func FindFields(path string, value any, matches func(string) bool) (paths []string) {
	switch value := value.(type) {
	case string:
		if matches(value) {
			return []string{path}
		}
	case []any:
		for i, item := range value {
			paths = append(paths, FindFields(fmt.Sprintf("%s[%d]", path, i), item, matches)...)
		}
	case map[string]any:
		if kind, _ := value["kind"].(string); value["sops"] != nil && strings.Contains(strings.ToLower(kind), "sops") && !IsIn(kind) {
			return nil
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			field := strings.TrimPrefix(path+"."+key, ".")
			paths = slices.Concat(paths, FindFields(field, key, matches), FindFields(field, value[key], matches))
		}
	}
	return paths
}
