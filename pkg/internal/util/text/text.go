// Package text shortens, formats and redacts messages, and normalizes the encoding and line endings of text from files.
package text

import (
	"fmt"
	"strings"
)

const (
	// MaxMessage is the maximum length, in bytes, of a message in a status or an Event.
	MaxMessage = 1000
	maxListed  = 5
)

// Truncate shortens a message to MaxMessage bytes, so that it fits in a status or an Event.
func Truncate(message string) string {
	return TruncateTo(message, MaxMessage)
}

// TruncateTo shortens a message to at most length bytes. A shortened message ends in "...". Invalid UTF-8 is removed.
func TruncateTo(message string, length int) string {
	const ellipsis = "..."
	if len(message) > length {
		message = message[:length-len(ellipsis)] + ellipsis
	}
	return strings.ToValidUTF8(message, "")
}

// List joins the first few items with semicolons, and appends the number of remaining items.
func List(items []string) string {
	if len(items) <= maxListed {
		return strings.Join(items, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(items[:maxListed], "; "), len(items)-maxListed)
}

// WithDetail returns "statement: detail", or only the statement if the detail is empty.
func WithDetail(statement, detail string) string {
	if detail == "" {
		return statement
	}
	return statement + ": " + detail
}

// Count returns a number with its noun, as in "2 objects".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
