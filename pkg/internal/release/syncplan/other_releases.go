package syncplan

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// handoverInterval is the time between two checks of the orphans that are left for another Release. No watch reports a
// change of that Release's render.
const handoverInterval = 10 * time.Second

// OtherReleases is what the other Releases of a cluster need of the objects that this Release is about to delete.
// One commit can move an object from one Release to another, and the object must survive that.
type OtherReleases struct {
	// NewOwners names, for each object that another Release's render contains, that Release.
	NewOwners map[manifest.ID]types.NamespacedName
	// InUse are the Namespaces and CRDs that contain another Release, objects of another Release, or a protected object.
	InUse sets.Set[manifest.ID]
	// Behind are the Releases of the same source that have not rendered its latest commit yet. Since is when the wait for them began.
	Behind []string
	Since  time.Time
	// Unknown are the Releases of the same source that cannot render that commit, or did not render it in time.
	Unknown []string
	// Failure says why the contents of a Namespace or a CRD could not be listed.
	Failure *Failure
}

func (p *planner) otherReleases() OtherReleases {
	return ptr.Deref(p.others, OtherReleases{})
}

// otherReleasesStep returns the step that finds out what other Releases need of the objects. It returns done if that is
// already known, or if all the objects are already terminating.
func (p *planner) otherReleasesStep(removals []removal) Step {
	step := done
	for _, object := range removals {
		if p.others == nil && !p.Live[object.Ref].Terminating {
			step.Verb, step.Deletions = CheckOtherReleases, append(step.Deletions, p.deletionOf(object))
		}
	}
	return step
}

func (p *planner) waitForOtherReleases(reason, waiter string) Step {
	p.pollAgain(p.others.Since)
	return p.waitFor(reason, fmt.Sprintf("%s is waiting for other Releases of the same source to render its latest commit, "+
		"because they may take over objects: %s", waiter, text.List(p.others.Behind)))
}

// mayHaveMoved says why an object that holds data must not be deleted yet. It is empty if the object may be deleted.
func (p *planner) mayHaveMoved(ref manifest.Ref) string {
	unknown := p.otherReleases().Unknown
	if len(unknown) == 0 || !deletion.ContainsData(ref) || p.Live[ref].Terminating {
		return ""
	}
	return fmt.Sprintf("%s may have moved to Release %s, which has not synced the latest commit of the same source; "+
		"fix, unpin or sync that Release, or delete the object yourself", ref, unknown[0])
}

// leaveForOtherReleases records which orphans stay because of another Release, and returns the removals that remain.
func (p *planner) leaveForOtherReleases(orphans []manifest.Placed, removals []removal) (remaining []removal) {
	p.leftForOthers = nil
	for _, object := range orphans {
		if owner, found := p.otherReleases().NewOwners[object.ID()]; found && p.Live[object.Ref].Found {
			p.leftForOthers = append(p.leftForOthers, fmt.Sprintf("%s is waiting for Release %s to take it over", object.Ref, owner))
		}
	}
	for _, object := range removals {
		if reason := p.mayHaveMoved(object.Ref); reason != "" {
			p.leftForOthers = append(p.leftForOthers, reason)
		} else {
			remaining = append(remaining, object)
		}
	}
	if len(p.leftForOthers) > 0 {
		p.requeueAfter(handoverInterval)
	}
	return remaining
}
