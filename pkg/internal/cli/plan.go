package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// planInput is what a plan is made from. Cluster and content are blanks where there is a gap.
type planInput struct {
	release *core.Release
	cluster *core.Cluster
	content *revision.Content
	gaps    []gap
}

// gap is a variable whose value is not known. It is looked for in a hook's text, which errs on the side of not knowing.
type gap struct {
	variable *regexp.Regexp
	needs    string
}

var (
	clusterGap  = gap{regexp.MustCompile(`\bcluster\b`), "the Cluster"}
	revisionGap = gap{regexp.MustCompile(`\bsync\b`), "the render"}
	failureGap  = gap{regexp.MustCompile(`\bsync\b.*\bfailure\b`), "the sync's failure"}

	templateAction = regexp.MustCompile(`\{\{.*?\}\}`)
)

// planned is a hook, and what would come of it.
type planned struct {
	hook.Hook
	// condition is the result of its if.
	condition string
	// workload is nil if the hook would not run, or if problem says why it cannot be shown.
	workload *unstructured.Unstructured
	problem  string
}

// plan returns all hooks in the order in which they would start.
func plan(input planInput) []planned {
	scope := hook.NewScope(input.release, input.cluster, input.content)
	var hooks []planned
	for _, phase := range protocol.Phases {
		gaps := input.gaps
		if phase == core.PhaseSyncFailed && !protocol.IsOpen(input.release, phase) {
			gaps = append([]gap{failureGap}, gaps...)
		}
		for _, h := range scope.Hooks(phase) {
			hooks = append(hooks, planHook(scope, h, specOf(&input.release.Lifecycle, h.HookReference), gaps))
		}
	}
	return hooks
}

func planHook(scope *hook.Scope, h hook.Hook, spec *core.LifecycleHookSpec, gaps []gap) planned {
	result := planned{Hook: h, condition: "yes"}
	if needs := needed(gaps, h.If); needs != "" {
		result.condition = "unknown: its if needs " + needs
	} else if wanted, err := scope.Wanted(h); err != nil {
		return planned{Hook: h, condition: "no: its if is broken: " + err.Error()}
	} else if !wanted {
		return planned{Hook: h, condition: "no: its if is false"}
	}

	if needs := needed(gaps, templateActions(spec)...); needs != "" {
		result.problem = "its template needs " + needs
	} else if workload, err := scope.Build(h, 1); err != nil {
		result.problem = "its template is broken: " + err.Error()
	} else {
		result.workload = withoutSecrets(workload)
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

func (p planned) row() []string {
	timeout := blank
	if p.Timeout != nil {
		timeout = p.Timeout.Duration.String()
	}
	return []string{
		protocol.FieldName(p.Phase), fmt.Sprint(p.Weight), p.Name, p.Kind, string(p.Source),
		cmp.Or(string(p.RunAfter), blank), timeout, string(p.OnFailure), cmp.Or(p.If, blank), p.verdict(),
	}
}

func (p planned) verdict() string {
	if p.problem == "" {
		return p.condition
	}
	return p.condition + "; " + p.problem
}
