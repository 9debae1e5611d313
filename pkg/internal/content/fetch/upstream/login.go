package upstream

import (
	"context"
	"errors"
	"net/http"

	"github.com/convoy-release/convoy/pkg/internal/util/credential"
)

// Login provides the short-lived credentials of one source.
type Login struct {
	issue credential.IssueFunc[credential.Password]
	cache credential.Cache[credential.Password]
}

// NewLogin returns a Login that gets its credentials from issue. The errors of issue must be safe to show in a status.
func NewLogin(issue credential.IssueFunc[credential.Password]) *Login {
	return &Login{issue: issue}
}

// loginError means that no credential could be issued. SanitizeError keeps its text.
type loginError struct{ error }

func (e loginError) Unwrap() error { return e.error }

// Use calls attempt with a valid credential. A credential can be revoked before it expires, so if the server rejects it, Use tries
// once more with a new credential.
func (l *Login) Use(ctx context.Context, attempt func(credential.Password) error) error {
	first, err := l.cache.Get(ctx, l.issue)
	if err != nil {
		return loginError{err}
	}
	attemptErr := attempt(first)
	// Amazon ECR responds to an expired credential with 403.
	status, _ := statusOf(UnwrapGitError(attemptErr))
	if status != http.StatusUnauthorized && status != http.StatusForbidden || !l.cache.Reject(first) {
		return attemptErr
	}
	second, err := l.cache.Get(ctx, l.issue)
	switch {
	case err != nil:
		return loginError{err}
	case second == first:
		return attemptErr
	default:
		return attempt(second)
	}
}

// Send is like Use, for an HTTP request without a body. It returns a response with the status 401 or 403 as an error.
func (l *Login) Send(ctx context.Context, send func(credential.Password) (*http.Response, error)) (*http.Response, error) {
	var accepted *http.Response
	err := l.Use(ctx, func(password credential.Password) error {
		response, err := send(password)
		switch {
		case err != nil:
			return err
		case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
			return errors.Join(StatusError(response.StatusCode), response.Body.Close())
		}
		accepted = response
		return nil
	})
	return accepted, err
}
