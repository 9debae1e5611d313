package health

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

var rolloutKind = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}

// annotationWorkloadGeneration is where Argo Rollouts records the generation of the workload that spec.workloadRef names.
const annotationWorkloadGeneration = "rollout.argoproj.io/workload-generation"

// rolloutHealth returns the health of an Argo Rollout. It has no Ready condition, and reports its progress in status.phase.
func rolloutHealth(rollout *unstructured.Unstructured) Verdict {
	status := statusOf(rollout)
	if observed, known := observedGeneration(rollout); !known || observed != rollout.GetGeneration() {
		return generationNotSeen(rollout)
	}
	// The annotation stays when spec.workloadRef is removed.
	workload, _, _ := unstructured.NestedString(rollout.Object, "spec", "workloadRef", "name")
	if generation := rollout.GetAnnotations()[annotationWorkloadGeneration]; workload != "" && generation != "" && status["workloadObservedGeneration"] != generation {
		return Verdict{core.ObjectProgressing, "its controller has not yet seen generation " + generation + " of the workload " + workload}
	}
	message, _ := status["message"].(string)
	switch status["phase"] {
	case "Healthy":
		return Verdict{}
	case "Degraded":
		return Verdict{core.ObjectDegraded, text.WithDetail("the rollout has failed", message)}
	case "Paused":
		return Verdict{core.ObjectProgressing, text.WithDetail("the rollout is paused", message)}
	default:
		return Verdict{core.ObjectProgressing, text.WithDetail("the rollout has not finished", message)}
	}
}
