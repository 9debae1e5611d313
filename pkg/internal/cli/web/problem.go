package web

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// problem is an error as a page shows it.
type problem struct {
	Title, Detail string
	// IsTemporary is true if the API server has not answered.
	IsTemporary bool
	status      int
}

// notFoundError is for a URL that names something that does not exist.
type notFoundError string

func (e notFoundError) Error() string { return string(e) }

// problemOf returns nil for nil.
func problemOf(err error) *problem {
	if err == nil {
		return nil
	}
	// The page has no such flag.
	result := &problem{Detail: asSentence(strings.TrimSuffix(err.Error(), ", or raise --timeout"))}
	_, isNotFound := errors.AsType[notFoundError](err)
	switch {
	case apierrors.IsForbidden(err):
		result.Title, result.status = "You do not have permission to see this", http.StatusForbidden
	case apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err):
		result.Title, result.status = "This cluster does not serve convoy's API", http.StatusNotFound
		result.Detail += " Check that convoy is installed, and that you use the right kubeconfig context."
	case isNotFound || apierrors.IsNotFound(err):
		result.Title, result.status = "Not found", http.StatusNotFound
	case apierrors.IsUnauthorized(err):
		result.Title, result.status = "Your credentials are not accepted", http.StatusForbidden
		result.Detail = `The API server has rejected the credentials in your kubeconfig. Log in again, and restart "kubectl convoy ui".`
	case isConnectionError(err) || errors.Is(err, context.DeadlineExceeded) || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) ||
		apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err):
		result.Title, result.status, result.IsTemporary = "The API server does not answer", http.StatusServiceUnavailable, true
	default:
		result.Title, result.status = "This cannot be shown", http.StatusConflict
	}
	return result
}

// isConnectionError also reports true for a response that has broken off, such as a log whose API server was killed.
func isConnectionError(err error) bool {
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}

type problemView struct {
	*problem
	// Namespace is set if the user may be allowed to see the same list in another namespace.
	Namespace string
}

func (r *request) problemView(failure *problem) problemView {
	view := problemView{problem: failure}
	if failure.status == http.StatusForbidden && r.key.Name == "" {
		view.Namespace = r.scope("releases")
	}
	return view
}

func unknownPage(*request) (page, error) {
	return page{}, notFoundError("there is no page at this address")
}
