// Package diagnosis says why a Pod, or a workload with Pods, is not healthy. Hooks and the objects of a render share it. It does no I/O.
package diagnosis

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Kind classifies a Cause. If the Pods of a workload have different causes, the highest Kind is reported.
type Kind int

const (
	// None means that no cause is known.
	None Kind = iota
	// Starting means that a probe of a new container fails. That is also part of an ordinary start.
	Starting
	// Exited means that a container has failed, but is not known to do so repeatedly.
	Exited
	// NotReady means that a container keeps failing its readiness probe.
	NotReady
	// NotCreated means that the API server rejects the workload's Pods.
	NotCreated
	// Unschedulable means that no node can run the Pod.
	Unschedulable
	// Blocked is any other cause, such as a missing Secret.
	Blocked
	// NoImage means that an image cannot be pulled.
	NoImage
	// Crashing means that a container is in a crash loop.
	Crashing
)

// Cause says why a Pod or a workload is not healthy. Its text comes from the target cluster, and has not been redacted.
type Cause struct {
	Kind Kind
	// Pod is empty if the workload has no Pod to blame, and Container is empty if the cause is about the whole Pod.
	Pod, Container string
	// Summary is in convoy's words, and Detail is usually in those of Kubernetes.
	Summary, Detail string
	// Restarts is set for a crash loop. The container may have been restarted more often since.
	Restarts int32
	// SettleTime is how long a container in a crash loop has to keep running before the loop counts as over.
	SettleTime time.Duration
}

// Found reports whether a cause is known.
func (c Cause) Found() bool {
	return c.Kind != None
}

// IsFault reports whether the cause is one that an ordinary rollout does not have.
func (c Cause) IsFault() bool {
	return c.Kind > Starting
}

// HasLogs reports whether the container's log is likely to explain the cause.
func (c Cause) HasLogs() bool {
	return c.Kind == Crashing || c.Kind == Exited
}

// Message describes the cause without naming the Pod.
func (c Cause) Message() string {
	return text.WithDetail(c.Summary, c.Detail)
}

// String describes the cause in the form that Parse reads.
func (c Cause) String() string {
	if c.Pod == "" {
		return c.Message()
	}
	return "Pod " + c.Pod + ": " + c.Message()
}

// These phrases identify the Kind of a cause in a message. The first four follow the name of a container.
const (
	phraseCrashing      = "is in CrashLoopBackOff"
	phraseExited        = "exited with code"
	phraseStarting      = "is not ready yet"
	phraseNotReady      = "keeps failing its readiness probe"
	phraseUnschedulable = "it cannot be scheduled"
	phraseNotCreated    = "its Pods cannot be created"
)

var (
	causePattern     = regexp.MustCompile(`(?:^|: )(?:Pod ([a-z0-9][a-z0-9.-]*): (.*)|(` + phraseNotCreated + `.*))`)
	containerPattern = regexp.MustCompile(`^(?:init )?container ([a-z0-9][a-z0-9-]*) (.*)`)

	containerPhrases = map[string]Kind{phraseCrashing: Crashing, phraseExited: Exited, phraseStarting: Starting, phraseNotReady: NotReady}
)

// Parse returns the cause that a problem in a Release's status names. The names that it returns are safe to use in a shell.
// It returns the whole text as the Summary, and does not tell NoImage from Blocked. A crash loop gets the longest SettleTime.
func Parse(problem core.ObjectProblem) Cause {
	match := causePattern.FindStringSubmatch(problem.Message)
	switch {
	case match == nil || !IsWorkload(manifest.Ref{APIVersion: problem.APIVersion, Kind: problem.Kind}):
		return Cause{}
	case match[1] == "":
		return Cause{Kind: NotCreated, Summary: match[3]}
	}
	cause := Cause{Kind: Blocked, Pod: match[1], Summary: match[2]}
	if strings.HasPrefix(cause.Summary, phraseUnschedulable) {
		cause.Kind = Unschedulable
	}
	if container := containerPattern.FindStringSubmatch(cause.Summary); container != nil {
		cause.Container = container[1]
		for phrase, kind := range containerPhrases {
			if strings.HasPrefix(container[2], phrase) {
				cause.Kind = kind
			}
		}
		// The scan fails, and leaves Restarts at 0, for any other cause.
		_, _ = fmt.Sscanf(container[2], phraseCrashing+" after %d", &cause.Restarts)
	}
	if cause.Kind == Crashing {
		cause.SettleTime = maxSettleTime
	}
	return cause
}

// IsSameFault reports whether two causes differ at most in their Pod, or in the progress of one crash loop.
func IsSameFault(a, b Cause) bool {
	return a.Kind == b.Kind && a.Container == b.Container && (a.Kind == Crashing || a.Message() == b.Message())
}

// OneLine replaces line breaks, and all other characters that do not print, with single spaces. Call it after redacting a text,
// because a secret may contain such characters.
func OneLine(message string) string {
	return strings.Join(strings.FieldsFunc(message, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
