// Package notification decides which changes of a Release or a Fleet people are told about, and what they are told.
package notification

import "time"

// Outcome says whether a Message is good news, bad news, or neither yet.
type Outcome string

// These are the outcomes. A commit status has the same three states.
const (
	Pending Outcome = "Pending"
	Success Outcome = "Success"
	Failure Outcome = "Failure"
)

// Message is what a receiver is told about one change of a Release or a Fleet. Its strings are plain text, which users may have
// written. Templates and webhooks see the fields under their JSON names.
type Message struct {
	// ID is the same each time that this Message is sent.
	ID string `json:"id"`
	// Event is the name of the change, such as SyncFailed.
	Event   string    `json:"event"`
	Outcome Outcome   `json:"outcome"`
	Time    time.Time `json:"time"`
	// Exactly one of Release and Fleet is set.
	Release Object `json:"release,omitzero"`
	Fleet   Object `json:"fleet,omitzero"`
	// Stage and Candidate are set if a change of a Fleet is about a stage or a candidate.
	Stage     string `json:"stage,omitempty"`
	Candidate int64  `json:"candidate,omitempty"`
	// Cluster is the name of the Release's Cluster.
	Cluster string `json:"cluster,omitempty"`
	// Sync is the number of the sync. It is 0 if the change is not about a sync.
	Sync int64 `json:"sync,omitempty"`
	// Sources begin with spec.source.
	Sources []Source `json:"sources,omitempty"`
	// Hook is the name of the hook that the change is about, if any.
	Hook string `json:"hook,omitempty"`
	// Summary says in a few words what has happened, such as "sync 4 has failed".
	Summary string `json:"summary"`
	// Cause says why.
	Cause string `json:"cause,omitempty"`
	// Command is what a person should run next.
	Command string `json:"command,omitempty"`
	// Logs are the last lines of a failed hook or of a crashing container, if the Notifier asks for them.
	Logs []string `json:"logs,omitempty"`
}

// The kinds that notifications are about.
const (
	KindRelease = "Release"
	KindFleet   = "Fleet"
)

// About returns the Release or the Fleet of the Message.
func (m Message) About() (kind string, object Object) {
	if m.Fleet.Name != "" {
		return KindFleet, m.Fleet
	}
	return KindRelease, m.Release
}

// Object identifies the Release or the Fleet that a Message is about.
type Object struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	UID       string            `json:"uid"`
	Labels    map[string]string `json:"labels,omitempty"`
}

// Source is the revision of one source of a Release or a candidate.
type Source struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// URL has no credentials.
	URL      string `json:"url,omitempty"`
	Revision string `json:"revision"`
	Subject  string `json:"subject,omitempty"`
	Author   string `json:"author,omitempty"`
}
