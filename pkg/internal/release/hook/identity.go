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

// RunHash identifies a run.
func RunHash(release *core.Release, run core.RunReference, renderRef string) string {
	return naming.Hash(release.UID, run.Sync, renderRef, run.Phase, run.Name, run.Attempt)
}

// Marks returns the labels that tie a workload or a record to its hook, and the annotations for what no label can hold.
func Marks(release *core.Release, hook core.HookReference) (labels, annotations map[string]string) {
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

// Marked returns the full text of one of those marks.
func Marked(obj metav1.Object, key string) string {
	label, full := obj.GetLabels()[key], obj.GetAnnotations()[key]
	if full != "" && naming.LabelValue(full) == label {
		return full
	}
	return label
}

// ReleaseOf returns the Release that an object's marks name.
func ReleaseOf(obj metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: Marked(obj, core.LabelReleaseNamespace), Name: Marked(obj, core.LabelReleaseName)}
}

func (s *Scope) runHash(hook *Hook, attempt int32) string {
	return RunHash(s.release, core.RunReference{HookReference: hook.HookReference, Sync: s.sync.Number, Attempt: attempt}, s.sync.RenderRef)
}

// workloadRef says where a run's workload goes, unless a template in its namespace says otherwise.
func (s *Scope) workloadRef(hook *Hook, attempt int32) manifest.Ref {
	hash := s.runHash(hook, attempt)
	if hook.rendered != nil {
		ref := hook.rendered.Ref
		ref.Name = cmp.Or(ref.Name, naming.Name(hook.Name[len(ref.Kind):], hash))
		return ref
	}
	ref := manifest.Ref{
		APIVersion: "v1", Kind: hook.Kind,
		Namespace: protocol.TargetNamespace(s.release), Name: naming.Name(string(hook.Phase)+"-"+hook.Name, hash),
	}
	if hook.spec.Type == core.HookJob {
		ref.APIVersion = "batch/v1"
	}
	return ref
}

// templateDigest changes when a hook's template is edited. It leaves out what is empty, so that it does not change
// when a later Kubernetes library writes, or omits, another empty struct.
func (h *Hook) templateDigest() string {
	return h.digestCounting()
}

// hasTemplate is true if a run with this digest was made from the template as it is. The digest of a Release that was stored as JSON
// may count an empty list, which protobuf cannot tell from none. Only a failure policy's and a projected volume's can be empty in a workload.
func (h *Hook) hasTemplate(digest string) bool {
	return slices.ContainsFunc([][]string{nil, {"rules"}, {"sources"}, {"rules", "sources"}}, func(emptyLists []string) bool {
		return digest == h.digestCounting(emptyLists...)
	})
}

func (h *Hook) digestCounting(emptyLists ...string) string {
	if h.spec == nil {
		return naming.Hash(h.Name)
	}
	var template any
	// API types always have a JSON form.
	data, _ := json.Marshal([]any{h.spec.JobTemplate, h.spec.PodTemplate})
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
