package chaos

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// lateWriteKey identifies a write that the checker has attributed to a freeze.
type lateWriteKey struct {
	freeze  int
	release types.UID
	part    part
}

func describeWrite(c change) string {
	return fmt.Sprintf("%s of %s, at revision %d (%s),", c.name, c.version, c.at, c.seenAt.Format(logTime))
}

func (k *checker) checkObjectChange(c change) {
	before, existed := k.stored[c.uid]
	k.stored[c.uid] = c
	release := k.releases[c.release]
	defer k.trackDeployment(release, c.at)
	switch {
	case c.part == partEarly:
		if !c.deleting && (!existed || before.version != c.version) {
			k.checkGatesOfObject(c, release)
		}
	case c.deleting:
		if !before.deleting {
			k.checkDeletion(c, release)
		}
		if c.removedFromStore && !k.isRendered(c.part, release) {
			delete(release.objects, c.part)
		}
	case existed && before.version == c.version && before.release == c.release:
		// Kubernetes' own controllers write to the objects too.
	case release.objects[c.part] == c.version && !release.deleting:
		// convoy has repaired the effect of an outdated or late write.
	default:
		k.checkApply(c, release)
	}
}

func (k *checker) checkApply(c change, release *releaseState) {
	k.detectRollback(release, c.version)
	isCurrent := c.version == release.versions[release.current]
	if release.deleting || !isCurrent && release.hadVersionBefore(c.version) {
		if !k.wasInFlight(c, func(version string) bool { return version == c.version }) {
			k.violation(outdatedWrite, c.release, "%s was written after sync %d of %s (the Release's deletion had started: %t)",
				describeWrite(c), release.applied, release.versions[release.applied], release.deleting)
		}
		return
	}
	for _, hook := range release.hooks {
		if !hook.blocking || hook.Phase != core.PhasePreSync || !k.isExpectedIn(hook, syncID{c.release, release.current}) {
			continue
		}
		if last := release.latest(hook.HookReference); !k.passed(last, c.at) || last.version != c.version || last.sync != release.current {
			k.violation(pastFailure, c.release, "%s was written, and %s had %s", describeWrite(c), hook.Name, last)
		}
	}
	k.checkGatesOfObject(c, release)
	if isCurrent {
		release.applied = release.current
	}
	release.objects[c.part] = c.version
	k.events[appliedObject]++
}

// hadVersionBefore reports whether the version belongs to an earlier sync whose objects a newer sync has overwritten.
func (s *releaseState) hadVersionBefore(version string) bool {
	for number := range s.applied {
		if s.versions[number] == version && version != s.versions[s.applied] {
			return true
		}
	}
	return false
}

// detectRollback makes the next sync the current sync, if the next sync is an automatic rollback to this version. A rollback may
// have no hooks to run, so its writes are the first sign of it in the cluster.
func (k *checker) detectRollback(release *releaseState, version string) {
	next := k.reported.syncs[syncID{release.uid, release.current + 1}]
	if !next.automaticRollback {
		return
	}
	for number := range release.current {
		if earlier := k.reported.syncs[syncID{release.uid, number}]; earlier.completed && earlier.renderRef == next.renderRef && release.versions[number] == version {
			release.current++
			release.versions[release.current] = version
			return
		}
	}
}

// isRendered reports whether an object is in the render that was applied last, or in the render of a sync that has started since.
func (k *checker) isRendered(part part, release *releaseState) bool {
	return !release.deleting && (versionContains(release.versions[release.applied], part) || versionContains(release.versions[release.current], part))
}

func (k *checker) checkDeletion(c change, release *releaseState) {
	if _, known := release.objects[c.part]; !known {
		// An outdated or late write created the object, and that write has already been counted.
		return
	}
	if !release.deleting && !versionContains(release.versions[release.applied], c.part) {
		// If the failed sync wrote nothing, the first sign of its rollback is a prune.
		k.detectRollback(release, release.versions[release.applied])
	}
	switch {
	case k.isRendered(c.part, release):
		if !k.wasInFlight(c, func(version string) bool { return !versionContains(version, c.part) }) {
			k.violation(wrongDeletion, c.release, "%s was deleted during sync %d of %s", describeWrite(c), release.current, release.versions[release.current])
		}
	case !release.deleting:
		k.events[prunedObject]++
	default:
		for _, hook := range release.hooks {
			if last := release.latest(hook.HookReference); hook.blocking && hook.Phase == core.PhasePreDelete && !k.passed(last, c.at) {
				k.violation(pastFailure, c.release, "%s was deleted, and %s had %s", describeWrite(c), hook.Name, last)
			}
		}
	}
}

// wasInFlight reports whether a request that was in flight during a freeze explains a write, and counts the write if so. The
// write must arrive just after the frozen process continued, and must match the sync that the process was applying or pruning. A
// process has at most one request in flight for an object, so a freeze never explains a second write to the same object.
func (k *checker) wasInFlight(c change, matchesSync func(version string) bool) bool {
	for i, freeze := range k.freezes {
		sync, wasWriting := freeze.writing[c.release]
		key := lateWriteKey{i, c.release, c.part}
		if freeze.continuedAt < c.at && c.at <= freeze.replacedAt && wasWriting && matchesSync(k.releases[c.release].versions[sync]) && !k.lateWrites.Has(key) {
			k.lateWrites.Insert(key)
			k.events[lateWrite]++
			return true
		}
	}
	return false
}
