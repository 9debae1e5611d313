package text

import "strings"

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
