package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// GitHubWebhook fires Triggers for the pushes and pull requests that GitHub posts to /webhooks/github, signed with its secret
// or, if it has none, with the server's. A signed push also has the matching GitRepositories of its namespace polled at once.
type GitHubWebhook struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec says which events count, and which Triggers are fired.
	Spec GitHubWebhookSpec `json:"spec"`
	// Status holds the latest deliveries.
	// +optional
	Status WebhookStatus `json:"status,omitempty"`
}

// GitHubWebhookSpec says which events count, and which Triggers are fired.
type GitHubWebhookSpec struct {
	WebhookSpec `json:",inline"`
	// Repositories are those whose events count. Of two entries with one name, the first counts.
	// +listType=atomic
	Repositories []GitHubRepository `json:"repositories"`
	// AllowForks lets pull requests from forks count. Whoever can open one then chooses what is deployed.
	// +optional
	AllowForks bool `json:"allowForks,omitempty"`
}

// GitHubRepository says which of a repository's events fire the Triggers.
type GitHubRepository struct {
	// Name is owner/repository, in the case that GitHub uses.
	Name string `json:"name"`
	// Push, if set, has pushes fire them. The default action is apply, or delete for a branch or tag that was deleted.
	// +optional
	Push *GitHubPushFilter `json:"push,omitempty"`
	// PullRequest, if set, has pull requests fire them. The default action is apply, or delete for one that is closed.
	// +optional
	PullRequest *GitHubPullRequestFilter `json:"pullRequest,omitempty"`
}

// GitHubPushFilter picks pushes. With neither field, it picks every branch and no tag.
type GitHubPushFilter struct {
	// Branches picks branches. If only tags is set, none is picked.
	// +optional
	Branches *Filter `json:"branches,omitempty"`
	// Tags picks tags. Without it, none is picked.
	// +optional
	Tags *Filter `json:"tags,omitempty"`
}

// GitHubPullRequestFilter picks the events of pull requests.
type GitHubPullRequestFilter struct {
	// Branches tests the base branch.
	// +optional
	Branches *Filter `json:"branches,omitempty"`
	// Labels tests the label that the event is about, or else all of the pull request's. A closed one is not tested.
	// +optional
	Labels *Filter `json:"labels,omitempty"`
	// Types are the kinds of event. The default is opened, synchronize, reopened and closed. The others are assigned, unassigned,
	// labeled, unlabeled, edited, ready_for_review, locked, unlocked, review_requested and review_request_removed.
	// +optional
	// +listType=atomic
	Types []string `json:"types,omitempty"`
}

// Filter tests names. An entry is a whole name, or an unanchored Go regular expression between slashes.
// An expression that is broken matches nothing.
type Filter struct {
	// Include, unless it is empty, must match some name.
	// +optional
	// +listType=atomic
	Include []string `json:"include,omitempty"`
	// Exclude must match none.
	// +optional
	// +listType=atomic
	Exclude []string `json:"exclude,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// GitHubWebhookList is a list of GitHubWebhooks.
type GitHubWebhookList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the GitHubWebhooks.
	Items []GitHubWebhook `json:"items"`
}
