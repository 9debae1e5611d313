package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AnnotationTestRequestedAt makes convoy send a sample through a Notifier or a GlobalNotifier. Any new value works. The result
// appears in status.test. "kubectl convoy notifier test" sets this annotation.
const AnnotationTestRequestedAt = "convoy.kumodo.io/test-requested-at"

// These are the reasons of the Ready condition of a Notifier or a GlobalNotifier, besides Succeeded.
const (
	// ReasonInvalidConfiguration means that a Secret is missing or has an invalid value, or that the host is not allowed.
	ReasonInvalidConfiguration = "InvalidConfiguration"
	// ReasonDeliveryFailed means that the receiver has not accepted a notification that convoy will send again.
	ReasonDeliveryFailed = "DeliveryFailed"
)

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Notifier tells a chat channel, a webhook or a Git server about the changes of the Releases and Fleets in its namespace. Each
// notification is delivered at least once, and in order for each Release or Fleet.
type Notifier struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec selects Releases, Fleets and events, and says where to send the notifications.
	Spec NotifierSpec `json:"spec"`
	// Status describes the deliveries. It is set by convoy and is read-only.
	// +optional
	Status NotifierStatus `json:"status,omitempty"`
}

// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// GlobalNotifier is a cluster-scoped Notifier for the Releases and Fleets of the namespaces that it selects.
type GlobalNotifier struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec selects namespaces, Releases, Fleets and events, and says where to send the notifications.
	Spec GlobalNotifierSpec `json:"spec"`
	// Status describes the deliveries. It is set by convoy and is read-only.
	// +optional
	Status NotifierStatus `json:"status,omitempty"`
}

// GlobalNotifierSpec is the spec of a Notifier, with a selector for namespaces.
type GlobalNotifierSpec struct {
	// NamespaceSelector selects namespaces by their labels. It is required, and {} selects all namespaces.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`

	NotifierSpec `json:",inline"`
}

// NotifierSpec selects Releases, Fleets and events, and says where to send the notifications. To set or change the receiver or
// caBundle, you need permission to get each Secret that the receiver refers to.
type NotifierSpec struct {
	// ReleaseSelector selects Releases by their labels. By default, all Releases are selected.
	// +optional
	ReleaseSelector *metav1.LabelSelector `json:"releaseSelector,omitempty"`
	// FleetSelector selects Fleets by their labels, and {} selects all Fleets. By default, all Fleets are selected if events lists
	// an event of Fleets, and otherwise none is. The types github, gitlab and gitea ignore this field.
	// +optional
	FleetSelector *metav1.LabelSelector `json:"fleetSelector,omitempty"`
	// Events are the events to send. By default, all events of the selected Releases and Fleets are sent. The types github, gitlab
	// and gitea ignore this field, because a commit status has to follow every change.
	// +optional
	// +listType=set
	Events []NotificationEvent `json:"events,omitempty"`
	// If is a CEL expression over the fields of the message, such as release.labels.tier == "1". A notification is sent only if
	// the expression is true. An expression that reads a missing label is false.
	// +optional
	If string `json:"if,omitempty"`
	// Template is a Go template over the fields of the message, which replaces the default text. The values that it prints are
	// escaped for the receiver.
	// +optional
	Template string `json:"template,omitempty"`
	// IncludeLogs adds the last log lines of a failed hook or a crashing container to a notification. convoy adds only the logs
	// that the user who last changed the spec may read at the time of sending.
	// +optional
	IncludeLogs bool `json:"includeLogs,omitempty"`
	// CABundle contains PEM certificates to trust for the receiver, in addition to the system's certificates.
	// +optional
	CABundle string `json:"caBundle,omitempty"`

	// Type is the kind of receiver.
	Type NotifierType `json:"type"`
	// Slack posts messages to a Slack channel. It must be set if and only if type is slack.
	// +optional
	Slack *ChatReceiver `json:"slack,omitempty"`
	// Teams posts messages to a Microsoft Teams channel. It must be set if and only if type is teams.
	// +optional
	Teams *ChatReceiver `json:"teams,omitempty"`
	// Webhook posts CloudEvents. It must be set if and only if type is webhook.
	// +optional
	Webhook *WebhookReceiver `json:"webhook,omitempty"`
	// Github sets commit statuses on GitHub. It must be set if and only if type is github.
	// +optional
	Github *CommitStatusReceiver `json:"github,omitempty"`
	// Gitlab sets commit statuses on GitLab. It must be set if and only if type is gitlab.
	// +optional
	Gitlab *CommitStatusReceiver `json:"gitlab,omitempty"`
	// Gitea sets commit statuses on Gitea or Forgejo. It must be set if and only if type is gitea.
	// +optional
	Gitea *CommitStatusReceiver `json:"gitea,omitempty"`
}

// NotifierType is a kind of receiver.
// +enum
type NotifierType string

const (
	// NotifierSlack posts messages to a Slack channel.
	NotifierSlack NotifierType = "slack"
	// NotifierTeams posts messages to a Microsoft Teams channel.
	NotifierTeams NotifierType = "teams"
	// NotifierWebhook posts CloudEvents.
	NotifierWebhook NotifierType = "webhook"
	// NotifierGitHub sets commit statuses on GitHub.
	NotifierGitHub NotifierType = "github"
	// NotifierGitLab sets commit statuses on GitLab.
	NotifierGitLab NotifierType = "gitlab"
	// NotifierGitea sets commit statuses on Gitea or Forgejo.
	NotifierGitea NotifierType = "gitea"
)

// NotificationEvent is a change of a Release or a Fleet that a Notifier can send.
// +enum
type NotificationEvent string

const (
	// EventSourceFailed means that a source cannot be fetched.
	EventSourceFailed NotificationEvent = "SourceFailed"
	// EventRenderFailed means that a revision cannot be rendered.
	EventRenderFailed NotificationEvent = "RenderFailed"
	// EventSyncStarted means that a sync has begun.
	EventSyncStarted NotificationEvent = "SyncStarted"
	// EventSyncFailed means that a dry run, a wave or a prune has failed, or that a sync cannot begin.
	EventSyncFailed NotificationEvent = "SyncFailed"
	// EventHookFailed means that a hook has failed, has timed out or was rejected.
	EventHookFailed NotificationEvent = "HookFailed"
	// EventHookSkipped means that a user has skipped a hook.
	EventHookSkipped NotificationEvent = "HookSkipped"
	// EventApprovalRequested means that a hook or a deletion of objects is waiting for an approval.
	EventApprovalRequested NotificationEvent = "ApprovalRequested"
	// EventSyncSucceeded means that a sync has applied its objects and run its hooks.
	EventSyncSucceeded NotificationEvent = "SyncSucceeded"
	// EventReady means that the Release has become Ready after a sync or a failure.
	EventReady NotificationEvent = "Ready"
	// EventDegraded means that an object has failed, is missing, or has not become healthy within the deadline. It is also sent
	// when a workload's Pods have been unable to start, or in a crash loop, for 1 minute. The delay is 5 minutes if no node fits, a
	// readiness probe keeps failing, or a container has failed without being in a crash loop.
	EventDegraded NotificationEvent = "Degraded"
	// EventRolledBack means that a sync has returned to an earlier render.
	EventRolledBack NotificationEvent = "RolledBack"
	// EventDrifted means that someone has changed or deleted an object of the Release.
	EventDrifted NotificationEvent = "Drifted"
	// EventRecovered means that the Release's failures have ended.
	EventRecovered NotificationEvent = "Recovered"
	// EventDeleted means that the Release has been deleted.
	EventDeleted NotificationEvent = "Deleted"

	// EventFleetApprovalRequested means that a candidate, or the removal or move of members, is waiting for an approval.
	EventFleetApprovalRequested NotificationEvent = "FleetApprovalRequested"
	// EventFleetRejected means that an approver has rejected a candidate for a stage.
	EventFleetRejected NotificationEvent = "FleetRejected"
	// EventFleetStagePassed means that a candidate has passed a stage.
	EventFleetStagePassed NotificationEvent = "FleetStagePassed"
	// EventFleetCompleted means that a candidate has passed the last stage.
	EventFleetCompleted NotificationEvent = "FleetCompleted"
	// EventFleetHalted means that no further member of a stage gets a candidate, usually because too many members have failed.
	EventFleetHalted NotificationEvent = "FleetHalted"
	// EventFleetRolledBack means that a stage is returning to an earlier candidate.
	EventFleetRolledBack NotificationEvent = "FleetRolledBack"
	// EventFleetFailed means that a Fleet has an error in its sources or its selectors, or has failed members in a stage that is no
	// longer testing a candidate.
	EventFleetFailed NotificationEvent = "FleetFailed"
	// EventFleetRecovered means that the errors that FleetFailed has reported have ended.
	EventFleetRecovered NotificationEvent = "FleetRecovered"
)

// ChatReceiver is a chat channel.
type ChatReceiver struct {
	// URLRef selects the key of a Secret that contains the URL of the channel's incoming webhook.
	URLRef SecretKeyReference `json:"urlRef"`
}

// WebhookReceiver is an HTTP endpoint that accepts CloudEvents.
type WebhookReceiver struct {
	// URL is the address of the endpoint. Exactly one of url and urlRef must be set.
	// +optional
	URL string `json:"url,omitempty"`
	// URLRef selects the key of a Secret that contains the address. Use it if the address contains a credential.
	// +optional
	URLRef *SecretKeyReference `json:"urlRef,omitempty"`
	// SecretRef selects the key of a Secret that contains the key for the HMAC signature. Without it, requests are not signed.
	// +optional
	SecretRef *SecretKeyReference `json:"secretRef,omitempty"`
}

// CommitStatusReceiver is a Git server. convoy sets a status only on the commits of sources that are on this server.
type CommitStatusReceiver struct {
	// URL is the address of the server, such as https://git.example.com. The default is https://github.com or https://gitlab.com.
	// It is required for gitea. The credentials are sent only to this server.
	// +optional
	URL string `json:"url,omitempty"`
	// TokenRef selects the key of a Secret that contains an access token. Exactly one of tokenRef and app must be set.
	// +optional
	TokenRef *SecretKeyReference `json:"tokenRef,omitempty"`
	// App authenticates as an installation of a GitHub App. It may be set only for github.
	// +optional
	App *GitHubApp `json:"app,omitempty"`
	// SourceHosts are other hosts that mean this server in the URL of a source, such as its SSH host. Each entry has the form host,
	// *.domain or host:port.
	// +optional
	// +listType=atomic
	SourceHosts []string `json:"sourceHosts,omitempty"`
	// ContextPrefix begins the name of each status, which is PREFIX/NAMESPACE/RELEASE. The default is convoy. Give each
	// installation of convoy that deploys the same repository a different prefix.
	// +optional
	ContextPrefix string `json:"contextPrefix,omitempty"`
}

// GitHubApp identifies an installation of a GitHub App.
type GitHubApp struct {
	// AppID is the number that the App's settings page shows as "App ID".
	AppID int64 `json:"appID"`
	// InstallationID is the number at the end of the URL of the installation's settings page.
	InstallationID int64 `json:"installationID"`
	// PrivateKeyRef selects the key of a Secret that contains the App's PEM-encoded private key.
	PrivateKeyRef SecretKeyReference `json:"privateKeyRef"`
}

// SecretKeyReference selects a key of a Secret.
type SecretKeyReference struct {
	// Name is the name of the Secret.
	Name string `json:"name"`
	// Namespace is the namespace of the Secret. It is required in a GlobalNotifier. In a Notifier, it must be empty or the
	// Notifier's namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Key is the key in the data of the Secret.
	Key string `json:"key"`
}

// NotifierStatus describes the deliveries of a Notifier or a GlobalNotifier.
type NotifierStatus struct {
	// ObservedGeneration is the metadata.generation that convoy has last seen.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`
	// Conditions contains the Ready condition, which is False while the configuration is invalid or a delivery keeps failing.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
	// Backlog is the number of notifications that are waiting to be delivered.
	// +optional
	Backlog int32 `json:"backlog"`
	// LastDeliveredAt is the time when the receiver last accepted a notification.
	// +optional
	LastDeliveredAt *metav1.Time `json:"lastDeliveredAt,omitempty"`
	// LastError is the most recent error. It remains after later deliveries have succeeded.
	// +optional
	LastError string `json:"lastError,omitempty"`
	// LastErrorAt is the time of lastError. While the same error keeps occurring, it is updated once a minute.
	// +optional
	LastErrorAt *metav1.Time `json:"lastErrorAt,omitempty"`
	// RetryAt is set while the receiver has asked for a pause with Retry-After. convoy sends nothing before this time.
	// +optional
	RetryAt *metav1.Time `json:"retryAt,omitempty"`
	// Dropped is the number of notifications that will never be delivered, because the queue was full, they expired, or the
	// receiver rejected them.
	// +optional
	Dropped int64 `json:"dropped,omitempty"`
	// Test is the result of the latest "kubectl convoy notifier test".
	// +optional
	Test *NotifierTest `json:"test,omitempty"`
	// Author is the user who last changed the spec. It is set only while spec.includeLogs is true, and only by the API server.
	// +optional
	Author *NotifierAuthor `json:"author,omitempty"`
}

// NotifierTest is the result of sending a sample.
type NotifierTest struct {
	// RequestedAt is the value of the annotation convoy.kumodo.io/test-requested-at that this result belongs to.
	RequestedAt string `json:"requestedAt"`
	// Error says why the sample was not delivered. It is empty if the receiver accepted the sample.
	// +optional
	Error string `json:"error,omitempty"`
}

// NotifierAuthor is the user whose permissions decide which logs a Notifier sends.
type NotifierAuthor struct {
	// User is the name of the user.
	User string `json:"user"`
	// Groups are the groups that the user was in.
	// +optional
	// +listType=atomic
	Groups []string `json:"groups,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// NotifierList is a list of Notifiers.
type NotifierList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items is the list of Notifiers.
	Items []Notifier `json:"items"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// GlobalNotifierList is a list of GlobalNotifiers.
type GlobalNotifierList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items is the list of GlobalNotifiers.
	Items []GlobalNotifier `json:"items"`
}
