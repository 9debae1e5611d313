package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

const hash = "4f2a9c1d0e8b7a6f5e4d3c2b1a0f9e8d7c6b5a49"

func sample() notification.Message {
	return notification.Message{
		ID: "7c1e2f0a", Event: "HookFailed", Outcome: notification.Failure, Time: time.Date(2026, 3, 4, 10, 15, 0, 0, time.UTC),
		Release: notification.Object{Namespace: "shop", Name: "web", UID: "0b6f3c52"},
		Cluster: "production", Sync: 4, Hook: "migrate", Summary: "hook migrate has failed", Cause: "container migrate exited with code 1",
		Command: "kubectl convoy release status web -n shop", Logs: []string{`ERROR: column "total" already exists`},
		Sources: []notification.Source{{
			Kind: "GitRepository", Name: "shop", URL: "https://git.example.com/acme/shop.git", Revision: hash, Subject: "Add order totals", Author: "dev",
		}},
	}
}

func connectSlack(t *testing.T) (Provider, *providertest.Server) {
	server := providertest.NewSlack(t)
	p, err := NewSlack(SlackConfig{URL: "\ufeff" + server.URL + "\r\n"}, &http.Client{})
	require.NoError(t, err)
	return p, server
}

func connectTeams(t *testing.T) (Provider, *providertest.Server) {
	server := providertest.NewTeams(t)
	p, err := NewTeams(TeamsConfig{URL: server.URL}, &http.Client{})
	require.NoError(t, err)
	return p, server
}

type connectFunc func(*testing.T) (Provider, *providertest.Server)

func forEachChat(t *testing.T, test func(*testing.T, Provider, *providertest.Server)) {
	for name, connect := range map[string]connectFunc{"slack": connectSlack, "teams": connectTeams} {
		t.Run(name, func(t *testing.T) {
			p, server := connect(t)
			test(t, p, server)
		})
	}
}

// send renders the template, if there is one, and returns what the server has received.
func send(t *testing.T, p Provider, server *providertest.Server, m notification.Message, template string) providertest.Delivery {
	t.Helper()
	var custom Text
	if template != "" {
		var err error
		custom, err = p.Render(template, m)
		require.NoError(t, err)
	}
	before := len(server.Received())
	require.NoError(t, p.Send(t.Context(), m, custom))
	require.Len(t, server.Received(), before+1)
	return server.Received()[before]
}

func TestTheDefaultChatMessage(t *testing.T) {
	forEachChat(t, func(t *testing.T, p Provider, server *providertest.Server) {
		assert.Equal(t, `❌ Release shop/web: hook migrate has failed
Cause: container migrate exited with code 1
Cluster: production
Source: shop, commit 4f2a9c1 by dev: Add order totals
Last log lines:
ERROR: column "total" already exists
Next:
kubectl convoy release status web -n shop`, strings.ReplaceAll(send(t, p, server, sample(), "").Text, ": \n", ":\n"))

		sparse := notification.Message{Release: sample().Release, Outcome: notification.Success, Summary: "deleted", Logs: []string{"", "\x00"}}
		assert.Equal(t, "✅ Release shop/web: deleted", send(t, p, server, sparse, "").Text)
	})
}

const markupText = "<!channel> <at>all</at> *b* _i_ ``` [a](https://example.com) {{DATE(2020-01-01T00:00:00Z)}}"

func TestTheDefaultMessageHasNoElementThatIsParsed(t *testing.T) {
	forEachChat(t, func(t *testing.T, p Provider, server *providertest.Server) {
		m := sample()
		m.Summary, m.Cause, m.Logs[0], m.Sources[0].Subject, m.Sources[0].Author = markupText, markupText, markupText, markupText, markupText
		got := send(t, p, server, m, "")
		assert.Equal(t, 5, strings.Count(got.Text, "<!channel> <at>all</at> *b* _i_ ```"))
		assert.NotRegexp(t, `"type":"(mrkdwn|section|TextBlock|FactSet)"|"TextRun","text":"[^"]*\{\{DATE`, string(got.Body))
		var notice struct{ Text string }
		require.NoError(t, json.Unmarshal(got.Body, &notice))
		assert.NotContains(t, notice.Text, "<")
	})
}

func TestATemplateHasMarkupButItsValuesDoNot(t *testing.T) {
	m := sample()
	m.Cause = "> <!channel> & *b* _i_ ~s~ ``` DB_HOST a|b"
	p, server := connectSlack(t)
	got := send(t, p, server, m, "<!here> *{{ .release.name }}* ```{{ .cause }}```")
	assert.Equal(t, "<!here> *web* ```˃ &lt;!channel&gt; &amp; ∗b∗ ˍiˍ ∼s∼ ˋˋˋ DB_HOST a∣b```", got.Text)
	assert.Contains(t, string(got.Body), `"verbatim":true`)

	m.Cause = "[a](https://b.c) <at>d</at> `\\{{"
	p, server = connectTeams(t)
	assert.Equal(t, `**web** \[a\]\(https\:\/\/b\.c\) \<at\>d\<\/at\> ˋ\\\{\{`, send(t, p, server, m, "**{{ .release.name }}** {{ .cause }}").Text)

	_, err := p.Render("{{ .hook }} ", notification.Message{})
	assert.EqualError(t, err, "the template has produced no text")
}

func TestPlain(t *testing.T) {
	for input, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m":                           "red",
		"\x1b]8;;https://example.com\x1b\\a\x1b]8;;\a":   "a",
		"a\u202eb\u2066c\u200fd\u061ce\u200bf\U000e0041": "abcdef",
		"\ufeffa\r\nb\rc\u2028d\te":                      "a\nb\nc\nd\te",
		"a\x00\x08\x7f\u009bb\xff":                       "ab\ufffd",
		"a\u200cb 日本語 🚀":                                 "a\u200cb 日本語 🚀",
	} {
		assert.Equal(t, want, plain(input), "%q", input)
	}
}

func TestAHugeMessageFitsAndKeepsWhatMatters(t *testing.T) {
	forEachChat(t, func(t *testing.T, p Provider, server *providertest.Server) {
		for _, unit := range []string{"a", `"`, "&", "🚀", "a\n", "\\\t"} {
			m, huge := sample(), strings.Repeat(unit, 5000)
			m.Summary, m.Cause, m.Cluster = huge, huge, huge
			for range 60 {
				m.Logs = append(m.Logs, huge)
				m.Sources = append(m.Sources, notification.Source{Name: "other", Revision: huge, Subject: huge, Author: huge})
			}
			m.Logs = append(m.Logs, "the last line")
			got := send(t, p, server, m, "").Text
			for _, want := range []string{"shop/web", "commit 4f2a9c1", "and 56 more sources", "the last line", m.Command} {
				assert.Contains(t, got, want, "%q", unit)
			}
			send(t, p, server, m, "{{ range 20 }}{{ $.cause }}{{ end }}")
		}
	})
}

func storm(cause func(i int, name string) string) []notification.Message {
	messages := make([]notification.Message, 1000)
	for i := range messages {
		m := sample()
		m.Event, m.Release.Name = "Degraded", fmt.Sprintf("app%03d", i)
		m.Cause = cause(i, m.Release.Name)
		messages[i] = m
	}
	return messages
}

func TestADigestGroupsByCause(t *testing.T) {
	messages := storm(func(i int, name string) string {
		if i < 2 {
			return "the quota is exceeded"
		}
		return fmt.Sprintf("Pod shop/%s-x%d cannot pull its image", name, i)
	})
	recovered := messages[0]
	recovered.Event, recovered.Outcome, recovered.Cause, recovered.Sources = "Recovered", notification.Success, "", nil
	forEachChat(t, func(t *testing.T, p Provider, server *providertest.Server) {
		require.NoError(t, p.(Digester).SendDigest(t.Context(), nil))
		require.NoError(t, p.(Digester).SendDigest(t.Context(), append(messages, recovered)))
		require.Len(t, server.Received(), 1)
		assert.Equal(t, `1001 notifications about 1000 Releases
Latest outcome of each Release: 999 failed, 0 pending, 1 succeeded
❌ Degraded: 998 Releases
Cause, for example: Pod shop/app002-x2 cannot pull its image
Releases: shop/app002; shop/app003; shop/app004; shop/app005; shop/app006; and 993 more
Clusters: production
Source: shop, commit 4f2a9c1 by dev: Add order totals
❌ Degraded: 2 Releases
Cause: the quota is exceeded
Releases: shop/app000; shop/app001
Clusters: production
Source: shop, commit 4f2a9c1 by dev: Add order totals
✅ Recovered: 1 Release
Releases: shop/app000
Clusters: production
Next:
kubectl convoy status -n shop`, strings.ReplaceAll(server.Received()[0].Text, ": \n", ":\n"))
	})
}

func TestADigestOfDifferentCausesFitsInOneMessage(t *testing.T) {
	messages := storm(func(i int, _ string) string { return fmt.Sprint(i, strings.Repeat(`"`, 1000)) })
	for i := range messages {
		m := &messages[i]
		m.Release.Namespace, m.Release.Name = fmt.Sprint("team", i), strings.Repeat("n", 253)
		m.Cluster, m.Sources[0].Subject = m.Cause, m.Cause
	}
	forEachChat(t, func(t *testing.T, p Provider, server *providertest.Server) {
		require.NoError(t, p.(Digester).SendDigest(t.Context(), messages))
		assert.Contains(t, server.Received()[0].Text, "Not shown: 992 Degraded")
		assert.Contains(t, server.Received()[0].Text, "kubectl convoy status -A")
	})
}
