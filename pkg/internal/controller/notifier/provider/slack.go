package provider

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"unicode"
)

// maxSlackPayload keeps the blocks below the total length that Slack rejects with msg_blocks_too_long. Slack does not document it.
const maxSlackPayload = 12_000

// SlackConfig selects a Slack channel.
type SlackConfig struct {
	// URL is an incoming webhook.
	URL string
}

var slackErrors = []knownError{
	{body: "channel_is_archived", kind: Misconfigured, advice: "the channel is archived; create a webhook for another channel"},
	{body: "channel_not_found", kind: Misconfigured, advice: "the channel does not exist; create a webhook for another channel"},
	{body: "user_not_found", kind: Misconfigured, advice: "the webhook's user does not exist; create a new webhook"},
	{body: "action_prohibited", kind: Misconfigured, advice: "an administrator of the workspace has restricted this webhook"},
	{body: "posting_to_general_channel_denied", kind: Misconfigured, advice: "the webhook's creator may not post to this channel"},
	{body: "team_disabled", kind: Misconfigured, advice: "the workspace is no longer active"},
	{status: http.StatusForbidden, kind: Misconfigured, advice: "the webhook is not valid; put a new webhook's URL in the Secret"},
	{status: http.StatusNotFound, kind: Misconfigured, advice: "the webhook is disabled or does not exist; put a new webhook's URL in the Secret"},
}

// NewSlack returns a Provider for an incoming webhook of Slack. It is also a Digester.
func NewSlack(config SlackConfig, client *http.Client) (Provider, error) {
	target, err := parseURL("the Slack webhook", config.URL)
	if err != nil {
		return nil, err
	}
	slack := newReceiver("Slack", client, slackErrors)
	deliver := func(ctx context.Context, payload []byte) *Error {
		got, failure := slack.postToAPI(ctx, target.String(), nil, payload)
		// Slack's Web API, unlike a webhook, reports its errors with the status 200.
		var result struct{ OK *bool }
		if failure == nil && json.Unmarshal([]byte(got.body), &result) == nil && result.OK != nil && !*result.OK {
			return &Error{Kind: Misconfigured, Message: "Slack did not accept the message; check that the URL is an incoming webhook"}
		}
		return failure
	}
	return chat{escape: escapeSlack, format: formatSlack, maxPayload: maxSlackPayload, deliver: deliver}, nil
}

type slackMessage struct {
	// Text appears in push notifications.
	Text        string       `json:"text"`
	Markdown    bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type     string         `json:"type"`
	Text     *slackElement  `json:"text,omitempty"`
	Elements []slackElement `json:"elements,omitempty"`
}

type slackElement struct {
	Type  string      `json:"type"`
	Text  string      `json:"text,omitempty"`
	Style *slackStyle `json:"style,omitempty"`
	// Verbatim stops Slack from converting URLs, @names and #channels.
	Verbatim bool           `json:"verbatim,omitempty"`
	Elements []slackElement `json:"elements,omitempty"`
}

type slackStyle struct {
	Bold bool `json:"bold"`
}

// formatSlack uses rich text, whose text elements are never parsed, so that they need no escaping.
func formatSlack(c card) []byte {
	message := slackMessage{Text: escapeSlack(c.title)}
	var rich []slackElement
	paragraph := func(kind string, runs ...slackElement) { rich = append(rich, slackElement{Type: kind, Elements: runs}) }
	bold := func(text string) slackElement {
		return slackElement{Type: "text", Text: text, Style: &slackStyle{Bold: true}}
	}
	for _, p := range c.parts {
		content := slackElement{Type: "text", Text: p.text}
		switch {
		case p.text == "":
		case p.style == markup:
			message.Blocks = append(message.Blocks, slackBlock{Type: "section", Text: &slackElement{Type: "mrkdwn", Text: p.text, Verbatim: true}})
		case p.style == heading:
			paragraph("rich_text_section", bold(p.text))
		case p.style == code || p.style == logs:
			paragraph("rich_text_section", bold(p.label+":"))
			paragraph("rich_text_preformatted", content)
		case p.label == "":
			paragraph("rich_text_section", content)
		default:
			paragraph("rich_text_section", bold(p.label+": "), content)
		}
	}
	if len(rich) > 0 {
		message.Blocks = append(message.Blocks, slackBlock{Type: "rich_text", Elements: rich})
	}
	return encode(message)
}

// slackEscapes has entities for the three characters that mrkdwn can escape. The others are replaced with characters that look alike.
var slackEscapes = map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '`': "ˋ", '*': "∗", '~': "∼", '_': "ˍ", '|': "∣"}

// escapeSlack makes a value safe anywhere in mrkdwn, including inside a code block or a link.
func escapeSlack(value string) string {
	runes := []rune(value)
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && runes[i] <= unicode.MaxASCII && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var out strings.Builder
	for i, r := range runes {
		escaped, special := slackEscapes[r]
		switch {
		case r == '>' && (i == 0 || runes[i-1] == '\n'):
			// Even as an entity, this character begins a quotation.
			out.WriteRune('˃')
		case !special, r == '_' && inWord(i-1) && inWord(i+1):
			// An underscore inside a word is not markup, and a name such as DB_HOST should survive being copied.
			out.WriteRune(r)
		default:
			out.WriteString(escaped)
		}
	}
	return out.String()
}
