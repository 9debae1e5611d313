package syncplan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Observation is what the watches show of one object.
type Observation struct {
	// Error says why the object cannot be watched. If it is set, nothing else is known about the object.
	Error *Failure
	// OwnedByOther is true if the object exists and has the owner label of another Release.
	OwnedByOther bool
	// IfShared is set for a CRD that is OwnedByOther. It is the observation that counts if the Release shares that CRD.
	IfShared *Observation

	// Found is true if the object exists and belongs to this Release. The fields below are set only if it is true.
	Found           bool
	UID             types.UID
	ResourceVersion string
	// Resource is the object's plural name and API group. For a custom resource, that is the name of its CRD.
	Resource string
	deletion.Annotations
	Fingerprint
	// MayInherit is true if the object has a field manager that a takeover may replace.
	MayInherit  bool
	Terminating bool
	Finalizers  []string
	Health      Health
	// Shared is set for a shared CRD that another Release has applied.
	Shared *SharedCRD
	HealthTimers

	// Running is true for a Job or a Pod with running containers, and Finished for one that has succeeded or failed.
	Running, Finished bool
	// DeferredTTL is the ttlSecondsAfterFinished that was left out of a Job, so that the Job stays until its result is stored.
	DeferredTTL *int64
}

// Health is the result of an object's health check. The zero value means healthy.
type Health struct {
	Problem core.ObjectHealth
	Message string
}

// HealthTimers describe the changes of an object's health that no watch reports.
type HealthTimers struct {
	// StatusDue is set if the object looks healthy only because its controller has not written a status yet. The object counts as
	// progressing until that time.
	StatusDue time.Time
	// SettlesAt is set if a workload looks healthy, but counts as progressing until that time because it was in a crash loop.
	SettlesAt time.Time
	// RetryHealth is true if something that the object's health depends on could not be read.
	RetryHealth bool
}

// objectsToObserve returns the objects that Plan looks up in Input.Live. The list may name an object twice.
func objectsToObserve(input Input) []manifest.Ref {
	// The list must not depend on an earlier observation.
	input.Live = nil
	p := &planner{Input: input, status: &input.Release.Status}
	var refs []manifest.Ref
	for _, object := range p.Content.Inventory(true) {
		refs = append(refs, object.Ref)
	}
	// The lists below can name an object under the API version of an earlier sync.
	switch {
	case p.Release.DeletionTimestamp != nil:
		refs = append(refs, runningWorkloads(p.Release)...)
		for _, object := range p.objectsToDelete() {
			refs = append(refs, object.Ref)
		}
	case p.unavailable() == "" && p.baseline() != p.Content:
		for _, object := range p.driftCandidates() {
			refs = append(refs, object.Ref)
		}
	}
	return refs
}
