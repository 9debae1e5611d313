// Package text keeps the messages in a status short, and tidies text as people save it.
package text

import (
	"fmt"
	"strings"
)

const (
	// MaxMessage is the longest message, in bytes, of a status or an Event.
	MaxMessage = 1000
	maxListed  = 5
)

// Clip cuts a message to the length that a status or an Event may hold.
func Clip(message string) string {
	return ClipTo(message, MaxMessage)
}

// ClipTo cuts a message to at most so many bytes.
func ClipTo(message string, length int) string {
	const ellipsis = "..."
	if len(message) > length {
		message = message[:length-len(ellipsis)] + ellipsis
	}
	return strings.ToValidUTF8(message, "")
}

// List joins the first few items, and counts the rest.
func List(items []string) string {
	if len(items) <= maxListed {
		return strings.Join(items, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(items[:maxListed], "; "), len(items)-maxListed)
}

// Explain adds a detail, if there is one, to a statement.
func Explain(statement, detail string) string {
	if detail == "" {
		return statement
	}
	return statement + ": " + detail
}
