package hook

import (
	"cmp"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// RunHash returns a hash that identifies a run. It is part of the names of the run's workload and HookRun, so it
// must never change.
func RunHash(release *core.Release, run core.RunReference, renderRef string) string {
	return naming.Hash(release.UID, run.Sync, renderRef, run.Phase, run.Name, run.Attempt)
}

// LabelsAndAnnotations returns the labels that link a workload or a HookRun to its Release and hook. If a value is not a valid
// label value, the label contains a shortened or sanitized form, and an annotation with the same key contains the original value.
func LabelsAndAnnotations(release *core.Release, hook core.HookReference) (labels, annotations map[string]string) {
	labels, annotations = map[string]string{}, map[string]string{}
	for key, value := range map[string]string{
		core.LabelManagedBy:        "convoy",
		core.LabelReleaseName:      release.Name,
		core.LabelReleaseNamespace: release.Namespace,
		core.LabelReleaseUID:       string(release.UID),
		core.LabelHookPhase:        string(hook.Phase),
		core.LabelHookName:         hook.Name,
	} {
		if labels[key] = naming.LabelValue(value); labels[key] != value {
			annotations[key] = value
		}
	}
	return labels, annotations
}

// FullLabelValue returns the original value of a label that was set by LabelsAndAnnotations.
func FullLabelValue(obj metav1.Object, key string) string {
	label, full := obj.GetLabels()[key], obj.GetAnnotations()[key]
	if full != "" && naming.LabelValue(full) == label {
		return full
	}
	return label
}

// ReleaseOf returns the Release that is named in the labels of a workload or a HookRun.
func ReleaseOf(obj metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: FullLabelValue(obj, core.LabelReleaseNamespace), Name: FullLabelValue(obj, core.LabelReleaseName)}
}

func (s *Scope) runHash(hook *Hook, attempt int32) string {
	return RunHash(s.release, core.RunReference{HookReference: hook.HookReference, Sync: s.sync.Number, Attempt: attempt}, s.sync.RenderRef)
}

// workloadRef returns the kind, name and default namespace of a run's workload. The hook's template may set a
// different namespace.
func (s *Scope) workloadRef(hook *Hook, attempt int32) manifest.Ref {
	hash := s.runHash(hook, attempt)
	if hook.rendered != nil {
		ref := hook.rendered.Ref
		ref.Name = cmp.Or(ref.Name, naming.Name(hook.Name[len(ref.Kind):], hash))
		return ref
	}
	if hook.spec.Type == core.HookApproval {
		return manifest.Ref{Kind: hook.Kind}
	}
	ref := manifest.Ref{
		APIVersion: "v1", Kind: hook.Kind,
		Namespace: protocol.TargetNamespace(s.release), Name: naming.Name(string(hook.Phase)+"-"+hook.Name, hash),
	}
	if hook.spec.Type == core.HookJob {
		ref.APIVersion = "batch/v1"
	}
	if hook.RunAs != nil {
		ref.Namespace = hook.RunAs.Namespace
	}
	return ref
}

// templateDigest returns a hash that changes when the hook's template is edited. Empty maps and lists are left out, so that the
// hash does not change when a later version of the Kubernetes API types adds or omits an empty struct.
func (h *Hook) templateDigest() string {
	return h.digestKeepingEmptyLists()
}

// TemplateDigest returns the templateDigest that a new run of a hook in a Release's lifecycle would have.
func TemplateDigest(spec *core.LifecycleHookSpec) string {
	return (&Hook{spec: spec}).templateDigest()
}

// matchesTemplateDigest reports whether a run with the given digest was created from the hook's current template.
//
// A digest that was computed while the Release was stored as JSON may include an empty list, and protobuf cannot distinguish an
// empty list from a missing one. So the digests with those lists are accepted too. In a valid workload, only the rules of a
// podFailurePolicy and the sources of a projected volume can be such an empty list.
func (h *Hook) matchesTemplateDigest(digest string) bool {
	return slices.ContainsFunc([][]string{nil, {"rules"}, {"sources"}, {"rules", "sources"}}, func(emptyLists []string) bool {
		return digest == h.digestKeepingEmptyLists(emptyLists...)
	})
}

func (h *Hook) digestKeepingEmptyLists(emptyLists ...string) string {
	if h.spec == nil {
		return naming.Hash(h.Name)
	}
	var template any
	parts := []any{h.spec.JobTemplate, h.spec.PodTemplate}
	if h.spec.Approval != nil || h.RunAs != nil {
		parts = append(parts, h.spec.Approval, h.RunAs)
	}
	// API types can always be encoded as JSON.
	data, _ := json.Marshal(parts)
	_ = json.Unmarshal(data, &template)
	return naming.Hash(withoutEmpty(template, emptyLists))
}

func withoutEmpty(value any, emptyLists []string) any {
	switch value := value.(type) {
	case []any:
		if len(value) == 0 {
			return nil
		}
		for i := range value {
			value[i] = withoutEmpty(value[i], emptyLists)
		}
	case map[string]any:
		for key, item := range value {
			switch {
			case withoutEmpty(item, emptyLists) != nil:
			case slices.Contains(emptyLists, key):
				value[key] = []any{}
			default:
				delete(value, key)
			}
		}
		if len(value) == 0 {
			return nil
		}
	}
	return value
}
