// Package storeerror defines the errors with which the API server reports the state of its store, for the server and its clients.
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

	// etcdNoSpace is etcd's own message, which older API servers pass on as it is.
	etcdNoSpace = "mvcc: database space exceeded"
)

// NewFull returns the error for a write that the store has no room for.
func NewFull(message string) error {
	return newError(http.StatusInsufficientStorage, "InsufficientStorage", causeFull, message)
}

// IsFull reports whether a write failed because the store has no room for it.
func IsFull(err error) bool {
	return apierrors.HasStatusCause(err, causeFull) || err != nil && strings.Contains(err.Error(), etcdNoSpace)
}

// NewAwaitingRestore returns the error for any request to a server that runs on the wrong store.
func NewAwaitingRestore(message string) error {
	return newError(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable, causeAwaitingRestore, message)
}

// IsAwaitingRestore reports whether the API server works, but serves no objects until an administrator restores or accepts its store.
func IsAwaitingRestore(err error) bool {
	return apierrors.HasStatusCause(err, causeAwaitingRestore)
}

func newError(code int32, reason metav1.StatusReason, cause metav1.CauseType, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message,
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: cause}}},
	}}
}
