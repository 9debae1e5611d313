package triggerevent

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// The GitHub event types that can fire a Trigger.
const (
	KindPush        = "push"
	KindPullRequest = "pull_request"
)

var (
	defaultPullRequestTypes = []string{"opened", "synchronize", "reopened", "closed"}
	// PullRequestTypes are the values that are allowed in a pull request filter's types field.
	PullRequestTypes = slices.Concat(defaultPullRequestTypes, []string{
		"assigned", "unassigned", "labeled", "unlabeled", "edited", "ready_for_review", "locked", "unlocked", "review_requested", "review_request_removed",
	})
)

// GitHubPayload contains the fields of a GitHub event that determine whether it fires a webhook's Triggers, and in
// which order it happened.
type GitHubPayload struct {
	Repository repository `json:"repository"`

	Ref     string `json:"ref"`
	Created bool   `json:"created"`
	Deleted bool   `json:"deleted"`
	// Before and After are commits. They are set in a push, and in a pull request's synchronize event.
	Before string `json:"before"`
	After  string `json:"after"`

	Number      json.RawMessage `json:"number"`
	Action      string          `json:"action"`
	Label       *label          `json:"label"`
	PullRequest struct {
		State     string    `json:"state"`
		UpdatedAt string    `json:"updated_at"`
		Labels    labelList `json:"labels"`
		Base      struct {
			Ref string `json:"ref"`
		} `json:"base"`
		Head struct {
			SHA string `json:"sha"`
			// Repo is raw JSON to tell null from a missing field. GitHub sends null if the fork has been deleted.
			Repo json.RawMessage `json:"repo"`
		} `json:"head"`
	} `json:"pull_request"`
}

type repository struct {
	FullName string `json:"full_name"`
	CloneURL string `json:"clone_url"`
	// PushedAt is a Unix time in a push event, and a string in other events.
	PushedAt json.RawMessage `json:"pushed_at"`
}

type label struct {
	Name string `json:"name"`
}

// labelList is a list of labels with a size limit. A payload is decoded before its signature is checked, and a long list of empty
// objects would need many times its size in memory.
type labelList []label

func (l *labelList) UnmarshalJSON(raw []byte) error {
	if len(raw) > 1<<20 {
		return errors.New("the labels exceed the limit of 1 MiB")
	}
	return json.Unmarshal(raw, (*[]label)(l))
}

// WithoutCommitLists returns a push payload without the lists that can make it large: commits, and the changed files of
// head_commit. The keys are removed and not emptied, so that a template that reads one fails instead of getting a wrong answer.
func WithoutCommitLists(payload []byte) ([]byte, error) {
	var fields, head map[string]json.RawMessage
	err := json.Unmarshal(payload, &fields)
	if err != nil {
		return nil, err
	}
	delete(fields, "commits")
	if json.Unmarshal(fields["head_commit"], &head) == nil {
		for _, name := range []string{"added", "removed", "modified"} {
			delete(head, name)
		}
		if fields["head_commit"], err = json.Marshal(head); err != nil {
			return nil, err
		}
	}
	return json.Marshal(fields)
}

// RepositoryEntry returns the first entry in the webhook's repositories that matches the event's repository, or nil if there is
// none.
func (e *GitHubPayload) RepositoryEntry(webhook *pullup.GitHubWebhookSpec) *pullup.GitHubRepository {
	for i, entry := range webhook.Repositories {
		if entry.Name == e.Repository.FullName {
			return &webhook.Repositories[i]
		}
	}
	return nil
}

// Decide returns the default action for the event, and reports whether the event fires the webhook's Triggers.
func (e *GitHubPayload) Decide(kind string, webhook *pullup.GitHubWebhookSpec) (action pullup.Action, fires bool) {
	var closedOrDeleted bool
	switch entry := e.RepositoryEntry(webhook); {
	case entry == nil:
	case kind == KindPush && entry.Push != nil:
		closedOrDeleted, fires = e.Deleted, e.matchesPushFilter(entry.Push)
	case kind == KindPullRequest && entry.PullRequest != nil:
		// A closed pull request can still be edited or labelled. Such an event must not create its preview again.
		closedOrDeleted = e.isClosed()
		filter := entry.PullRequest
		fires = e.hasType(filter.Types) && (webhook.AllowForks || !e.isFromFork()) &&
			matchesFilter(filter.Branches, e.PullRequest.Base.Ref) && (closedOrDeleted || matchesFilter(filter.Labels, e.labels()...))
	}
	if closedOrDeleted {
		return pullup.ActionDelete, fires
	}
	return pullup.ActionApply, fires
}

func (e *GitHubPayload) matchesPushFilter(filter *pullup.GitHubPushFilter) bool {
	if branch, ok := strings.CutPrefix(e.Ref, "refs/heads/"); ok {
		return (filter.Branches != nil || filter.Tags == nil) && matchesFilter(filter.Branches, branch)
	}
	tag, ok := strings.CutPrefix(e.Ref, "refs/tags/")
	return ok && filter.Tags != nil && matchesFilter(filter.Tags, tag)
}

func (e *GitHubPayload) hasType(types []string) bool {
	if len(types) == 0 {
		types = defaultPullRequestTypes
	}
	return slices.Contains(types, e.Action)
}

func (e *GitHubPayload) isClosed() bool {
	return e.Action == "closed" || e.PullRequest.State == "closed"
}

func (e *GitHubPayload) isFromFork() bool {
	var head repository
	raw := e.PullRequest.Head.Repo
	return raw != nil && (json.Unmarshal(raw, &head) != nil || head.FullName != e.Repository.FullName)
}

func (e *GitHubPayload) labels() (names []string) {
	if e.Label != nil {
		return []string{e.Label.Name}
	}
	for _, label := range e.PullRequest.Labels {
		names = append(names, label.Name)
	}
	return names
}

func matchesFilter(filter *pullup.Filter, names ...string) bool {
	matches := func(entry string) bool {
		pattern, err := CompileFilterEntry(entry)
		return err == nil && slices.ContainsFunc(names, pattern.MatchString)
	}
	return filter == nil || (len(filter.Include) == 0 || slices.ContainsFunc(filter.Include, matches)) && !slices.ContainsFunc(filter.Exclude, matches)
}

// CompileFilterEntry compiles an entry of a filter, which is an exact name or a regular expression between slashes.
func CompileFilterEntry(entry string) (*regexp.Regexp, error) {
	if len(entry) >= 2 && strings.HasPrefix(entry, "/") && strings.HasSuffix(entry, "/") {
		return regexp.Compile(entry[1 : len(entry)-1])
	}
	return regexp.Compile("^" + regexp.QuoteMeta(entry) + "$")
}

// PushMatchesURL reports whether a push may have changed the repository at a Git URL. It compares only the paths, because a
// repository can be reachable under several host names, and a false match only causes an extra poll.
func PushMatchesURL(push *pullup.Push, url string) bool {
	path := pathOf(url)
	return path != "" && (path == pathOf(push.URL) || strings.HasSuffix("/"+path, "/"+strings.ToLower(push.Repository)))
}

func pathOf(url string) string {
	parsed, err := address.Parse(url)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.Trim(strings.ToLower(parsed.Path), "/"), ".git")
}
