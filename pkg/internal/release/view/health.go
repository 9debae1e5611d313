package view

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// maxListedProblems is the maximum length of status.objects.problems.
const maxListedProblems = 100

// Health returns the health of each object of the current sync.
func (s Stored) Health() (*core.ReleaseHealth, error) {
	content, err := s.read(protocol.CurrentSync(s.Release).Number)
	if err != nil {
		return nil, err
	}
	return s.HealthOf(content), nil
}

// HealthOf is Health for a caller that has already read the content of the current sync.
func (s Stored) HealthOf(content *revision.Content) *core.ReleaseHealth {
	status := &s.Release.Status
	health := &core.ReleaseHealth{ObjectMeta: s.meta(), Healthy: metav1.ConditionUnknown, Message: "convoy has not reconciled the Release yet"}
	if condition := meta.FindStatusCondition(status.Conditions, core.ConditionHealthy); condition != nil {
		health.Healthy, health.Message = condition.Status, condition.Message
	}

	problems, drifted := map[core.ObjectReference]core.ObjectProblem{}, map[core.ObjectReference]bool{}
	for _, problem := range status.Objects.Problems {
		problems[core.ObjectReference{APIVersion: problem.APIVersion, Kind: problem.Kind, Namespace: problem.Namespace, Name: problem.Name}] = problem
	}
	for _, object := range status.Objects.Drift.Objects {
		drifted[object.ObjectReference] = true
	}
	someUnlisted := len(problems) >= maxListedProblems && int(status.Objects.Healthy)+len(problems) < int(status.Objects.Total)

	for i, object := range content.Objects() {
		ref := core.ObjectReference(object.Ref)
		state := core.ObjectState{ObjectReference: ref, Health: core.ObjectUnknown, Drifted: drifted[ref]}
		switch problem, listed := problems[ref]; {
		case object.PerSync != nil && (protocol.Reached(s.Release, core.StagePrune) || protocol.SkipsHooks(status.LastAttempted.Overrides)):
			// This Argo CD Sync hook has finished, or does not run in this sync, so its health does not matter.
			continue
		case health.Healthy == metav1.ConditionUnknown:
			state.Message = health.Message
		case listed:
			state.Health, state.Message = problem.Health, problem.Message
		case i >= int(status.LastAttempted.Applied):
			state.Message = "the current sync has not applied this object yet"
		case someUnlisted:
			state.Message = "the health is unknown because the Release has more unhealthy objects than its status can list"
		default:
			state.Health = core.ObjectHealthy
		}
		health.Objects = append(health.Objects, state)
	}
	return health
}
