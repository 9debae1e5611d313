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

// SafeError is an error whose text convoy has written itself. It contains no credentials, URLs or text from a server, so it is
// safe to show in a status.
type SafeError string

func (r SafeError) Error() string { return string(r) }

// The errors that several protocols have in common.
const (
	ErrURL    SafeError = "the URL is not valid for this kind of source"
	ErrDigest SafeError = "the downloaded content does not match the digest that the source lists for it"
	ErrClosed SafeError = "the server closed the connection"
	ErrSSHKey SafeError = "authentication failed: the server does not accept the SSH key for this user"
)

// TooLarge returns the error for a source that is larger than the limit, in bytes.
func TooLarge(limit int64) error {
	return SafeError(fmt.Sprintf("the source exceeds the limit of %d MiB unpacked (controller manager flag --max-source-size)", limit>>20))
}

// TooSlow returns the error for a request that did not finish within the time limit.
func TooSlow(limit time.Duration) error {
	return SafeError(fmt.Sprintf("the server did not finish within the limit of %g s", limit.Seconds()))
}

// StatusError is the status code of an HTTP request that failed.
type StatusError int

func (code StatusError) Error() string {
	meaning := "the server returned an error"
	switch code {
	// Azure DevOps responds to a wrong token with its sign-in page and the status 203.
	case http.StatusUnauthorized, http.StatusNonAuthoritativeInfo:
		meaning = "authentication failed: the credentials are missing or wrong"
	case http.StatusForbidden:
		meaning = "access was denied"
	case http.StatusNotFound:
		meaning = "not found on the server"
	case http.StatusTooManyRequests:
		meaning = "the server is limiting requests"
	}
	return fmt.Sprintf("%s (HTTP %d)", meaning, int(code))
}

// IsRejection reports whether a server rejected the credentials, or is limiting requests. A server may ban a client that keeps
// sending such requests.
func IsRejection(err error) bool {
	switch status, _ := errors.AsType[StatusError](err); status {
	case http.StatusUnauthorized, http.StatusNonAuthoritativeInfo, http.StatusForbidden, http.StatusTooManyRequests:
		return true
	}
	return errors.Is(err, ErrSSHKey)
}

// SanitizeError converts the error of a request to a message that is safe to show in a status. The errors of libraries contain
// URLs, response bodies, ephemeral ports and timestamps, so only the parts that are known to contain none of these are kept.
func SanitizeError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err = UnwrapGitError(err)
	if login, ok := errors.AsType[loginError](err); ok {
		return login
	}
	if safe, ok := errors.AsType[SafeError](err); ok {
		return safe
	}
	if status, ok := statusOf(err); ok {
		return status
	}
	if verification, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return explainCertificate(verification)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return SafeError("the host name does not exist")
		}
		return SafeError("the host name could not be resolved")
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return SafeError("the connection timed out")
	}
	for _, closed := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, closed) {
			return ErrClosed
		}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		// Keep only the text. Otherwise ENOENT from the cache directory would match fs.ErrNotExist, and callers would conclude
		// that a path is missing from the source.
		return SafeError(errno.Error())
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "remote error" {
		return fmt.Errorf("the server rejected the TLS handshake: %w", operation.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return SafeError("the server does not use TLS; check the URL's scheme and port, or set spec.plainHTTP on an OCIRegistry")
	}
	if strings.Contains(err.Error(), "http redirect: ") {
		return SafeError("the server redirects in a loop, from https to http, or to a page that is not a repository")
	}
	if strings.Contains(err.Error(), "bearer realm") {
		return SafeError("the registry refers to a token server that is not safe to send credentials to")
	}
	return SafeError("the server's response is incomplete or not valid")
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

// UnwrapGitError returns the error inside go-git's UnexpectedError, which has no Unwrap method.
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
	return SafeError("the server's certificate " + problem)
}
