package triggerevent

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// The kinds of GitHub's events that can fire a Trigger.
const (
	KindPush        = "push"
	KindPullRequest = "pull_request"
)

var (
	defaultTypes = []string{"opened", "synchronize", "reopened", "closed"}
	// PullRequestTypes are all that a filter may name.
	PullRequestTypes = slices.Concat(defaultTypes, []string{
		"assigned", "unassigned", "labeled", "unlabeled", "edited", "ready_for_review", "locked", "unlocked", "review_requested", "review_request_removed",
	})
)

// GitHub is the part of a payload that decides whether it counts.
type GitHub struct {
	Repository repository `json:"repository"`

	Ref     string `json:"ref"`
	Deleted bool   `json:"deleted"`

	Action      string `json:"action"`
	Label       *label `json:"label"`
	PullRequest struct {
		State  string  `json:"state"`
		Labels []label `json:"labels"`
		Base   struct {
			Ref string `json:"ref"`
		} `json:"base"`
		Head struct {
			// Repo is null, rather than absent, once a fork has been deleted.
			Repo json.RawMessage `json:"repo"`
		} `json:"head"`
	} `json:"pull_request"`
}

type repository struct {
	FullName string `json:"full_name"`
	CloneURL string `json:"clone_url"`
}

type label struct {
	Name string `json:"name"`
}

// Entry returns what a webhook says of the event's repository, or nil.
func (e *GitHub) Entry(webhook *pullup.GitHubWebhookSpec) *pullup.GitHubRepository {
	for i, entry := range webhook.Repositories {
		if entry.Name == e.Repository.FullName {
			return &webhook.Repositories[i]
		}
	}
	return nil
}

// Decide returns the default action, and whether the event fires the webhook's Triggers at all.
func (e *GitHub) Decide(kind string, webhook *pullup.GitHubWebhookSpec) (action pullup.Action, fires bool) {
	var ended bool
	switch entry := e.Entry(webhook); {
	case entry == nil:
	case kind == KindPush && entry.Push != nil:
		ended, fires = e.Deleted, e.isPickedBy(entry.Push)
	case kind == KindPullRequest && entry.PullRequest != nil:
		// A closed pull request can still be edited or labelled, which must not bring its preview back.
		ended = e.Action == "closed" || e.PullRequest.State == "closed"
		filter := entry.PullRequest
		fires = e.hasType(filter.Types) && (webhook.AllowForks || !e.isFromFork()) &&
			passes(filter.Branches, e.PullRequest.Base.Ref) && (ended || passes(filter.Labels, e.labels()...))
	}
	if ended {
		return pullup.ActionDelete, fires
	}
	return pullup.ActionApply, fires
}

func (e *GitHub) isPickedBy(filter *pullup.GitHubPushFilter) bool {
	if branch, ok := strings.CutPrefix(e.Ref, "refs/heads/"); ok {
		return (filter.Branches != nil || filter.Tags == nil) && passes(filter.Branches, branch)
	}
	tag, ok := strings.CutPrefix(e.Ref, "refs/tags/")
	return ok && filter.Tags != nil && passes(filter.Tags, tag)
}

func (e *GitHub) hasType(types []string) bool {
	if len(types) == 0 {
		types = defaultTypes
	}
	return slices.Contains(types, e.Action)
}

func (e *GitHub) isFromFork() bool {
	var head repository
	raw := e.PullRequest.Head.Repo
	return raw != nil && (json.Unmarshal(raw, &head) != nil || head.FullName != e.Repository.FullName)
}

func (e *GitHub) labels() (names []string) {
	if e.Label != nil {
		return []string{e.Label.Name}
	}
	for _, label := range e.PullRequest.Labels {
		names = append(names, label.Name)
	}
	return names
}

func passes(filter *pullup.Filter, names ...string) bool {
	matches := func(entry string) bool {
		pattern, err := Pattern(entry)
		return err == nil && slices.ContainsFunc(names, pattern.MatchString)
	}
	return filter == nil || (len(filter.Include) == 0 || slices.ContainsFunc(filter.Include, matches)) && !slices.ContainsFunc(filter.Exclude, matches)
}

// Pattern compiles an entry of a filter.
func Pattern(entry string) (*regexp.Regexp, error) {
	if len(entry) >= 2 && strings.HasPrefix(entry, "/") && strings.HasSuffix(entry, "/") {
		return regexp.Compile(entry[1 : len(entry)-1])
	}
	return regexp.Compile("^" + regexp.QuoteMeta(entry) + "$")
}

// Concerns is true if a push may have changed what a Git URL holds. It goes by the path alone, as one repository has several
// hosts' names, and a wrong guess costs only a poll.
func Concerns(push *pullup.Push, url string) bool {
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
