package executor

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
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
	resource, err := r.prepareAssessor(release, workload.Ref)
	if err != nil {
		workload.Health, workload.Message = core.ObjectProgressing, "cannot look up its health rule: "+err.Error()
		return workload
	}
	object := apply.WatchConfig.Transform(obj.DeepCopy()).ForHealth()
	verdict, _ := r.assessor.Assess(resource, object, &r.healthBudget)
	// A rule cannot report a failure. Keep a failure that the built-in check has found, or the hook would never end.
	if verdict.Problem != "" && object.BuiltIn.Problem == core.ObjectDegraded {
		verdict = object.BuiltIn
	}
	workload.Health, workload.Message, workload.LacksStatus = verdict.Problem, verdict.Message, r.assessor.AwaitsStatus(resource, object)
	return workload
}

// prepareAssessor sets the assessor, and returns the resource of an object. The rules are read once in a reconcile, and without a
// cache, because few hooks need them.
func (r *reconciliation) prepareAssessor(release *core.Release, object manifest.Ref) (schema.GroupVersionResource, error) {
	if r.assessor == nil {
		rules, err := health.SelectedRules(r.ctx, r.GetAPIReader(), release)
		if err != nil {
			return schema.GroupVersionResource{}, err
		}
		r.assessor = &health.Assessor{Rules: rules, Discovery: r.destination.Target}
	}
	kind := object.GroupVersionKind()
	resource, err := r.destination.Target.CRDName(kind)
	return schema.ParseGroupResource(resource).WithVersion(kind.Version), err
}
