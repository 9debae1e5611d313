package chaos

import (
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// policiesOf returns the policies that were certainly created before a sync or a deletion began. It goes by the order of the
// writes in convoy's etcd, and not by the policies that the status names.
func (k *checker) policiesOf(id syncID, phase core.HookPhase) []*policyPlan {
	beganAfter := k.reported.syncs[id].beganAfter
	if isDeletePhase(phase) {
		beganAfter = k.reported.deletionBeganAfter[id.release]
	}
	return slices.DeleteFunc(slices.Clone(k.requested.policies), func(policy *policyPlan) bool {
		stored, wasStored := k.reported.policies[policy.name]
		wasDeleted := stored.deletedAt != 0 && stored.deletedAt < beganAfter
		return policy.namespace != k.releases[id.release].namespace || !wasStored || stored.createdAt > beganAfter || wasDeleted
	})
}

// closedGates returns the gates that have not passed at a revision of the cluster. phase is preSync or preDelete.
func (k *checker) closedGates(id syncID, phase core.HookPhase, at revision) []*hookPlan {
	if phase == core.PhasePreSync && k.reported.syncs[id].automaticRollback {
		return nil
	}
	hooks := slices.Clone(k.releases[id.release].hooks)
	for _, policy := range k.policiesOf(id, phase) {
		if !policy.deleted || at <= policy.deletedAfter {
			hooks = append(hooks, policy.hooks...)
		}
	}
	return slices.DeleteFunc(hooks, func(hook *hookPlan) bool { return !hook.gate || hook.Phase != phase || k.gateHasPassed(id, hook, at) })
}

// gateHasPassed accepts any run of the sync, because a gate that has passed may be running again after a retry.
func (k *checker) gateHasPassed(id syncID, gate *hookPlan, at revision) bool {
	if gate.kind == core.HookApproval {
		return slices.ContainsFunc(k.requested.decisions, func(d decision) bool {
			return d.action == core.ActionApprove && d.at < at && d.subject == subject{id, gate.HookReference, k.renderRefs[id]}
		})
	}
	return slices.ContainsFunc(k.releases[id.release].runs, func(r *run) bool {
		return r.hook == gate.HookReference && (r.sync == id.number || isDeletePhase(gate.Phase)) && k.passed(r, at)
	})
}

// requireGates reports each gate that should have held a write back, because it has not passed and has a lower rank.
func (k *checker) requireGates(c change, sync int64, phase core.HookPhase, rank int) {
	for _, gate := range k.closedGates(syncID{c.release, sync}, phase, c.at) {
		kind := beforeGate
		switch {
		case gate.rank() >= rank:
			continue
		case gate.kind == core.HookApproval:
			kind = wrongApproval
		case gate.policy != nil:
			kind = withoutPolicy
		}
		k.violation(kind, c.release, "%s was written before %s %s had passed in sync %d", describeWrite(c), phase, gate.Name, sync)
	}
}

// checkGatesOfWorkload checks the first write of a workload. Even a suspended Job is a change that has to wait for the gates.
func (k *checker) checkGatesOfWorkload(c change) {
	hook := k.requested.hook(c.release, c.hook)
	if c.renderRef != "" && !isDeletePhase(hook.Phase) {
		k.renderRefs[syncID{c.release, c.sync}] = c.renderRef
	}
	if hook.policy != nil && hook.policy.runAs != nil && c.namespace != hook.policy.runAs.Namespace {
		k.violation(withoutPolicy, c.release, "%s was created in namespace %q, and not in that of runAs", describeWrite(c), c.namespace)
	}
	switch {
	case isDeletePhase(hook.Phase):
		k.requireGates(c, c.sync, core.PhasePreDelete, hook.rank())
	case hook.Phase == core.PhaseSyncFailed:
		// These hooks may report the failure of a gate.
	case c.sync > 0:
		// The sync of a chart hook is unknown if convoy never stored its UID. Such a Job never starts.
		k.requireGates(c, c.sync, core.PhasePreSync, hook.rank())
	}
}

// checkGatesOfObject checks a write that gives an object a new version.
func (k *checker) checkGatesOfObject(c change, release *releaseState) {
	sync := release.current
	if c.version != release.versions[sync] {
		for number, version := range release.versions {
			// This is a rollback, or an outdated write that another check finds.
			if version == c.version && len(k.closedGates(syncID{c.release, number}, core.PhasePreSync, c.at)) == 0 {
				return
			}
		}
		// The write belongs to a sync in which no hook has started.
		sync++
	}
	k.requireGates(c, sync, core.PhasePreSync, lastRank)
}

// checkPolicyHooksRan checks a sync that has completed. Only the deletion of a policy excuses the sync from that policy's hooks.
func (k *checker) checkPolicyHooksRan(id syncID, report syncReport) {
	if !report.completed || report.automaticRollback {
		return
	}
	for _, policy := range k.policiesOf(id, core.PhasePreSync) {
		if deletedAt := k.reported.policies[policy.name].deletedAt; deletedAt != 0 && deletedAt <= report.completedAt {
			k.events[releasedSync]++
			continue
		}
		k.events[policySync]++
		for _, hook := range policy.hooks {
			if hook.kind != core.HookApproval && !isDeletePhase(hook.Phase) && !k.hasRun(id, hook.HookReference) {
				k.violation(withoutPolicy, id.release, "sync %d completed without %s", id.number, hook.Name)
			}
		}
	}
}

// checkApprovalRecord checks that each decision in a finished HookRun was meant for that run, and that they explain its result.
func (k *checker) checkApprovalRecord(record record) {
	id, spec := syncID{record.release, record.Sync}, record.spec
	want := subject{id, record.HookReference, k.renderRefs[id]}
	var result core.HookState
	for _, decision := range spec.Decisions {
		if decision.Reason != want.String() {
			k.violation(wrongApproval, record.release, "the HookRun of %s has a decision about %s", want, decision.Reason)
		}
		if decision.Action == core.ActionReject {
			result = core.HookFailed
		} else if result == "" {
			result = core.HookSucceeded
		}
	}
	if spec.State != result {
		k.violation(wrongApproval, record.release, "the HookRun of %s says %s, but has the decisions %v", want, spec.State, spec.Decisions)
	}
	k.count(grantedApproval, spec.State == core.HookSucceeded)
	k.count(rejectedApproval, spec.State == core.HookFailed)
}
