package upstream

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

// Refusal is an error in our own words, and so fit for a status.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// The errors that several protocols have in common.
const (
	ErrURL    Refusal = "the URL is not valid for this kind of source"
	ErrDigest Refusal = "it does not have the digest that it was listed with"
	ErrClosed Refusal = "the server closed the connection"
)

// TooLarge returns the error for a source that is larger than the limit, in bytes.
func TooLarge(limit int64) error {
	return Refusal(fmt.Sprintf("the source exceeds the limit of %d MiB unpacked", limit>>20))
}

// TooSlow returns the error for a server that has not finished in time.
func TooSlow(limit time.Duration) error {
	return Refusal(fmt.Sprintf("the server did not finish within the limit of %g s", limit.Seconds()))
}

// StatusError is the status code of an HTTP request that failed.
type StatusError int

func (code StatusError) Error() string {
	meaning := "the server failed"
	switch code {
	case http.StatusUnauthorized:
		meaning = "authentication failed: the credentials are missing or wrong"
	case http.StatusForbidden:
		meaning = "access was denied"
	case http.StatusNotFound:
		meaning = "it was not found"
	case http.StatusTooManyRequests:
		meaning = "the server is limiting requests"
	}
	return fmt.Sprintf("%s (HTTP %d)", meaning, int(code))
}

// Explain restates the failure of an exchange with a server. The libraries'
// texts quote URLs, bodies, ephemeral ports and the time, so only parts known
// to be free of those are passed on.
func Explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err = UnwrapGitError(err)
	if ours, ok := errors.AsType[Refusal](err); ok {
		return ours
	}
	if status, ok := statusOf(err); ok {
		return status
	}
	if verification, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return explainCertificate(verification)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return Refusal("the host name does not exist")
		}
		return Refusal("the host name could not be resolved")
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return Refusal("the connection timed out")
	}
	for _, closed := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, closed) {
			return ErrClosed
		}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		// Only its text: ENOENT from the cache's directory must not pass for a path that the source lacks.
		return Refusal(errno.Error())
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "remote error" {
		return fmt.Errorf("the server refused the TLS handshake: %w", operation.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return Refusal("the server does not speak TLS; check the URL's scheme and port, or an OCIRegistry's plainHTTP")
	}
	if strings.Contains(err.Error(), "http redirect: ") {
		return Refusal("the server redirects in a loop, from https to http, or to a page that is no repository")
	}
	if strings.Contains(err.Error(), "bearer realm") {
		return Refusal("the registry names a token server that is not safe to send credentials to")
	}
	return Refusal("the server's answer is incomplete or not valid")
}

func statusOf(err error) (StatusError, bool) {
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return StatusError(response.StatusCode), true
	}
	switch {
	case errors.Is(err, errdef.ErrNotFound):
		return http.StatusNotFound, true
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return http.StatusUnauthorized, true
	}
	return errors.AsType[StatusError](err)
}

// UnwrapGitError opens the wrapper of go-git's that has no Unwrap.
func UnwrapGitError(err error) error {
	if opaque, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		return opaque.Err
	}
	return err
}

func explainCertificate(err error) error {
	problem := "is not valid"
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		problem = "is signed by an unknown authority"
	} else if _, ok := errors.AsType[x509.HostnameError](err); ok {
		problem = "is for another host"
	} else if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		problem = "has expired or is not yet valid"
	}
	return Refusal("the server's certificate " + problem)
}
