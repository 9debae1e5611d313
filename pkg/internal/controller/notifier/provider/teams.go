package provider

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxTeamsPayload leaves room below the limit of 28 KB for what a workflow adds. A workflow accepts a request before it posts the
// card, so convoy would not learn that a card was too large.
const maxTeamsPayload = 20_000

// TeamsConfig selects a channel or a chat in Microsoft Teams.
type TeamsConfig struct {
	// URL is the webhook of a workflow.
	URL string
}

var teamsErrors = []knownError{
	{body: "WorkflowTriggerIsNotEnabled", kind: Misconfigured, advice: "the workflow is turned off; turn it on in Workflows"},
	{body: "ApiVersion", kind: Misconfigured, advice: "the URL is incomplete; copy the whole URL from the workflow"},
	{status: http.StatusUnauthorized, kind: Misconfigured, advice: "copy the whole URL from the workflow, and let anyone trigger the workflow"},
	{status: http.StatusNotFound, kind: Misconfigured, advice: "the workflow does not exist; put a new workflow's URL in the Secret"},
}

// connectorError matches how the older Microsoft 365 connectors report a failure in a response with the status 200.
var connectorError = regexp.MustCompile(`returned HTTP error ([45]\d\d)`)

// NewTeams returns a Provider for a Workflows webhook of Microsoft Teams. It is also a Digester.
func NewTeams(config TeamsConfig, client *http.Client) (Provider, error) {
	target, err := parseURL("the Teams webhook", config.URL)
	if err != nil {
		return nil, err
	}
	teams := newReceiver("Teams", client, teamsErrors)
	deliver := func(ctx context.Context, payload []byte) *Error {
		got, failure := teams.postToAPI(ctx, target.String(), nil, payload)
		if match := connectorError.FindStringSubmatch(got.body); failure == nil && match != nil {
			got.status, _ = strconv.Atoi(match[1])
			return teams.classify(got, time.Now())
		}
		return failure
	}
	return chat{escape: escapeTeams, format: formatTeams, maxPayload: maxTeamsPayload, deliver: deliver}, nil
}

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string       `json:"contentType"`
	Content     adaptiveCard `json:"content"`
}

type adaptiveCard struct {
	Type    string        `json:"type"`
	Version string        `json:"version"`
	Body    []cardElement `json:"body"`
	Teams   cardLayout    `json:"msteams"`
}

type cardLayout struct {
	Width string `json:"width"`
}

type cardElement struct {
	Type     string        `json:"type"`
	Text     string        `json:"text,omitempty"`
	Wrap     bool          `json:"wrap,omitempty"`
	Weight   string        `json:"weight,omitempty"`
	Size     string        `json:"size,omitempty"`
	FontType string        `json:"fontType,omitempty"`
	Spacing  string        `json:"spacing,omitempty"`
	Inlines  []cardElement `json:"inlines,omitempty"`
}

// formatTeams uses TextRuns, which unlike TextBlocks and facts are not Markdown.
func formatTeams(c card) []byte {
	var body []cardElement
	paragraph := func(spacing string, runs ...cardElement) {
		body = append(body, cardElement{Type: "RichTextBlock", Spacing: spacing, Inlines: runs})
	}
	for _, p := range c.parts {
		label := cardElement{Type: "TextRun", Text: p.label + ": ", Weight: "Bolder"}
		// Clients differ in whether they show a line break inside a TextRun, so each line is a paragraph.
		lines := strings.FieldsFunc(p.text, func(r rune) bool { return r == '\n' })
		switch p.style {
		case markup:
			body = append(body, cardElement{Type: "TextBlock", Text: p.text, Wrap: true})
		case heading:
			paragraph("Medium", cardElement{Type: "TextRun", Text: withoutFunctions(p.text), Weight: "Bolder", Size: "Medium"})
		case code, logs:
			paragraph("Small", label)
			for _, line := range lines {
				paragraph("None", cardElement{Type: "TextRun", Text: withoutFunctions(line), FontType: "Monospace"})
			}
		case prose:
			for i, line := range lines {
				run := cardElement{Type: "TextRun", Text: withoutFunctions(line)}
				if i == 0 && p.label != "" {
					paragraph("Small", label, run)
				} else {
					paragraph("None", run)
				}
			}
		}
	}
	return encode(teamsMessage{Type: "message", Attachments: []teamsAttachment{{
		ContentType: "application/vnd.microsoft.card.adaptive",
		Content:     adaptiveCard{Type: "AdaptiveCard", Version: "1.4", Body: body, Teams: cardLayout{Width: "Full"}},
	}}})
}

// withoutFunctions disables the two functions that an Adaptive Card evaluates even in a TextRun.
var withoutFunctions = strings.NewReplacer("{{DATE(", "{{ DATE(", "{{TIME(", "{{ TIME(").Replace

var punctuation = regexp.MustCompile(`[[:punct:]]`)

// escapeTeams makes a value safe anywhere in Markdown. A backtick is replaced, because a backslash has no effect inside code.
func escapeTeams(value string) string {
	return punctuation.ReplaceAllString(strings.ReplaceAll(value, "`", "ˋ"), `\$0`)
}
