package chaos

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// excusedWrite is a write that was put down to a freeze.
type excusedWrite struct {
	freeze  int
	release types.UID
	part    part
}

func describeWrite(c change) string {
	return fmt.Sprintf("%s of %s, at revision %d (%s),", c.name, c.version, c.at, c.seenAt.Format(logTime))
}

func (k *checker) seeObject(c change) {
	before, existed := k.stored[c.uid]
	k.stored[c.uid] = c
	release := k.releases[c.release]
	switch {
	case c.deleting:
		if !before.deleting {
			k.seeDeletion(c, release)
		}
		if c.gone && !k.isHeld(c.part, release) {
			delete(release.objects, c.part)
		}
	case existed && before.version == c.version && before.release == c.release:
		// Kubernetes' own controllers write to the objects too.
	case release.objects[c.part] == c.version && !release.deleting:
		// convoy has repaired what an outdated or a late write did.
	default:
		k.seeApply(c, release)
	}
}

func (k *checker) seeApply(c change, release *releaseState) {
	k.noteRollback(release, c.version)
	isCurrent := c.version == release.versions[release.current]
	if release.deleting || !isCurrent && release.hadVersionBefore(c.version) {
		if !k.wasInFlight(c, func(version string) bool { return version == c.version }) {
			k.violation(outdatedWrite, c.release, "%s was written after sync %d of %s (the Release's deletion had begun: %t)",
				describeWrite(c), release.applied, release.versions[release.applied], release.deleting)
		}
		return
	}
	for _, hook := range release.hooks {
		if !hook.gate || hook.Phase != core.PhasePreSync || !k.isDueIn(hook, syncID{c.release, release.current}) {
			continue
		}
		if gate := release.latest(hook.HookReference); !k.passed(gate, c.at) || gate.version != c.version || gate.sync != release.current {
			k.violation(pastGate, c.release, "%s was written, and %s had %s", describeWrite(c), hook.Name, gate)
		}
	}
	if isCurrent {
		release.applied = release.current
	}
	release.objects[c.part] = c.version
	k.events[appliedObject]++
}

// hadVersionBefore reports whether a version is that of a sync which a newer one has since written over.
func (s *releaseState) hadVersionBefore(version string) bool {
	for number := range s.applied {
		if s.versions[number] == version && version != s.versions[s.applied] {
			return true
		}
	}
	return false
}

// noteRollback makes the next sync the current one, if it is an automatic rollback to this version.
// Such a sync may run no hook, so its writes are the first sign of it on the cluster.
func (k *checker) noteRollback(release *releaseState, version string) {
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

// isHeld reports whether an object is in the render that was applied last, or in that of a sync that has begun since.
func (k *checker) isHeld(part part, release *releaseState) bool {
	return !release.deleting && (holds(release.versions[release.applied], part) || holds(release.versions[release.current], part))
}

func (k *checker) seeDeletion(c change, release *releaseState) {
	if _, known := release.objects[c.part]; !known {
		// An outdated or a late write made it, and has been counted.
		return
	}
	if !release.deleting && !holds(release.versions[release.applied], c.part) {
		// A rollback of a sync that wrote nothing begins with its prune.
		k.noteRollback(release, release.versions[release.applied])
	}
	switch {
	case k.isHeld(c.part, release):
		if !k.wasInFlight(c, func(version string) bool { return !holds(version, c.part) }) {
			k.violation(wrongDeletion, c.release, "%s was deleted during sync %d of %s", describeWrite(c), release.current, release.versions[release.current])
		}
	case !release.deleting:
		k.events[prunedObject]++
	default:
		for _, hook := range release.hooks {
			if gate := release.latest(hook.HookReference); hook.gate && hook.Phase == core.PhasePreDelete && !k.passed(gate, c.at) {
				k.violation(pastGate, c.release, "%s was deleted, and %s had %s", describeWrite(c), hook.Name, gate)
			}
		}
	}
}

// wasInFlight reports whether a request that was under way at a freeze explains a write, and counts it if so. The write has
// to land just after the process continued, and to fit the sync that was being applied or pruned when it was frozen.
// A process has at most one request under way for an object, so a second write to that object is not excused.
func (k *checker) wasInFlight(c change, fits func(version string) bool) bool {
	for i, freeze := range k.freezes {
		sync, wasWriting := freeze.writing[c.release]
		key := excusedWrite{i, c.release, c.part}
		if freeze.continuedAt < c.at && c.at <= freeze.replacedAt && wasWriting && fits(k.releases[c.release].versions[sync]) && !k.excused.Has(key) {
			k.excused.Insert(key)
			k.events[lateWrite]++
			return true
		}
	}
	return false
}
