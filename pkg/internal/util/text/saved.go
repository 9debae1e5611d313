package text

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// WithoutBOM drops the byte-order mark that some editors put at the start of a UTF-8 file.
func WithoutBOM[T ~string | ~[]byte](saved T) T {
	if len(saved) >= len(byteOrderMark) && string(saved[:len(byteOrderMark)]) == byteOrderMark {
		return saved[len(byteOrderMark):]
	}
	return saved
}

// Plain is a UTF-8 file as somebody saved it, without a byte-order mark and with line feeds alone.
func Plain(saved string) string {
	return strings.ReplaceAll(WithoutBOM(saved), "\r\n", "\n")
}

// Decode returns a file's text as UTF-8, without a byte-order mark.
func Decode(name string, saved []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil || !utf8.Valid(decoded) {
		return nil, fmt.Errorf("%s is neither UTF-8 nor UTF-16 with a byte-order mark", name)
	}
	return decoded, nil
}

// AsTyped returns a secret that was made from a file without what an editor adds: a byte-order mark, and the last line's end.
func AsTyped[T ~string | ~[]byte](saved T) T {
	return T(strings.TrimRight(string(WithoutBOM(saved)), "\r\n"))
}
