package syncplan

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/permission"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// dependencyGrace is how long the cluster may take to start serving something that was just applied, such as a CRD.
	dependencyGrace = 10 * time.Second
	// minRetryDelay limits the writes that a failing sync causes, whatever its retryBackoff says.
	minRetryDelay = time.Second
)

// Failure is an error of a request to the target cluster, classified for the planner.
type Failure struct {
	// Object is the rendered object that the request was about. It is zero for other requests, such as a deletion.
	Object  manifest.Object
	Message string

	// Unreachable is true if the cluster did not answer, or no longer accepts the Release's identity.
	Unreachable bool
	// NotFound is true if something that the object needs does not exist, such as its namespace, its kind or its ServiceAccount.
	NotFound bool
	// NamespaceNotFound narrows NotFound down to an answer of 404, which is what a write to a missing namespace gets.
	NamespaceNotFound bool
	// ImmutableField is true if the cluster rejected a change to an immutable field.
	ImmutableField bool
	// OwnedByOther is true if another Release owns the object. OwnerWillDrop is true instead if that Release is about to drop it.
	OwnedByOther, OwnerWillDrop bool
	// Obstacle is a live object of the same name that has to be deleted before the object can be created.
	Obstacle *Obstacle
}

// IsMissingDependency reports whether a request failed only because something else in the content has not been applied yet,
// such as the object's Namespace or the new version of its CRD.
func (f Failure) IsMissingDependency(content *revision.Content) bool {
	return !f.OwnedByOther && slices.ContainsFunc(f.Object.Uses, func(used manifest.ID) bool {
		return f.NotFound || isChangedCRD(used, content)
	})
}

func isChangedCRD(id manifest.ID, content *revision.Content) bool {
	return id.Kind == manifest.CRD.Kind && slices.Contains(content.Changed, id.Kind+"/"+id.Name)
}

// IsMissingTargetNamespace reports whether a request failed because the Release's target namespace does not exist.
func (f Failure) IsMissingTargetNamespace(release *core.Release) bool {
	return f.NamespaceNotFound && f.Object.Namespace == protocol.TargetNamespace(release)
}

// DescribeFailures joins the messages of the first few failures. It lists all missing permissions in one message, which comes first.
func DescribeFailures(failures []Failure) string {
	var messages []string
	var missing permission.Missing
	for _, failure := range failures {
		if !missing.Add(failure.Message) {
			messages = append(messages, failure.Message)
		}
	}
	if description := missing.Describe(); description != "" {
		messages = slices.Insert(messages, 0, description)
	}
	return text.List(slices.Compact(messages))
}

// DescribeWithRemedies is DescribeFailures, followed by what to do if one of the failures is about an immutable field,
// or about an object that another Release of the same chart may own.
func DescribeWithRemedies(release *core.Release, failures []Failure) string {
	const byHook = "if a preSync hook deletes the object, set spec.syncPolicy.options.dryRunAfterHooks"
	message, immutable := DescribeFailures(failures), filter(failures, func(failure Failure) bool { return failure.ImmutableField })
	if release.Spec.Content.Helm != nil && slices.ContainsFunc(failures, func(f Failure) bool { return f.OwnedByOther && !f.Object.Is(manifest.CRD) }) {
		message = withAdvice(message, "if both Releases deploy the same chart, give this Release a different spec.content.helm.releaseName")
	}
	switch {
	case len(immutable) == 0:
		return message
	case slices.ContainsFunc(immutable, func(failure Failure) bool { return !deletion.ContainsData(failure.Object.Ref) }):
		return withAdvice(message, byHook+"; to let convoy delete and recreate the object, set spec.syncPolicy.options.recreate, or run: "+
			protocol.Command(release, "sync", "--force"))
	default:
		return withAdvice(message, "convoy never recreates an object of this kind, so revert the change or delete the object yourself; "+byHook)
	}
}

// recordFailures fails the sync, unless all the failures are expected to end by themselves in a moment.
func (p *planner) recordFailures(failures []Failure) {
	if slices.ContainsFunc(failures, func(failure Failure) bool { return failure.IsMissingTargetNamespace(p.Release) }) {
		// Someone has deleted the namespace. If syncPolicy.createNamespace is set, the retry creates it again.
		p.status.Objects.Namespace = ""
	}
	if slices.ContainsFunc(failures, func(failure Failure) bool { return !p.isTransient(failure) }) {
		p.fail(DescribeWithRemedies(p.Release, failures))
		return
	}
	p.waitFor(core.ReasonProgressing, DescribeFailures(failures))
	p.pollAgain(p.status.LastAttempted.ProgressedAt.Time)
}

// isTransient reports whether a failure only means that the cluster, or another Release, has not caught up yet.
func (p *planner) isTransient(failure Failure) bool {
	return failure.Obstacle != nil || failure.OwnerWillDrop ||
		failure.MayBeFixedBy(p.Content, p.baseline()) && p.Now.Sub(p.status.LastAttempted.ProgressedAt.Time) <= dependencyGrace
}

// fail records that the current stage has failed. If a wave or the prune has failed, it opens the syncFailed phase,
// which stays open until the sync makes progress.
func (p *planner) fail(message string) Step {
	sync := p.status.LastAttempted
	if sync.Stage == core.StageDone {
		// The sync has succeeded. What failed is a later change of the syncPolicy.
		p.requeueAfter(retryInterval)
		if p.needsNamespace() {
			return p.waitFor(core.ReasonApplyFailed, message)
		}
		return p.waitFor(core.ReasonPruneFailed, message)
	}
	count := ptr.Deref(sync.Failure, core.SyncFailure{}).Count + 1
	sync.Failure = &core.SyncFailure{Stage: sync.Stage, Message: text.Truncate(message), Count: count, FailedAt: p.microTimestamp()}
	if p.last.Verb == DryRun && len(p.Outcome.Failures) > 0 || sync.Stage == core.StageGates {
		// The dry run is repeated after the gates, together with the creation of the namespace. With dryRunAfterHooks, it is
		// also repeated in the stage PreSync.
		sync.Failure.Stage = core.StageDryRun
	}
	if sync.Stage == core.StageApply || sync.Stage == core.StagePrune {
		p.openPhase(core.PhaseSyncFailed)
	}
	p.scheduleRetry()
	return done
}

// isRetryDue reports whether the sync may take a step. After a failure, it has to wait for its backoff and its syncFailed hooks.
func (p *planner) isRetryDue() bool {
	// A failed hook has no count, because no timer retries it.
	if failure := p.status.LastAttempted.Failure; failure == nil || failure.Count == 0 {
		return true
	}
	return !p.isOutOfRetries() && !p.Now.Before(p.retryTime()) && !p.awaitsSyncFailedHooks()
}

func (p *planner) scheduleRetry() {
	if !p.isOutOfRetries() {
		p.requeueAt(p.retryTime())
	}
}

// retryTime returns when the backoff of the sync's failure ends.
func (p *planner) retryTime() time.Time {
	failure := p.status.LastAttempted.Failure
	return failure.FailedAt.Add(max(Backoff(p.policy().RetryBackoff, failure.Count), minRetryDelay))
}

func (p *planner) isOutOfRetries() bool {
	limit, sync := p.policy().RetryBackoff.Limit, p.status.LastAttempted
	return limit != nil && sync != nil && sync.Failure != nil && sync.Failure.Count > *limit
}
