package rollout

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/release/fleetplan"
)

const (
	parallelWrites = 16
	// maxWrites limits the writes of one reconcile, so that a suspension or a failure soon stops a large rollout. The events of
	// these writes bring the next reconcile.
	maxWrites = 200
	// rejectionDelay is the time before a member that was rejected is written again.
	rejectionDelay = 15 * time.Second
)

func (r *reconciler) act(ctx context.Context, decision fleetplan.Decision) error {
	var err error
	if decision.Store {
		err = r.store(ctx, decision.Status)
	} else if len(decision.Write)+len(decision.Delete) > 0 {
		err = r.confirm(ctx)
	}
	if err != nil {
		return err
	}
	if decision.RemoveFinalizer {
		// With --cascade=orphan, the garbage collector would leave the FleetRevisions behind.
		if err := r.deleteRevisions(ctx, nil); err != nil {
			return err
		}
		if err := r.outboxes.Flush(ctx, r.fleet); err != nil {
			return fmt.Errorf("saving the Fleet's last notifications: %w", err)
		}
		return framework.RemoveFinalizer(ctx, r.GetClient(), r.fleet)
	}
	return errors.Join(
		r.forEach(decision.Write, func(release *core.Release) outcome { return r.write(ctx, release) }),
		r.forEach(decision.Delete, func(release *core.Release) outcome { return r.delete(ctx, release) }),
		r.deleteRevisions(ctx, r.neededRevisions()),
	)
}

// store writes the status, conditional on the resourceVersion that it was decided from, and then records what has changed.
func (r *reconciler) store(ctx context.Context, status core.FleetStatus) error {
	status.Outbox = r.outboxes.FleetOutbox(ctx, r.fleet, status)
	// The API server reads only the status from the body.
	stored, err := r.typed.Fleets(r.fleet.Namespace).UpdateStatus(ctx, &core.Fleet{ObjectMeta: r.fleet.ObjectMeta, Status: status}, metav1.UpdateOptions{})
	if err != nil {
		return err
	}
	old := &r.fleet.Status
	r.fleet, r.storedVersion, r.storedAt = stored, stored.ResourceVersion, time.Now()
	for _, change := range fleet.Changes(stored, old) {
		event := framework.Event{Type: corev1.EventTypeNormal, Reason: string(change.Type), Message: change.Message}
		if change.IsWarning() {
			event.Type = corev1.EventTypeWarning
		}
		if change.Command != "" {
			event.Message += "; run: " + change.Command
		}
		r.RecordEvents(stored, event)
	}
	return nil
}

// outcome is the result of a request for one Release.
type outcome struct {
	// mayHaveChanged is true unless the API server has certainly not stored the request. version is the new resourceVersion, if known.
	mayHaveChanged bool
	version        string
	rejection      *fleetplan.Rejection
	err            error
}

// forEach sends a request for each Release, several at a time, and remembers the outcomes.
func (r *reconciler) forEach(releases []*core.Release, send func(*core.Release) outcome) error {
	var requests errgroup.Group
	var mutex sync.Mutex
	requests.SetLimit(parallelWrites)
	for _, release := range releases[:min(len(releases), maxWrites)] {
		name := release.Name
		requests.Go(func() error {
			result := send(release)
			mutex.Lock()
			defer mutex.Unlock()
			if result.mayHaveChanged {
				r.written[name] = result.version
			}
			if result.rejection != nil {
				// The error brings another reconcile, which reports the rejection in the status.
				r.rejections[name], result.err = *result.rejection, errors.New(result.rejection.Message)
			} else if result.err == nil {
				delete(r.rejections, name)
			}
			if result.err != nil {
				return fmt.Errorf("writing Release %s: %w", name, result.err)
			}
			return nil
		})
	}
	return requests.Wait()
}

func (r *reconciler) write(ctx context.Context, release *core.Release) outcome {
	var stored *core.Release
	var err error
	if releases := r.typed.Releases(release.Namespace); release.ResourceVersion == "" {
		stored, err = releases.Create(ctx, release, metav1.CreateOptions{})
	} else {
		stored, err = releases.Update(ctx, release, metav1.UpdateOptions{})
	}
	reject := func(message string) *fleetplan.Rejection {
		return &fleetplan.Rejection{Candidate: fleet.CandidateOf(r.fleet, release), Message: message, RetryAt: time.Now().Add(rejectionDelay)}
	}
	switch {
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err):
		// The watch delivers the newer Release, and that event brings the next reconcile.
		return outcome{}
	case apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err):
		return outcome{rejection: reject(err.Error())}
	case err != nil:
		return outcome{mayHaveChanged: true, err: err}
	}
	result := outcome{mayHaveChanged: true, version: stored.ResourceVersion}
	// Matches does not expect these two fields in a desired Release.
	release.Spec.Suspend = false
	delete(release.Annotations, core.AnnotationReconcileRequestedAt)
	if !fleet.Matches(stored, release) {
		// Without this, the Fleet would repair the member in an endless loop.
		result.rejection = reject("an admission webhook or policy has changed the Release; make the same change in the template")
	}
	return result
}

// delete deletes exactly the version of the Release that the decision was made from.
func (r *reconciler) delete(ctx context.Context, release *core.Release) outcome {
	err := r.GetClient().Delete(ctx, release.DeepCopy(), client.Preconditions{UID: &release.UID, ResourceVersion: &release.ResourceVersion})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return outcome{}
	}
	return outcome{mayHaveChanged: true, err: err}
}
