// Package hookplan predicts which hooks a sync would run, and with which workloads, without running any.
package hookplan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// emptyCell stands for a value that is not set in the table of a plan.
const emptyCell = "-"

// Input contains the data from which a plan is computed. If the Cluster or the render could not be read, Cluster or Content is an
// empty object, and Unknown contains the corresponding variable.
type Input struct {
	Release *core.Release
	Cluster *core.Cluster
	Content *revision.Content
	Unknown []unknownVariable
}

// unknownVariable is a variable of conditions and templates whose value is not available. Plan searches the text of each
// expression for the variable. A false match is possible, but only makes Plan report a result as unknown.
type unknownVariable struct {
	pattern *regexp.Regexp
	// source names the origin of the value, for messages.
	source string
}

var (
	UnknownCluster = unknownVariable{regexp.MustCompile(`\bcluster\b`), "the Cluster"}
	UnknownRender  = unknownVariable{regexp.MustCompile(`\bsync\b`), "the render"}
	unknownFailure = unknownVariable{regexp.MustCompile(`\bsync\b.*\bfailure\b`), "the sync's failure"}

	templateAction = regexp.MustCompile(`\{\{.*?\}\}`)
)

// PlannedHook is a hook together with the prediction of whether it would run, and with which workload.
type PlannedHook struct {
	hook.Hook
	// condition describes the result of the hook's "if" expression.
	condition string
	// Workload is nil if the hook would not run, or if the workload cannot be built. In the second case, problem contains the
	// reason.
	Workload *unstructured.Unstructured
	problem  string
	// Err is set if the condition or the template has a mistake.
	Err error
}

// Plan returns all hooks in the order in which they would start.
func Plan(input Input) []PlannedHook {
	scope := hook.NewScope(input.Release, input.Cluster, input.Content)
	var hooks []PlannedHook
	for _, phase := range protocol.Phases {
		unknown := input.Unknown
		if phase == core.PhaseSyncFailed && !protocol.IsOpen(input.Release, phase) {
			unknown = append([]unknownVariable{unknownFailure}, unknown...)
		}
		for _, h := range scope.Hooks(phase) {
			hooks = append(hooks, planHook(scope, h, unknown))
		}
	}
	return hooks
}

func planHook(scope *hook.Scope, h hook.Hook, unknown []unknownVariable) PlannedHook {
	result := PlannedHook{Hook: h, condition: "yes"}
	if missing := missingInput(unknown, h.If); missing != "" {
		result.condition = "unknown: the condition depends on " + missing
	} else if wanted, err := scope.EvaluateIf(h); err != nil && h.FailsClosed() {
		return PlannedHook{Hook: h, condition: "fails: the condition cannot be evaluated: " + err.Error(), Err: err}
	} else if err != nil {
		return PlannedHook{Hook: h, condition: "no: the condition cannot be evaluated: " + err.Error(), Err: err}
	} else if !wanted {
		return PlannedHook{Hook: h, condition: "no: the condition is false"}
	}

	if h.Kind == string(core.HookApproval) && h.Spec() != nil {
		return result
	}
	if missing := missingInput(unknown, templateActions(h.Spec())...); missing != "" {
		result.problem = "the template depends on " + missing
	} else if workload, err := scope.Build(h, 1); err != nil {
		result.problem, result.Err = "the template cannot be expanded: "+err.Error(), err
	} else {
		result.Workload = redactSecret(workload)
	}
	return result
}

// missingInput returns the source of the first unknown variable that the expressions use, or an empty string if they use none.
func missingInput(unknown []unknownVariable, expressions ...string) string {
	for _, variable := range unknown {
		for _, expression := range expressions {
			if variable.pattern.MatchString(expression) {
				return variable.source
			}
		}
	}
	return ""
}

func templateActions(spec *core.LifecycleHookSpec) []string {
	// Marshaling an API type cannot fail.
	data, _ := json.Marshal(spec)
	return templateAction.FindAllString(string(data), -1)
}

// redactSecret hides the values of a Secret and keeps its keys. It returns objects of other kinds unchanged.
func redactSecret(obj *unstructured.Unstructured) *unstructured.Unstructured {
	if !manifest.RefOf(obj).Is(manifest.Secret) {
		return obj
	}
	const hidden = "(hidden)"
	for _, field := range []string{"data", "stringData"} {
		if values, ok := obj.Object[field].(map[string]any); ok {
			for key := range values {
				values[key] = hidden
			}
		} else {
			delete(obj.Object, field)
		}
	}
	unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return obj
}

// Row returns the hook's cells in the table of a plan.
func (p PlannedHook) Row() []string {
	timeout := emptyCell
	if p.Timeout != nil {
		timeout = p.Timeout.Duration.String()
	}
	kind := p.Kind
	if p.Gate {
		kind += " (gate)"
	}
	return []string{
		protocol.FieldName(p.Phase), fmt.Sprint(p.Weight), p.Name, kind, string(p.Source),
		cmp.Or(string(p.RunAfter), emptyCell), timeout, string(p.OnFailure), cmp.Or(p.If, emptyCell), p.Prediction(),
	}
}

// Prediction says whether the hook would run, or why that is not known.
func (p PlannedHook) Prediction() string {
	if p.problem == "" {
		return p.condition
	}
	return p.condition + "; " + p.problem
}

// SpecOf returns the spec of a hook, or nil if the lifecycle does not define the hook.
func SpecOf(hooks *core.ReleaseLifecycle, ref core.HookReference) *core.LifecycleHookSpec {
	specs := protocol.Hooks(hooks, ref.Phase)
	if i := slices.IndexFunc(specs, func(spec core.LifecycleHookSpec) bool { return spec.Name == ref.Name }); i >= 0 {
		return &specs[i]
	}
	return nil
}
