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
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// Input is what a plan is made from. Cluster and content are blanks where there is a gap.
type Input struct {
	Release *core.Release
	Cluster *core.Cluster
	Content *revision.Content
	Gaps    []gap
}

// gap is a variable whose value is not known. It is looked for in a hook's text, which errs on the side of not knowing.
type gap struct {
	variable *regexp.Regexp
	needs    string
}

var (
	ClusterGap  = gap{regexp.MustCompile(`\bcluster\b`), "the Cluster"}
	RevisionGap = gap{regexp.MustCompile(`\bsync\b`), "the render"}
	failureGap  = gap{regexp.MustCompile(`\bsync\b.*\bfailure\b`), "the sync's failure"}

	templateAction = regexp.MustCompile(`\{\{.*?\}\}`)
)

// Planned is a hook, and what would come of it.
type Planned struct {
	hook.Hook
	// condition is the result of its if.
	condition string
	// Workload is nil if the hook would not run, or if problem says why it cannot be shown.
	Workload *unstructured.Unstructured
	problem  string
}

// Plan returns all hooks in the order in which they would start.
func Plan(input Input) []Planned {
	scope := hook.NewScope(input.Release, input.Cluster, input.Content)
	var hooks []Planned
	for _, phase := range protocol.Phases {
		gaps := input.Gaps
		if phase == core.PhaseSyncFailed && !protocol.IsOpen(input.Release, phase) {
			gaps = append([]gap{failureGap}, gaps...)
		}
		for _, h := range scope.Hooks(phase) {
			hooks = append(hooks, planHook(scope, h, SpecOf(&input.Release.Lifecycle, h.HookReference), gaps))
		}
	}
	return hooks
}

func planHook(scope *hook.Scope, h hook.Hook, spec *core.LifecycleHookSpec, gaps []gap) Planned {
	result := Planned{Hook: h, condition: "yes"}
	if needs := needed(gaps, h.If); needs != "" {
		result.condition = "unknown: its if needs " + needs
	} else if wanted, err := scope.Wanted(h); err != nil {
		return Planned{Hook: h, condition: "no: its if is broken: " + err.Error()}
	} else if !wanted {
		return Planned{Hook: h, condition: "no: its if is false"}
	}

	if needs := needed(gaps, templateActions(spec)...); needs != "" {
		result.problem = "its template needs " + needs
	} else if workload, err := scope.Build(h, 1); err != nil {
		result.problem = "its template is broken: " + err.Error()
	} else {
		result.Workload = withoutSecrets(workload)
	}
	return result
}

// needed names what is missing to evaluate the expressions, if anything.
func needed(gaps []gap, expressions ...string) string {
	for _, gap := range gaps {
		for _, expression := range expressions {
			if gap.variable.MatchString(expression) {
				return gap.needs
			}
		}
	}
	return ""
}

func templateActions(spec *core.LifecycleHookSpec) []string {
	// API types always have a JSON form.
	data, _ := json.Marshal(spec)
	return templateAction.FindAllString(string(data), -1)
}

// withoutSecrets keeps the keys of a Secret, and hides their values.
func withoutSecrets(obj *unstructured.Unstructured) *unstructured.Unstructured {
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
func (p Planned) Row() []string {
	timeout := terminal.Blank
	if p.Timeout != nil {
		timeout = p.Timeout.Duration.String()
	}
	return []string{
		protocol.FieldName(p.Phase), fmt.Sprint(p.Weight), p.Name, p.Kind, string(p.Source),
		cmp.Or(string(p.RunAfter), terminal.Blank), timeout, string(p.OnFailure), cmp.Or(p.If, terminal.Blank), p.Verdict(),
	}
}

// Verdict says whether the hook would run, or why that is not known.
func (p Planned) Verdict() string {
	if p.problem == "" {
		return p.condition
	}
	return p.condition + "; " + p.problem
}

// SpecOf returns nil for a hook that the lifecycle does not define.
func SpecOf(hooks *core.ReleaseLifecycle, ref core.HookReference) *core.LifecycleHookSpec {
	specs := protocol.Hooks(hooks, ref.Phase)
	if i := slices.IndexFunc(specs, func(spec core.LifecycleHookSpec) bool { return spec.Name == ref.Name }); i >= 0 {
		return &specs[i]
	}
	return nil
}
