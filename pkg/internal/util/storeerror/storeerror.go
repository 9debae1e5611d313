// Package storeerror defines the errors with which the API server reports the state of its store (its etcd data). The server
// creates these errors, and its clients check for them.
package storeerror

import (
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	causeFull            metav1.CauseType = "StoreFull"
	causeAwaitingRestore metav1.CauseType = "StoreAwaitingRestore"

	// etcdNoSpace is etcd's own error message. Older versions of convoy's API server return it unchanged.
	etcdNoSpace = "mvcc: database space exceeded"
)

// NewFull returns the error for a write that fails because the store is full.
func NewFull(message string) error {
	return newError(http.StatusInsufficientStorage, "InsufficientStorage", causeFull, message)
}

// IsFull reports whether a write failed because the store is full.
func IsFull(err error) bool {
	return apierrors.HasStatusCause(err, causeFull) || err != nil && strings.Contains(err.Error(), etcdNoSpace)
}

// NewAwaitingRestore returns the error for requests to an API server that has detected that its store was lost or replaced.
func NewAwaitingRestore(message string) error {
	return newError(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable, causeAwaitingRestore, message)
}

// IsAwaitingRestore reports whether the error means that the API server is running, but serves no objects until an
// administrator restores a backup or accepts the current store.
func IsAwaitingRestore(err error) bool {
	return apierrors.HasStatusCause(err, causeAwaitingRestore)
}

func newError(code int32, reason metav1.StatusReason, cause metav1.CauseType, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message,
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: cause}}},
	}}
}
