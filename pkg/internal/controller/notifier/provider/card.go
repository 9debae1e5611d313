package provider

import (
	"context"
	"slices"
	"strings"

	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	maxSources   = 5
	maxPartLines = 20
	// A part is shortened to maxPart bytes, and further until the payload fits, but not below minPart.
	maxPart = 3000
	minPart = 40
)

// card is a chat message before it is converted to the format of a service.
type card struct {
	title string
	parts []part
}

type part struct {
	label, text string
	style       style
}

type style int

const (
	prose style = iota
	heading
	// code is shown in a fixed-width font. So is logs, whose end matters more than its beginning.
	code
	logs
	// markup is the result of a template. It is the only text that a service may interpret.
	markup
)

var icons = map[notification.Outcome]string{notification.Failure: "❌ ", notification.Success: "✅ ", notification.Pending: "⏳ "}

// chat is what Slack and Teams have in common.
type chat struct {
	escape func(string) string
	// format converts a card to a payload, which should be at most maxPayload bytes long.
	format     func(card) []byte
	maxPayload int
	deliver    func(ctx context.Context, payload []byte) *Error
}

func (c chat) Render(template string, message notification.Message) (Text, error) {
	return render(template, message, c.escape)
}

func (c chat) Send(ctx context.Context, message notification.Message, custom Text) error {
	return asError(c.deliver(ctx, c.fit(messageCard(clean(message), custom))))
}

func (c chat) SendDigest(ctx context.Context, messages []notification.Message) error {
	if len(messages) == 0 {
		return nil
	}
	return asError(c.deliver(ctx, c.fit(digestCard(messages))))
}

// fit shortens the longest parts of a card until its payload is small enough. The size is measured, because JSON's escapes and the
// markup around each line depend on the text.
func (c chat) fit(whole card) []byte {
	for limit := maxPart; ; limit = limit * 3 / 4 {
		short := card{title: whole.title}
		for _, p := range whole.parts {
			short.parts = append(short.parts, p.shorten(limit))
		}
		if payload := c.format(short); len(payload) <= c.maxPayload || limit <= minPart {
			return payload
		}
	}
}

func (p part) shorten(limit int) part {
	lines := strings.Split(p.text, "\n")
	switch {
	case p.style == logs:
		lines = lines[max(0, len(lines)-maxPartLines):]
		for len(lines) > 1 && len(strings.Join(lines, "\n")) > limit {
			lines = lines[1:]
		}
	case p.style != markup && len(lines) > maxPartLines:
		lines = append(lines[:maxPartLines], "...")
	}
	p.text = text.TruncateTo(strings.Join(lines, "\n"), limit)
	return p
}

// add appends a part, unless it is blank. Both services reject empty text.
func (c *card) add(style style, label, content string) {
	if strings.TrimSpace(content) != "" {
		c.parts = append(c.parts, part{label: label, text: content, style: style})
	}
}

func messageCard(m notification.Message, custom Text) card {
	kind, _ := m.About()
	c := card{title: icons[m.Outcome] + text.WithDetail(kind+" "+objectName(m), m.Summary)}
	if custom != "" {
		c.add(markup, "", string(custom))
		return c
	}
	c.add(heading, "", c.title)
	c.add(prose, "Cause", m.Cause)
	c.add(prose, "Cluster", m.Cluster)
	sources := slices.DeleteFunc(slices.Clone(m.Sources), func(s notification.Source) bool { return s.Revision == "" })
	for _, source := range sources[:min(len(sources), maxSources)] {
		c.add(prose, "Source", describeSource(source))
	}
	if more := len(sources) - maxSources; more > 0 {
		c.add(prose, "", "and "+text.Count(more, "more source"))
	}
	c.add(logs, "Last log lines", strings.Join(m.Logs, "\n"))
	c.add(code, "Next", m.Command)
	return c
}

func objectName(m notification.Message) string {
	_, object := m.About()
	return object.Namespace + "/" + object.Name
}

func describeSource(source notification.Source) string {
	description := source.Name + ", " + text.DescribeRevision(source.Revision)
	if source.Author != "" {
		description += " by " + source.Author
	}
	return text.WithDetail(description, source.Subject)
}
