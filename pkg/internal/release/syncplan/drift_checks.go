package syncplan

import (
	"maps"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// Fingerprint tells, without a request to the cluster, whether a live object may have changed.
type Fingerprint struct {
	// OwnedFields is a digest of the set of fields that convoy manages. Whoever changes or removes such a field takes it out of that set.
	OwnedFields string
	// Version changes with every edit. For a kind that has a generation, it does not change with the status.
	Version string
}

// DriftChecks remembers, for each object, the result of its last apply or comparison. It only saves requests: if it is lost,
// comparing the objects again gives the same results.
type DriftChecks map[manifest.ID]DriftCheck

// DriftCheck is the result of applying one object, or of comparing it with the cluster.
type DriftCheck struct {
	// Digest is the digest of the rendered object.
	Digest string
	// Fingerprint is that of the live object. It is zero if the object did not exist, or did not belong to the Release.
	Fingerprint
	// OwnsAllFields is true if convoy manages every field that it would apply. Then OwnedFields alone shows any drift.
	OwnsAllFields bool

	Drifted bool
	// Fields are the first few fields that differ. A missing object has none.
	Fields []string
	// Differences is a digest of everything that differs. For a Secret it leaves out the values, because it reaches the status.
	Differences string
	// RunsOnce is true for a Job, and for a Pod that is not restarted when it ends.
	RunsOnce bool

	// Accepted are the fields that differ but do not count as drift, because sync AcceptedFor gives them their live values.
	Accepted    []string
	AcceptedFor int64

	// ignoreRules is the digest of spec.ignoreDifferences at the time of the check.
	ignoreRules string
}

// isUpToDate reports whether repeating the check would give the same result.
func (c DriftCheck) isUpToDate(object manifest.Object, ignoreRules string, live Observation) bool {
	switch {
	case c.Digest != object.Digest || c.ignoreRules != ignoreRules:
		return false
	case !live.Found:
		return c.Version == ""
	case c.OwnsAllFields && !c.Drifted:
		return c.OwnedFields == live.OwnedFields
	default:
		return c.Version == live.Version
	}
}

func (p *planner) ignoreRulesDigest() string {
	if len(p.Release.Spec.IgnoreDifferences) == 0 {
		return ""
	}
	return naming.Hash(p.Release.Spec.IgnoreDifferences)
}

// isUnchanged reports whether applying the object is known to change nothing.
func (p *planner) isUnchanged(object manifest.Object, ignoreRules string) bool {
	check := p.DriftChecks[object.ID()]
	return !check.Drifted && len(check.Accepted) == 0 && check.isUpToDate(object, ignoreRules, p.Live[object.Ref])
}

// WithoutUnchanged returns those of the objects that applying may change.
func WithoutUnchanged(input Input, objects []manifest.Object) []manifest.Object {
	p := &planner{Input: input}
	rules := p.ignoreRulesDigest()
	return filter(objects, func(object manifest.Object) bool { return !p.isUnchanged(object, rules) })
}

// recordDriftChecks adds new results. It copies the map, because Plan must not change its Input.
func (p *planner) recordDriftChecks(results DriftChecks) {
	if len(results) == 0 {
		return
	}
	checks, rules := make(DriftChecks, max(len(p.DriftChecks), len(results))), p.ignoreRulesDigest()
	maps.Copy(checks, p.DriftChecks)
	for id, check := range results {
		check.ignoreRules = rules
		checks[id] = check
	}
	p.DriftChecks = checks
}

// forgetChecksOfFailedWrites keeps the next sync from skipping an object that the previous step may have changed. A request that
// timed out can still have been carried out, and the watch may not show that yet.
func (p *planner) forgetChecksOfFailedWrites() {
	if p.last.Verb != Apply || len(p.Outcome.Failures) == 0 {
		return
	}
	p.DriftChecks = maps.Clone(p.DriftChecks)
	for _, failure := range p.Outcome.Failures {
		delete(p.DriftChecks, failure.Object.ID())
	}
}

// trimDriftChecks forgets the results of all other objects.
func (p *planner) trimDriftChecks(objects []manifest.Object) {
	if len(p.DriftChecks) <= len(objects) {
		return
	}
	kept := make(DriftChecks, len(objects))
	for _, object := range objects {
		if check, found := p.DriftChecks[object.ID()]; found {
			kept[object.ID()] = check
		}
	}
	p.DriftChecks = kept
}

// unchecked returns those of the objects that have no up-to-date result.
func (p *planner) unchecked(objects []manifest.Object) []manifest.Object {
	rules := p.ignoreRulesDigest()
	return filter(objects, func(object manifest.Object) bool {
		check := p.DriftChecks[object.ID()]
		return !check.isUpToDate(object, rules, p.Live[object.Ref]) || len(check.Accepted) > 0 && check.AcceptedFor != p.syncBeingFixed()
	})
}

// intactDigest returns a digest of the fields that convoy manages on the live objects. It is stored while no object has drifted,
// so that a restarted syncer does not have to compare every object again.
func (p *planner) intactDigest(objects []manifest.Object) string {
	parts := []string{p.ignoreRulesDigest()}
	for _, object := range objects {
		if live := p.Live[object.Ref]; live.Found {
			parts = append(parts, object.Digest, live.OwnedFields)
		}
	}
	return naming.Hash(len(objects), parts)
}

// recordIntact records that the objects have not drifted, without comparing them.
func (p *planner) recordIntact(objects []manifest.Object) {
	results := DriftChecks{}
	for _, object := range objects {
		results[object.ID()] = DriftCheck{Digest: object.Digest, Fingerprint: p.Live[object.Ref].Fingerprint, OwnsAllFields: true}
	}
	p.recordDriftChecks(results)
}
