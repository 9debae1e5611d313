package chaos

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var (
	ownGate       = core.HookReference{Phase: core.PhasePreSync, Name: "check"}
	ownApproval   = core.HookReference{Phase: core.PhasePreSync, Name: "review"}
	policyScan    = core.HookReference{Phase: core.PhasePreSync, Name: "policy/p/scan"}
	policyReport  = core.HookReference{Phase: core.PhasePostSync, Name: "policy/p/report"}
	policyArchive = core.HookReference{Phase: core.PhasePreDelete, Name: "policy/p/archive"}
)

// restart drops the history so far, and gives the Release more hooks.
func (s *script) restart(hooks ...*hookPlan) {
	s.releaseInstance.hooks = append(s.releaseInstance.hooks, hooks...)
	s.changes, s.reported, s.sync, s.objects = nil, newReported(), 0, map[part]change{}
}

func gatePlan(ref core.HookReference) *hookPlan {
	return &hookPlan{HookReference: ref, weight: gateWeight, blocking: true, gate: true}
}

// passGate begins a sync whose gate succeeds.
func (s *script) passGate() {
	s.begin(0)
	s.run(ownGate, 0)
}

// approvalOf returns an approval of a version in sync 1.
func approvalOf(version int) subject {
	return subject{syncID{scriptedRelease, 1}, ownApproval, versionName(version)}
}

func (s *script) decide(action core.Action, about subject) {
	s.requested.decisions = append(s.requested.decisions, decision{subject: about, action: action, at: s.now()})
}

// recordApproval adds the HookRun of an approval that has succeeded in the current sync.
func (s *script) recordApproval(action core.Action, about subject) {
	s.reported.records = append(s.reported.records, record{
		runID: runID{scriptedRelease, core.RunReference{HookReference: ownApproval, Sync: s.sync, Attempt: 1}},
		spec:  core.HookRunSpec{State: core.HookSucceeded, CompletedAt: &metav1.Time{}, Decisions: []core.Request{{Action: action, Reason: about.String()}}},
	})
}

// awaitingApproval returns a script that begins sync 1 of version 0, waits for an approval, and goes on with then.
func awaitingApproval(then func(*script)) func(*script) {
	return func(s *script) {
		s.restart(gatePlan(ownGate), newApproval(ownApproval.Name))
		s.passGate()
		then(s)
	}
}

func (s *script) createPolicy() *policyPlan {
	policy := &policyPlan{name: "p", hooks: []*hookPlan{gatePlan(policyScan), {HookReference: policyReport}, gatePlan(policyArchive)}}
	for _, hook := range policy.hooks {
		hook.policy = policy
	}
	s.requested.policies, s.reported.policies[policy.name] = []*policyPlan{policy}, lifetime{createdAt: s.now()}
	return policy
}

func (s *script) deletePolicy(policy *policyPlan) {
	policy.deleted, policy.deletedAfter = true, s.now()
	s.reported.policies[policy.name] = lifetime{createdAt: s.reported.policies[policy.name].createdAt, deletedAt: s.now()}
}

func (s *script) finishSync() {
	s.run(migrate, 0)
	s.apply()
	s.run(verify, 0)
	s.complete()
}

const otherRelease types.UID = "other"

// addOther adds a second Release, which has no hooks.
func (s *script) addOther() *releaseInstance {
	s.requested.instances[otherRelease] = &releaseInstance{name: string(otherRelease), uid: otherRelease}
	return s.requested.instances[otherRelease]
}

func (s *script) writeOther(version int, parts ...part) {
	for _, part := range parts {
		s.add(change{release: otherRelease, uid: otherRelease + types.UID(part), part: part, version: versionName(version)})
	}
}

// commitBoth makes a commit that gives both Releases a version.
func (s *script) commitBoth(version int) {
	s.commit = fmt.Sprint("commit-", len(s.requested.commits))
	s.requested.commits = append(s.requested.commits, commit{hash: s.commit, at: s.now(), versions: map[string]string{
		s.releaseInstance.name: versionName(version), string(otherRelease): versionName(version),
	}})
}

// dependant returns a script in which the Release depends on another, both have deployed version 1, and version 3 is committed.
func dependant(then func(*script)) func(*script) {
	return func(s *script) {
		s.restart()
		s.releaseInstance.dependsOn = s.addOther().name
		s.commitBoth(1)
		s.writeOther(1, partCronJob, partConfig)
		s.deliver(1)
		s.commitBoth(3)
		then(s)
	}
}

var gateCases = map[string]checkerCase{
	"a gate comes before the early object and before hooks with a lower weight": {
		script: func(s *script) { s.restart(gatePlan(ownGate)); s.passGate(); s.write(partEarly, 0); s.finishSync() },
	},
	"the early object is applied before the gate starts": {
		script: func(s *script) { s.restart(gatePlan(ownGate)); s.begin(0); s.write(partEarly, 0) },
		want:   counts{beforeGate: 1},
	},
	"the early object is applied after the gate has failed": {
		script:     func(s *script) { s.restart(gatePlan(ownGate)); s.begin(0); s.run(ownGate, 1); s.write(partEarly, 0) },
		want:       counts{beforeGate: 1},
		wantEvents: []eventKind{failedGate},
	},
	"a suspended Job is created when only the gate of the previous sync has passed": {
		script: func(s *script) {
			s.restart(gatePlan(ownGate))
			s.passGate()
			s.begin(0)
			s.add(change{uid: "held", hook: migrate, sync: 2, suspendedOrGated: true})
		},
		want: counts{beforeGate: 1},
	},

	"an approval lets its own sync go on": {
		script: awaitingApproval(func(s *script) {
			s.decide(core.ActionApprove, approvalOf(0))
			s.recordApproval(core.ActionApprove, approvalOf(0))
			s.finishSync()
		}),
		wantEvents: []eventKind{grantedApproval},
	},
	"a hook starts before the approval": {
		script: awaitingApproval(func(s *script) { s.run(migrate, 0); s.decide(core.ActionApprove, approvalOf(0)) }),
		want:   counts{wrongApproval: 1},
	},
	"a hook starts after a rejection": {
		script: awaitingApproval(func(s *script) { s.decide(core.ActionReject, approvalOf(0)); s.run(migrate, 0) }),
		want:   counts{wrongApproval: 1},
	},
	"an approval is used for another render": {
		script: awaitingApproval(func(s *script) { s.decide(core.ActionApprove, approvalOf(1)); s.write(partEarly, 0) }),
		want:   counts{wrongApproval: 1},
	},
	"an approval is used for the next sync of the same render": {
		script: awaitingApproval(func(s *script) { s.decide(core.ActionApprove, approvalOf(0)); s.passGate(); s.run(migrate, 0) }),
		want:   counts{wrongApproval: 1},
	},
	"a HookRun counts a decision about another sync": {
		script: awaitingApproval(func(s *script) { s.passGate(); s.recordApproval(core.ActionApprove, approvalOf(0)) }),
		want:   counts{wrongApproval: 1},
	},
	"a HookRun counts a rejection as an approval": {
		script: awaitingApproval(func(s *script) { s.recordApproval(core.ActionReject, approvalOf(0)) }),
		want:   counts{wrongApproval: 1},
	},

	"a sync runs the hooks of its policy": {
		script: func(s *script) {
			s.createPolicy()
			s.begin(1)
			s.run(policyScan, 0)
			s.finishSync()
			s.run(policyReport, 0)
		},
		wantEvents: []eventKind{policySync, policyRun},
	},
	"a policy does not apply to a sync that has begun": {
		script: func(s *script) { s.begin(1); s.write(partEarly, 1); s.createPolicy(); s.finishSync() },
	},
	"a policy does not apply to an automatic rollback": {
		script: func(s *script) { s.failWave(); s.run(alert, 0); s.createPolicy(); s.rollBack(0) },
	},
	"deleting a policy lets a blocked sync go on": {
		script: func(s *script) {
			policy := s.createPolicy()
			s.begin(1)
			s.run(policyScan, 1)
			s.deletePolicy(policy)
			s.finishSync()
		},
		wantEvents: []eventKind{releasedSync, failedPolicyGate},
	},
	"a hook starts without the gate of a policy that is deleted only later": {
		script: func(s *script) { policy := s.createPolicy(); s.begin(1); s.run(migrate, 0); s.deletePolicy(policy) },
		want:   counts{withoutPolicy: 1},
	},
	"the Release's gate starts before the policy's gate": {
		script: func(s *script) { s.restart(gatePlan(ownGate)); s.createPolicy(); s.passGate() },
		want:   counts{withoutPolicy: 1},
	},
	"a sync completes without the policy's postSync hook": {
		script: func(s *script) { s.createPolicy(); s.begin(1); s.run(policyScan, 0); s.finishSync() },
		want:   counts{withoutPolicy: 1},
	},
	"a deletion goes on without the policy's gate": {
		script: func(s *script) {
			s.createPolicy()
			s.reported.deletionBeganAfter[scriptedRelease] = s.now()
			s.deleteRelease(0)
		},
		want: counts{withoutPolicy: 1},
	},
	"a hook with runAs runs in another namespace": {
		script: func(s *script) {
			s.createPolicy().runAs = &core.RunAs{Namespace: "platform"}
			s.begin(1)
			s.run(policyScan, 0)
		},
		want: counts{withoutPolicy: 1},
	},

	"a dependant follows its dependency": {
		script:     dependant(func(s *script) { s.writeOther(3, partCronJob, partConfig); s.deliver(3) }),
		wantEvents: []eventKind{dependantSync},
	},
	"a dependant is deployed while its dependency has the previous commit": {
		script: dependant(func(s *script) { s.deliver(3) }),
		want:   counts{beforeDependency: 1},
	},
	"a dependant is deployed between the waves of its dependency": {
		script: dependant(func(s *script) { s.writeOther(3, partCronJob); s.deliver(3) }),
		want:   counts{beforeDependency: 1},
	},
	"a dependant may return to a version that it has deployed": {
		script: dependant(func(s *script) { s.deliver(1) }),
	},
	"a dependency is deleted before its dependant": {
		script: func(s *script) {
			s.addOther().dependsOn = s.releaseInstance.name
			s.writeOther(1, partConfig)
			s.deleteRelease(0)
		},
		want: counts{beforeDependency: 1},
	},
}
