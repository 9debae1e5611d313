package syncplan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// Verb says what a Step does.
type Verb string

// These steps use only convoy's own API.
const (
	// None ends the reconcile.
	None Verb = ""
	// Observe does nothing. A sync has begun, and Plan needs a new Input with that sync's objects.
	Observe Verb = "Observe"
	// StoreStatus does nothing either. It has the status stored before the reconcile goes on.
	StoreStatus Verb = "StoreStatus"
	// StoreNextSync stores Rendered as the revision of the next sync. It sets Outcome.Next or Outcome.NotStored.
	StoreNextSync Verb = "StoreNextSync"
	// RefreshNextSync updates the revision that an earlier reconcile stored for the next sync, because the current sync may
	// have applied more objects since then. It sets Outcome.Next or Outcome.NotStored, or neither if the revision was deleted
	// or is outdated.
	RefreshNextSync Verb = "RefreshNextSync"
	// StoreRollback stores the render of status.lastHealthy as the revision of the next sync. Its outcome is that of RefreshNextSync.
	StoreRollback Verb = "StoreRollback"
	// RemoveFinalizer lets the API server delete the Release. It is the last step of its reconcile.
	RemoveFinalizer Verb = "RemoveFinalizer"
)

// These steps read the target cluster.
const (
	// DryRun sends Objects to the cluster as a dry run. It sets Outcome.Failures.
	DryRun Verb = "DryRun"
	// Reserve checks that no Release of another shard has, or is about to create, the new objects of the sync. It sets Outcome.Failures.
	Reserve Verb = "Reserve"
	// DryRunRequest finds out what a sync of Rendered would change, for a user who has asked. It sets Outcome.DryRun.
	DryRunRequest Verb = "DryRunRequest"
	// CheckOtherReleases finds out what other Releases need of the objects in Deletions. It sets Outcome.Others.
	CheckOtherReleases Verb = "CheckOtherReleases"
	// CheckDeletions finds out whether the objects in Deletions have been deleted. It sets Outcome.Deleted.
	CheckDeletions Verb = "CheckDeletions"
	// CheckDrift compares Objects, which belong to Input.Deployed, with the cluster. It sets Outcome.DriftChecks and Outcome.Failures.
	CheckDrift Verb = "CheckDrift"
	// StoreComparison stores the comparison that releases/diff serves, under the ID in Comparison. It sets Outcome.Comparison.
	StoreComparison Verb = "StoreComparison"
)

// These steps change the target cluster. Each sets Outcome.Failures.
const (
	// CreateNamespace applies the namespace that syncPolicy.createNamespace asks for.
	CreateNamespace Verb = "CreateNamespace"
	// Apply applies Objects tier by tier, and stops after a tier in which one fails. It sets Outcome.Applied and Outcome.DriftChecks.
	Apply Verb = "Apply"
	// Repair applies Objects, which belong to Input.Deployed, again. It sets Outcome.DriftChecks.
	Repair Verb = "Repair"
	// Delete deletes the objects in Deletions. It sets Outcome.Deleted.
	Delete Verb = "Delete"
	// RestoreJobTTL gives Jobs the ttlSecondsAfterFinished that was left out when they were applied.
	RestoreJobTTL Verb = "RestoreJobTTL"
)

// ChangesCluster reports whether a step with this verb writes to the target cluster.
func (v Verb) ChangesCluster() bool {
	return slices.Contains([]Verb{CreateNamespace, Apply, Repair, Delete, RestoreJobTTL}, v)
}

// Step is what the syncer does next. The comment of each Verb says which fields it uses.
type Step struct {
	Verb    Verb
	Objects []manifest.Object
	// Skip holds those of Objects that are not sent, because the sync leaves them out or they have not changed.
	Skip      sets.Set[manifest.Ref]
	Deletions []core.ObjectDeletion
	Jobs      []manifest.Ref
	Rendered  *revision.Rendered
	// IsRollback is true if Rendered is the render of an earlier sync that a pin returns to.
	IsRollback bool
	// Overrides are the options that the user has given for a DryRunRequest.
	Overrides  *core.SyncOverrides
	Comparison string
	// AcceptsContent tells a CheckDrift step to accept the live value of a field if Input.Content gives the field that value.
	AcceptsContent bool
	// KeepsNamespace tells a Repair step not to change the metadata of the target namespace, but only to create it if it is missing.
	KeepsNamespace bool
	// Cause says why a sync is rolled back, or why the finalizer is removed although objects may be left.
	Cause string

	// reapplies is true for an Apply of objects that the sync had already applied, and that were then deleted.
	// unblocks is also true if a wave is waiting for those objects.
	reapplies, unblocks bool
}

// ToSend returns those of the objects that the step does not skip.
func (s Step) ToSend(objects []manifest.Object) []manifest.Object {
	return filter(objects, func(object manifest.Object) bool { return !s.Skip.Has(object.Ref) })
}

// Outcome is the result of a Step.
type Outcome struct {
	// Failures are the requests to the target cluster that failed.
	Failures []Failure
	// Applied counts the first objects of the step that do not have to be applied again. It includes skipped objects.
	Applied int
	// DriftChecks are the results for the objects that the step has applied or compared.
	DriftChecks DriftChecks
	// Deleted says for each object, by UID, whether it was deleted. An object is missing if its request failed.
	Deleted map[types.UID]bool
	Others  *OtherReleases

	// Next is the content that has been stored for the next sync. NotStored says why the API server rejected it.
	Next      *revision.Content
	NotStored *core.RenderFailure
	DryRun    *core.DryRunStatus
	// Comparison is the ID of the stored comparison that the status should name. It may be empty.
	Comparison string
	// RetryAt is when to reconcile again, if the step was put off or has to be repeated.
	RetryAt time.Time
}

// filter returns a new slice with the items that keep reports true for.
func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
