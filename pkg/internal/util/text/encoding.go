package text

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// WithoutBOM removes the byte-order mark that some editors put at the start of a UTF-8 file.
func WithoutBOM[T ~string | ~[]byte](content T) T {
	if len(content) >= len(byteOrderMark) && string(content[:len(byteOrderMark)]) == byteOrderMark {
		return content[len(byteOrderMark):]
	}
	return content
}

// Normalize removes the byte-order mark from the content of a UTF-8 file, and converts CRLF line endings to LF.
func Normalize(content string) string {
	return strings.ReplaceAll(WithoutBOM(content), "\r\n", "\n")
}

// Decode converts the content of a file to UTF-8 without a byte-order mark. The file must be UTF-8, or UTF-16 with a byte-order
// mark. The name is used only in the error.
func Decode(name string, content []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || !utf8.Valid(decoded) {
		return nil, fmt.Errorf("%s is neither UTF-8 nor UTF-16 with a byte-order mark; save the file as UTF-8", name)
	}
	return decoded, nil
}

// TrimSecret removes what an editor may have added to a secret that was created from a file: a byte-order mark and trailing line
// breaks.
func TrimSecret[T ~string | ~[]byte](content T) T {
	return T(strings.TrimRight(string(WithoutBOM(content)), "\r\n"))
}
