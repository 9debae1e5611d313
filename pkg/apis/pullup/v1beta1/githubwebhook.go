package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// GitHubWebhook fires Triggers for the push and pull request events that GitHub sends to the path /webhooks/github of
// convoy-webhook. An event must be signed with the secret in spec.secretToken or, if that is not set, with the secret of
// convoy-webhook. A signed push also causes an immediate poll of the matching GitRepositories in the same namespace.
type GitHubWebhook struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec selects the events to handle and the Triggers to fire.
	Spec GitHubWebhookSpec `json:"spec"`
	// Status lists the most recent deliveries. It is set by convoy and is read-only.
	// +optional
	Status WebhookStatus `json:"status,omitempty"`
}

// GitHubWebhookSpec selects the GitHub events to handle and the Triggers to fire.
type GitHubWebhookSpec struct {
	WebhookSpec `json:",inline"`
	// Repositories is the list of repositories whose events are handled. If two entries have the same name, only the first is
	// used.
	// +listType=atomic
	Repositories []GitHubRepository `json:"repositories"`
	// AllowForks also handles pull requests from forks. Anyone who can open a pull request can then choose what is deployed. The
	// default is false.
	// +optional
	AllowForks bool `json:"allowForks,omitempty"`
}

// GitHubRepository selects the events of one repository that fire the Triggers.
type GitHubRepository struct {
	// Name is the name of the repository as owner/repository. It is case-sensitive and must match GitHub's spelling.
	Name string `json:"name"`
	// Push selects the push events that fire the Triggers. If it is not set, none do. The default action is delete if the branch
	// or tag was deleted, and apply otherwise.
	// +optional
	Push *GitHubPushFilter `json:"push,omitempty"`
	// PullRequest selects the pull request events that fire the Triggers. If it is not set, none do. The default action is delete
	// if the pull request is closed, and apply otherwise.
	// +optional
	PullRequest *GitHubPullRequestFilter `json:"pullRequest,omitempty"`
}

// GitHubPushFilter selects push events. If neither field is set, it matches every branch and no tag.
type GitHubPushFilter struct {
	// Branches is a filter for the name of the branch. If it is not set, every branch matches, unless tags is set, in which case
	// no branch matches.
	// +optional
	Branches *Filter `json:"branches,omitempty"`
	// Tags is a filter for the name of the tag. If it is not set, no tag matches.
	// +optional
	Tags *Filter `json:"tags,omitempty"`
}

// GitHubPullRequestFilter selects pull request events. An event must match every field.
type GitHubPullRequestFilter struct {
	// Branches is a filter for the base branch of the pull request. By default, every branch matches.
	// +optional
	Branches *Filter `json:"branches,omitempty"`
	// Labels is a filter for labels. For an event that adds or removes a label, it is applied to that label. For other events, it
	// is applied to all labels of the pull request. It is not applied to a closed pull request.
	// +optional
	Labels *Filter `json:"labels,omitempty"`
	// Types are the types of pull request event to handle. The default is opened, synchronize, reopened and closed. The other
	// allowed values are assigned, unassigned, labeled, unlabeled, edited, ready_for_review, locked, unlocked, review_requested
	// and review_request_removed. Without closed, closing a pull request deletes nothing.
	// +optional
	// +listType=atomic
	Types []string `json:"types,omitempty"`
}

// Filter selects events by the names of their branches, tags or labels. Each entry is an exact name, or a Go regular expression
// between slashes, such as /^release-/. A regular expression is not anchored. An invalid regular expression matches nothing, and
// causes a warning when the webhook is written.
type Filter struct {
	// Include is the list of entries to accept. At least one name must match one of them. If the list is empty, every name is
	// accepted.
	// +optional
	// +listType=atomic
	Include []string `json:"include,omitempty"`
	// Exclude is the list of entries to reject. No name may match any of them. It takes precedence over include.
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
	// Items is the list of GitHubWebhooks.
	Items []GitHubWebhook `json:"items"`
}
