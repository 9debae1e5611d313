package syncer

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// storeBackoff spaces the tries to store a revision, each of which can send many megabytes to a store that is nearly full.
var storeBackoff = core.RetryBackoff{Initial: &metav1.Duration{Duration: 10 * time.Second}}

// storeFailure is the last failure to store a Release's next revision.
type storeFailure struct {
	// renderRef and request say what was to be stored. Another render, or a new request to sync, is tried at once.
	renderRef string
	request   int64

	err     notStoredError
	count   int32
	retryAt time.Time
}

// notStoredError says that the API server would not store a revision.
type notStoredError struct{ error }

func (e notStoredError) failure() *core.RenderFailure {
	return &core.RenderFailure{Reason: core.ReasonRevisionNotStored, Message: text.Clip(e.Error())}
}

// put stores the content of the next sync. While it backs off from a failure, it returns that failure again.
func (p *pass) put(ctx context.Context, next *revision.Content) error {
	last, request := &p.ledger.storeFailure, p.release.Status.LastHandledSyncRequest
	if last.renderRef != next.Render.Ref || last.request != request {
		*last = storeFailure{renderRef: next.Render.Ref, request: request}
	}
	if last.count > 0 && !p.hasCome(last.retryAt) {
		return last.err
	}
	err := p.revisions.Put(ctx, p.release, next, func() error { return p.confirm(ctx) })
	if !isRejection(err) {
		*last = storeFailure{}
		return err
	}
	last.count++
	last.err = notStoredError{fmt.Errorf("the render of %s cannot be stored, so no sync begins: %w", text.DescribeRevision(next.Revision), err)}
	last.retryAt = time.Now().Add(backoff(storeBackoff, last.count))
	p.hasCome(last.retryAt)
	return last.err
}

// isRejection reports whether convoy's API server rejected a write, and would do so again a moment later.
// An outage, or a Release that has changed, does not count as a failure of the Release.
func isRejection(err error) bool {
	return revisionstore.IsStoreFull(err) || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// noteNotStored makes a failure to store a revision the failure of the render, and returns any other error.
func (s *state) noteNotStored(err error) error {
	notStored, ok := errors.AsType[notStoredError](err)
	if !ok {
		return err
	}
	s.release.Status.Render.Failure = notStored.failure()
	return nil
}
