package provider

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// These limits, in bytes, apply before the limits of each receiver.
const (
	maxLine     = 500
	maxCommand  = 1000
	maxCause    = 4000
	maxLogLines = 50
	maxText     = 16 << 10
)

// terminalSequence matches the colors, cursor movements and titles that programs write to their logs.
var terminalSequence = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)`)

// plain removes what could hide text or change its order on a screen. Line breaks become \n.
func plain(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029':
			return '\n'
		case r == '\u200c' || r == '\u200d':
			// The joiners are needed to spell Persian, Indic scripts and emoji.
			return r
		case unicode.In(r, unicode.Cc, unicode.Cf):
			return -1
		}
		return r
	}, terminalSequence.ReplaceAllString(text.Normalize(s), ""))
}

func oneLine(s string) string {
	return strings.Join(strings.Fields(plain(s)), " ")
}

// clean returns a copy of a Message whose free text is plain and of limited length.
func clean(m notification.Message) notification.Message {
	line := func(s string) string { return text.TruncateTo(oneLine(s), maxLine) }
	m.Summary, m.Hook, m.Cluster = line(m.Summary), line(m.Hook), line(m.Cluster)
	m.Command = text.TruncateTo(oneLine(m.Command), maxCommand)
	m.Cause = text.TruncateTo(strings.TrimSpace(plain(m.Cause)), maxCause)
	m.Sources = slices.Clone(m.Sources)
	for i := range m.Sources {
		source := &m.Sources[i]
		source.URL, source.Revision, source.Subject, source.Author = line(source.URL), line(source.Revision), line(source.Subject), line(source.Author)
	}
	m.Logs = slices.Clone(m.Logs[max(0, len(m.Logs)-maxLogLines):])
	for i, logged := range m.Logs {
		m.Logs[i] = text.TruncateTo(strings.ReplaceAll(strings.TrimRight(plain(logged), "\n"), "\n", " "), maxLine)
	}
	return m
}

// render implements Provider.Render for a receiver whose markup is disabled by escape.
func render(template string, m notification.Message, escape func(string) string) (Text, error) {
	expanded, err := notification.ExpandTemplate(template, clean(m), func(value string) string { return escape(plain(value)) })
	if err != nil {
		return "", err
	}
	if expanded = strings.TrimSpace(plain(expanded)); expanded == "" {
		return "", errors.New("the template has produced no text")
	}
	return Text(text.TruncateTo(expanded, maxText)), nil
}

// noMarkup is the escape function of a receiver that does not interpret text.
func noMarkup(s string) string { return s }
