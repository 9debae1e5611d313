package engine

import (
	"bytes"
	"regexp"
	"strings"
)

// Format is the syntax in which SOPS has stored a file.
type Format int

const (
	FormatYAML Format = iota
	FormatJSON
	FormatDotenv
	FormatINI
	// FormatBinary is a file that was encrypted as one value. It is stored as JSON, under the key "data".
	FormatBinary
)

var (
	encryptedValue = []byte("ENC[AES256_GCM,")
	dotenvMetadata = regexp.MustCompile(`(?m)^sops_(mac|lastmodified)=`)
	iniMetadata    = regexp.MustCompile(`(?m)^\[sops\]$`)
	// damagedMetadata finds the metadata in a file that cannot be parsed, for example because of a merge conflict.
	damagedMetadata = regexp.MustCompile(`(?m)^sops:$|^\s*"sops": \{$`)
	jsonName        = regexp.MustCompile(`\.json\b`)
)

// encryptedFormat reports whether SOPS has encrypted a file, and in which format. It goes by the text, because SOPS has flags that
// override the extension. It does not report a file whose encrypted objects are all meant for an operator.
func encryptedFormat(name string, text []byte) (format Format, isEncrypted bool) {
	if !bytes.Contains(text, encryptedValue) {
		return 0, false
	}
	switch {
	case dotenvMetadata.Match(text):
		return FormatDotenv, true
	case iniMetadata.Match(text):
		return FormatINI, true
	case looksLikeJSON(text):
		format = FormatJSON
	}
	for doc := range splitDocuments(text) {
		values, err := doc.decode()
		if err != nil && damagedMetadata.Match(doc.text) && !isJsonnetCode(name) {
			return format, true
		}
		for _, value := range values {
			fields, _ := value.(map[string]any)
			if !needsDecryption(fields) {
				continue
			}
			if _, hasData := fields["data"].(string); hasData && len(fields) == 2 && format == FormatJSON && !jsonName.MatchString(name) {
				return FormatBinary, true
			}
			return format, true
		}
	}
	return 0, false
}

// needsDecryption reports whether a document has the metadata of SOPS, and is not a custom resource such as a SopsSecret. An operator
// in the cluster decrypts those, with keys of its own.
func needsDecryption(fields map[string]any) bool {
	metadata, _ := fields["sops"].(map[string]any)
	if metadata["mac"] == nil && metadata["lastmodified"] == nil {
		return false
	}
	kind, _ := fields["kind"].(string)
	// The ciphertext of an encrypted kind can contain any letters.
	return bytes.HasPrefix([]byte(kind), encryptedValue) || !strings.Contains(strings.ToLower(kind), "sops")
}
