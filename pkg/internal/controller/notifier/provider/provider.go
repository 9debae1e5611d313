// Package provider delivers notifications to chat services, webhooks and Git servers. It knows each receiver's format, limits and
// errors. It makes one attempt for each call, and leaves queues and retries to its caller.
package provider

import (
	"context"
	"errors"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

// Provider sends Messages to one receiver. It is safe for concurrent use.
type Provider interface {
	// Render expands a user's template. The template's own text may use the receiver's markup, but the values that it prints are
	// escaped.
	Render(template string, message notification.Message) (Text, error)
	// Send delivers a Message, with the default text if text is empty. The error is ErrNoCommit or an *Error.
	Send(ctx context.Context, message notification.Message, text Text) error
}

// Digester is a Provider whose messages are read by people, who must not be flooded.
type Digester interface {
	// SendDigest summarizes any number of Messages, which are ordered from oldest to newest, in one chat message.
	SendDigest(ctx context.Context, messages []notification.Message) error
}

// Text is the result of a Provider's Render. Only that Provider can send it safely.
type Text string

// ErrNoCommit means that no commit status was set, because no source of the Release is on the Git server.
var ErrNoCommit = errors.New("the Release does not have a commit on this Git server")

// Kind says what to do with a Message that was not delivered. Lower values are more likely to succeed on a retry.
type Kind int

const (
	// Temporary means that a retry may succeed.
	Temporary Kind = iota
	// Misconfigured means that a retry can succeed only after a person has fixed the address or the credential.
	Misconfigured
	// Rejected means that the receiver will never accept this Message, although it may accept others.
	Rejected
)

// Error is a failed delivery.
type Error struct {
	Kind Kind
	// RetryAfter is how long the receiver has asked not to be sent any request, or 0.
	RetryAfter time.Duration
	// Message is safe to show in a status. It never quotes a URL, a credential or a response.
	Message string
}

func (e *Error) Error() string { return e.Message }
