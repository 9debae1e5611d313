package engine

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

var (
	// ciphertextValue matches an encrypted value, and captures its type.
	ciphertextValue = regexp.MustCompile(`ENC\[AES256_GCM,data:[^\]]*,type:(\w+)\]`)
	// metadataOrComment matches the lines of an env or INI file that are not part of its values.
	metadataOrComment = regexp.MustCompile(`(?m)^(sops_|[#;] ?ENC\[).*\n?`)

	errEncryptedKind = errors.New("this render has no keys, and cannot use a placeholder for the apiVersion or the kind of an object; " +
		"encrypt only the data, with: sops encrypt --encrypted-regex '^(data|stringData)$'")
)

// withPlaceholders returns a SOPS file without its metadata, and with a placeholder of the same type for each encrypted value.
func withPlaceholders(format Format, ciphertext []byte) ([]byte, error) {
	switch format {
	case FormatBinary:
		return placeholderText(ciphertextValue.Find(ciphertext)), nil
	case FormatINI:
		// SOPS writes its section last.
		return placeholdersInLines(ciphertext[:iniMetadata.FindIndex(ciphertext)[0]]), nil
	case FormatDotenv:
		return placeholdersInLines(ciphertext), nil
	case FormatYAML, FormatJSON:
	}
	marshal := yaml.Marshal
	if format == FormatJSON {
		marshal = json.Marshal
	}
	var documents [][]byte
	for doc := range splitDocuments(ciphertext) {
		values, err := doc.decode()
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			fields, _ := value.(map[string]any)
			kind, hasKind := fields["kind"].(string)
			if version, hasVersion := fields["apiVersion"].(string); hasKind && hasVersion && ciphertextValue.MatchString(kind+version) {
				return nil, errEncryptedKind
			}
			delete(fields, "sops")
			encoded, err := marshal(replaceCiphertext(value))
			if err != nil {
				return nil, err
			}
			documents = append(documents, encoded)
		}
	}
	return bytes.Join(documents, []byte("\n---\n")), nil
}

func placeholdersInLines(text []byte) []byte {
	return ciphertextValue.ReplaceAllFunc(metadataOrComment.ReplaceAll(text, nil), placeholderText)
}

func replaceCiphertext(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = replaceCiphertext(item)
		}
	case []any:
		// SOPS stores a comment in a list as an item.
		value = slices.DeleteFunc(value, func(item any) bool { return encryptedType(item) == "comment" })
		for i, item := range value {
			value[i] = replaceCiphertext(item)
		}
		return value
	case string:
		switch encryptedType(value) {
		case "":
		case "int", "float":
			return 1
		case "bool":
			return false
		default:
			return string(placeholderText([]byte(value)))
		}
	}
	return value
}

// encryptedType returns "" for a value that is not encrypted.
func encryptedType(value any) string {
	text, _ := value.(string)
	if match := ciphertextValue.FindStringSubmatch(text); match != nil && strings.HasPrefix(text, match[0]) {
		return match[1]
	}
	return ""
}

// placeholderText is valid both as base64 and as a name. It depends on the ciphertext, so that a diff shows a changed value.
func placeholderText(ciphertext []byte) []byte {
	digest := sha256.Sum256(ciphertext)
	return fmt.Appendf(nil, "placeholder0%x", digest[:4])
}
