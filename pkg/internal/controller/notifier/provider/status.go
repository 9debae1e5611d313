package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// maxContext is the length of the column in which GitLab stores the name of a status.
const maxContext = 255

// StatusConfig selects a Git server on which to set commit statuses.
type StatusConfig struct {
	// Address is the URL of the server or of its API. It defaults to github.com or gitlab.com.
	Address string
	Token   string
	// App replaces Token. Only GitHub has Apps.
	App *GitHubApp
	// SourceHosts are other hosts by which the URLs of sources refer to this server, in the form host, *.domain or host:port.
	SourceHosts []string
	// ContextPrefix begins the name of each status. It defaults to "convoy".
	ContextPrefix string
}

type statuses struct {
	forge    forge
	server   gitServer
	receiver receiver
	prefix   string
	token    string
	app      *appTokens
}

// NewGitHub returns a Provider that sets commit statuses on GitHub or GitHub Enterprise.
func NewGitHub(config StatusConfig, client *http.Client) (Provider, error) {
	return newStatuses(gitHub, config, client)
}

// NewGitLab returns a Provider that sets commit statuses on GitLab.
func NewGitLab(config StatusConfig, client *http.Client) (Provider, error) {
	return newStatuses(gitLab, config, client)
}

// NewGitea returns a Provider that sets commit statuses on Gitea or Forgejo.
func NewGitea(config StatusConfig, client *http.Client) (Provider, error) {
	return newStatuses(gitea, config, client)
}

func newStatuses(f forge, config StatusConfig, client *http.Client) (Provider, error) {
	server, err := newGitServer(f, config)
	if err != nil {
		return nil, err
	}
	s := statuses{
		forge: f, server: server, receiver: newReceiver(f.name, client, f.errors),
		prefix: cmp.Or(oneLine(config.ContextPrefix), "convoy"), token: strings.TrimSpace(text.WithoutBOM(config.Token)),
	}
	switch {
	case config.App != nil && f.name != gitHub.name:
		err = fmt.Errorf("%s does not accept a GitHub App; use a token", f.name)
	case config.App != nil && s.token != "":
		err = errors.New("both a token and a GitHub App are set; remove one of them")
	case config.App != nil:
		s.app, err = newAppTokens(*config.App, server.api, s.receiver.client)
	case s.token == "":
		err = fmt.Errorf("the %s token is empty; put a token in the Secret", f.name)
	case strings.ContainsFunc(s.token, func(r rune) bool { return r <= ' ' || r > '~' }):
		err = fmt.Errorf("the %s token contains a space, a line break or a character that is not ASCII; put only the token in the Secret", f.name)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (statuses) Render(template string, message notification.Message) (Text, error) {
	return render(template, message, noMarkup)
}

// Send tries every commit, so that one inaccessible repository does not keep the others from getting their status. It returns the
// error that is most worth a retry.
func (s statuses) Send(ctx context.Context, message notification.Message, custom Text) error {
	commits := s.server.commitsOf(message.Sources)
	if len(commits) == 0 {
		return ErrNoCommit
	}
	states := map[notification.Outcome]string{notification.Pending: "pending", notification.Success: "success", notification.Failure: s.forge.failedState}
	status := commitStatus{
		State:       states[message.Outcome],
		Context:     statusContext(s.prefix, message),
		Description: statusDescription(clean(message), custom, s.forge.maxDescription),
	}
	var result *Error
	for _, c := range commits {
		failure := s.set(ctx, c, status)
		if failure == nil {
			continue
		}
		failure.Message = fmt.Sprintf("setting the status of commit %s in %s: %s", text.ShortRevision(c.hash), c.repository, failure.Message)
		if failure.RetryAfter > 0 {
			return failure
		}
		if result == nil || failure.Kind < result.Kind {
			result = failure
		}
	}
	return asError(result)
}

func (s statuses) set(ctx context.Context, c commit, status commitStatus) *Error {
	attempt := func(token string) (response, *Error) {
		header := http.Header{"Authorization": {s.forge.authScheme + " " + token}, "Accept": {"application/json"}}
		got, failure := s.receiver.postToAPI(ctx, s.server.api+s.forge.statusPath(c), header, encode(s.forge.payload(status)))
		if got.status == http.StatusInternalServerError && s.forge.commitPath != nil && failure.RetryAfter == 0 {
			if lookup, _ := s.receiver.do(ctx, http.MethodGet, s.server.api+s.forge.commitPath(c), header, nil); lookup.status == http.StatusNotFound {
				return got, &Error{Kind: Rejected, Message: unknownCommit}
			}
		}
		if failure != nil && s.forge.isRepeat != nil && s.forge.isRepeat(got, status.State) {
			return got, nil
		}
		return got, failure
	}
	if s.app != nil {
		return s.app.use(ctx, c.repository, attempt)
	}
	_, failure := attempt(s.token)
	return failure
}

// statusContext names the status of a Release. A newer status replaces an older one only if the name is the same, and branch
// protection rules refer to the name, so it must never change.
func statusContext(prefix string, m notification.Message) string {
	name := prefix + "/" + objectName(m)
	if len(name) <= maxContext {
		return name
	}
	hash := naming.Hash(name)
	return text.TruncateTo(name, maxContext-len(hash)) + hash
}

// statusDescription returns one line of at most limit characters. The command is added only if all of it fits.
func statusDescription(m notification.Message, custom Text, limit int) string {
	line := oneLine(string(custom))
	if line == "" {
		line = text.WithDetail(m.Summary, oneLine(m.Cause))
		if m.Cluster != "" {
			line = "[" + m.Cluster + "] " + line
		}
		if longer := line + "; run: " + m.Command; m.Command != "" && utf8.RuneCountInString(longer) <= limit {
			line = longer
		}
	}
	if runes := []rune(line); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return line
}
