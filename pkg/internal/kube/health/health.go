// Package health determines whether a live object is healthy.
package health

import (
	"path"
	"slices"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Verdict is the health of an object. The zero value means healthy.
type Verdict struct {
	Problem core.ObjectHealth
	Message string
}

// BuiltIn returns the health of an object that has no health rule. It uses kstatus, except for the kinds that kstatus
// gets wrong. For example, it reports a running Job and a failed Pod as Current.
func BuiltIn(obj *unstructured.Unstructured) Verdict {
	switch ref := manifest.RefOf(obj); {
	case obj.GetDeletionTimestamp() != nil:
		return Verdict{core.ObjectProgressing, "it is being deleted"}
	case ref.Is(manifest.Job):
		return jobHealth(obj)
	case ref.Is(manifest.Pod):
		return podHealth(obj)
	case ref.Is(manifest.Workflow):
		return workflowHealth(obj)
	case ref.Is(rolloutKind):
		return rolloutHealth(obj)
	}
	result, err := status.Compute(withNumericGeneration(obj))
	switch {
	case err != nil:
		return Verdict{core.ObjectProgressing, err.Error()}
	case result.Status == status.CurrentStatus:
		return Verdict{}
	case result.Status == status.FailedStatus:
		return Verdict{core.ObjectDegraded, result.Message}
	default:
		return Verdict{core.ObjectProgressing, result.Message}
	}
}

func jobHealth(job *unstructured.Unstructured) Verdict {
	if _, complete := trueCondition(job, "Complete"); complete {
		return Verdict{}
	}
	if failed, ok := trueCondition(job, "Failed"); ok {
		return Verdict{core.ObjectDegraded, text.WithDetail(failed.Reason, failed.Message)}
	}
	return Verdict{core.ObjectProgressing, "it has not finished"}
}

func podHealth(pod *unstructured.Unstructured) Verdict {
	phase, _, _ := unstructured.NestedString(pod.Object, "status", "phase")
	restart, _, _ := unstructured.NestedString(pod.Object, "spec", "restartPolicy")
	_, ready := trueCondition(pod, "Ready")
	switch {
	case phase == "Succeeded", restart == "Always" && ready:
		return Verdict{}
	case phase == "Failed":
		return Verdict{core.ObjectDegraded, "it has failed"}
	case restart == "Always":
		return Verdict{core.ObjectProgressing, "it is not ready"}
	default:
		return Verdict{core.ObjectProgressing, "it has not finished"}
	}
}

func trueCondition(obj *unstructured.Unstructured, conditionType string) (status.BasicCondition, bool) {
	if parsed, err := status.GetObjectWithConditions(obj.Object); err == nil {
		for _, condition := range parsed.Status.Conditions {
			if condition.Type == conditionType && condition.Status == "True" {
				return condition, true
			}
		}
	}
	return status.BasicCondition{}, false
}

// Rules are the health rules that a Release has selected. If several rules match a resource, the first one is used.
type Rules []extensions.HealthRule

// For returns the rule for a resource, or nil.
func (r Rules) For(resource schema.GroupVersionResource) *extensions.HealthRule {
	apiVersion := resource.GroupVersion().String()
	for i, rule := range r {
		if !slices.Contains(rule.Resources, resource.Resource) && !slices.Contains(rule.Resources, "*") {
			continue
		}
		// A malformed pattern matches nothing, like a misspelled name.
		if matches, _ := path.Match(rule.APIVersion, apiVersion); matches {
			return &r[i]
		}
	}
	return nil
}

// EvaluateRule returns the health of an object, given as JSON, according to a rule. A rule that returns an error makes the object
// Progressing, because most such errors come from reading a status field that is not set yet.
func EvaluateRule(rule *extensions.HealthRule, data []byte, meter *expr.Meter) Verdict {
	obj := &unstructured.Unstructured{}
	if err := json.Unmarshal(data, &obj.Object); err != nil {
		return Verdict{core.ObjectProgressing, err.Error()}
	}
	// This status describes an earlier generation of the object, so the rule's result would be outdated.
	if observed, known := observedGeneration(obj); known && observed < obj.GetGeneration() {
		return generationNotSeen(obj)
	}
	variables := map[string]any{"object": obj.Object}
	healthy, err := meter.Bool(rule.RuleExpression, variables)
	if healthy && err == nil {
		return Verdict{}
	}
	if rule.MessageExpression != "" {
		if message, err := meter.String(rule.MessageExpression, variables); err == nil {
			return Verdict{core.ObjectProgressing, message}
		}
	}
	if err != nil {
		return Verdict{core.ObjectProgressing, "its health rule cannot be evaluated: " + err.Error()}
	}
	return Verdict{core.ObjectProgressing, "its health rule evaluates to false"}
}
