package executor

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// summarize returns the planner's summary of the object of an action, with its health if the action asks for that.
func (r *reconciliation) summarize(release *core.Release, action hook.Action, obj *unstructured.Unstructured) *hook.Workload {
	workload := hook.Observe(obj)
	if !action.AssessHealth {
		return workload
	}
	live := apply.WatchConfig.Transform(obj.DeepCopy())
	verdict := live.Health
	switch rule, err := r.healthRuleFor(release, workload.Ref); {
	case live.Deleting:
	case err != nil:
		verdict = health.Verdict{Problem: core.ObjectProgressing, Message: "cannot look up its health rule: " + err.Error()}
	case rule != nil:
		// A rule cannot report a failure. Keep a failure that the built-in check has found, or the hook would never end.
		if byRule := r.healthBudget.Evaluate(rule, live.JSON, &live.RuleVerdict); byRule.Problem == "" || verdict.Problem != core.ObjectDegraded {
			verdict = byRule
		}
	case verdict.Problem == "":
		workload.LacksStatus = r.lacksStatus(obj)
	}
	workload.Health, workload.Message = verdict.Problem, verdict.Message
	return workload
}

// healthRuleFor returns the rule that the Release selects for an object, or nil. The rules are read once in a reconcile, and
// without a cache, because few hooks need them.
func (r *reconciliation) healthRuleFor(release *core.Release, object manifest.Ref) (*extensions.HealthRule, error) {
	if r.healthRules == nil {
		rules, err := health.SelectedRules(r.ctx, r.GetAPIReader(), release)
		if err != nil {
			return nil, err
		}
		r.healthRules = &rules
	}
	kind := object.GroupVersionKind()
	resource, err := r.destination.Target.CRDName(kind)
	if err != nil {
		return nil, err
	}
	return r.healthRules.For(schema.ParseGroupResource(resource).WithVersion(kind.Version)), nil
}

// lacksStatus reports whether an object is a custom resource that has no status, although its kind may have a status subresource.
func (r *reconciliation) lacksStatus(obj *unstructured.Unstructured) bool {
	ref := manifest.RefOf(obj)
	if status, _ := obj.Object["status"].(map[string]any); len(status) > 0 || !ref.IsCustom() {
		return false
	}
	client, err := r.destination.Target.Client(ref)
	if err == nil {
		_, err = client.Get(r.ctx, ref.Name, metav1.GetOptions{}, "status")
	}
	return !apierrors.IsNotFound(err)
}
