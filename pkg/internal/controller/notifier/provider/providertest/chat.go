package providertest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

const (
	slackMaxBlocks = 50
	slackMaxText   = 3000
	// slackMaxTotal is not documented. Users report that Slack rejects blocks of about this length.
	slackMaxTotal = 13_000
	teamsMaxBytes = 28_000
)

type slackElement struct {
	Type, Text string
	Elements   []slackElement
}

// NewSlack returns a mock of an incoming webhook. It knows section and rich_text blocks.
func NewSlack(t testing.TB) *Server {
	const path = "/services/T000/B000/slack-secret"
	return start(t, path, map[string]handler{"POST " + path: handleSlack})
}

func handleSlack(_ *Server, _ *http.Request, body []byte) (Response, *Delivery) {
	reject := func(code string) (Response, *Delivery) {
		return Response{Status: http.StatusBadRequest, Body: code}, nil
	}
	var message struct {
		Text   string
		Blocks []struct {
			Type     string
			Text     slackElement
			Elements []slackElement
		}
	}
	switch {
	case json.Unmarshal(body, &message) != nil:
		return reject("invalid_payload")
	case message.Text == "" && len(message.Blocks) == 0:
		return reject("no_text")
	case len(message.Blocks) > slackMaxBlocks:
		return reject("invalid_blocks")
	case utf8.RuneCount(body) > slackMaxTotal:
		return reject("msg_blocks_too_long")
	}
	var lines []string
	for _, block := range message.Blocks {
		switch {
		case block.Type == "section" && slices.Contains([]string{"mrkdwn", "plain_text"}, block.Text.Type):
			if block.Text.Text == "" || utf8.RuneCountInString(block.Text.Text) > slackMaxText {
				return reject("invalid_blocks")
			}
			lines = append(lines, block.Text.Text)
		case block.Type == "rich_text":
			for _, paragraph := range block.Elements {
				line, valid := slackParagraph(paragraph)
				if !valid {
					return reject("invalid_blocks")
				}
				lines = append(lines, line)
			}
		default:
			return reject("invalid_blocks")
		}
	}
	if len(lines) == 0 {
		lines = []string{message.Text}
	}
	return Response{Status: http.StatusOK, Header: map[string]string{"Content-Type": "text/html"}, Body: "ok"}, &Delivery{Text: strings.Join(lines, "\n")}
}

func slackParagraph(paragraph slackElement) (string, bool) {
	var line strings.Builder
	for _, run := range paragraph.Elements {
		if run.Type != "text" || run.Text == "" {
			return "", false
		}
		line.WriteString(run.Text)
	}
	return line.String(), paragraph.Type == "rich_text_section" || paragraph.Type == "rich_text_preformatted"
}

// NewTeams returns a mock of a Workflows webhook. A real workflow accepts a card that is not valid, and then fails. The mock
// rejects such a card, so that a test notices.
func NewTeams(t testing.TB) *Server {
	const path = "/workflows/0123/triggers/manual/paths/invoke"
	return start(t, path+"?api-version=2016-06-01&sig=teams-secret", map[string]handler{"POST " + path: handleTeams})
}

func handleTeams(_ *Server, request *http.Request, body []byte) (Response, *Delivery) {
	reject := func(status int, code string) (Response, *Delivery) {
		return Response{Status: status, Body: `{"error":{"code":"` + code + `"}}`}, nil
	}
	var message struct {
		Type        string
		Attachments []struct {
			ContentType string
			Content     struct {
				Type, Version string
				Body          []struct {
					Type, Text string
					Inlines    []struct{ Type, Text string }
				}
			}
		}
	}
	switch {
	case !request.URL.Query().Has("api-version"):
		return reject(http.StatusBadRequest, "MissingApiVersionParameter")
	case request.URL.Query().Get("sig") != "teams-secret":
		return reject(http.StatusUnauthorized, "AuthorizationFailed")
	case len(body) > teamsMaxBytes:
		return reject(http.StatusRequestEntityTooLarge, "RequestEntityTooLarge")
	case json.Unmarshal(body, &message) != nil || message.Type != "message" || len(message.Attachments) != 1:
		return reject(http.StatusBadRequest, "TriggerInputSchemaMismatch")
	}
	card := message.Attachments[0].Content
	valid := message.Attachments[0].ContentType == "application/vnd.microsoft.card.adaptive" && card.Type == "AdaptiveCard" &&
		slices.Contains([]string{"1.2", "1.3", "1.4", "1.5"}, card.Version) && len(card.Body) > 0
	var lines []string
	for _, element := range card.Body {
		line := element.Text
		for _, run := range element.Inlines {
			valid = valid && run.Type == "TextRun" && run.Text != ""
			line += run.Text
		}
		valid = valid && line != "" && (element.Type == "TextBlock" || element.Type == "RichTextBlock")
		lines = append(lines, line)
	}
	if !valid {
		return reject(http.StatusBadRequest, "InvalidBotAdaptiveCard")
	}
	return Response{Status: http.StatusAccepted}, &Delivery{Text: strings.Join(lines, "\n")}
}
