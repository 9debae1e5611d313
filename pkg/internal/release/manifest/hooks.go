package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	helmHook         = "helm.sh/hook"
	helmWeight       = "helm.sh/hook-weight"
	helmDeletePolicy = "helm.sh/hook-delete-policy"
	argoHook         = "argocd.argoproj.io/hook"
	argoDeletePolicy = "argocd.argoproj.io/hook-delete-policy"
)

// Hook is a rendered object that has the hook annotation of Helm or Argo CD.
type Hook struct {
	// Ref has no name if the object has a generateName.
	Ref
	Body
	HookName string  `json:"hookName"`
	Events   []Event `json:"events"`
	Weight   int32   `json:"weight,omitempty"`
	// Serial is set on Helm's hooks. Serial hooks with the same weight run one at a time.
	Serial bool `json:"serial,omitempty"`
	// AwaitsHealth makes a serial postSync hook wait until the objects are healthy. Rendered hooks that are not
	// serial always wait.
	AwaitsHealth bool             `json:"awaitsHealth,omitempty"`
	CleanupAfter []core.HookState `json:"cleanupAfter,omitempty"`
}

// Event says when a hook runs: in which phase, and in which kind of sync. An empty Kind means every kind of sync.
type Event struct {
	Phase core.HookPhase `json:"phase"`
	Kind  core.SyncKind  `json:"kind,omitempty"`
}

// RunsIn reports whether the hook runs in the given phase of the given kind of sync.
func (h *Hook) RunsIn(phase core.HookPhase, kind core.SyncKind) bool {
	return slices.Contains(h.Events, Event{phase, kind}) || slices.Contains(h.Events, Event{Phase: phase})
}

var helmEvents = map[string]Event{
	"pre-install":   {core.PhasePreSync, core.SyncInstall},
	"post-install":  {core.PhasePostSync, core.SyncInstall},
	"pre-upgrade":   {core.PhasePreSync, core.SyncUpgrade},
	"post-upgrade":  {core.PhasePostSync, core.SyncUpgrade},
	"pre-rollback":  {core.PhasePreSync, core.SyncRollback},
	"post-rollback": {core.PhasePostSync, core.SyncRollback},
	"pre-delete":    {Phase: core.PhasePreDelete},
	"post-delete":   {Phase: core.PhasePostDelete},
}

var argoEvents = map[string]Event{
	"presync":    {Phase: core.PhasePreSync},
	"postsync":   {Phase: core.PhasePostSync},
	"syncfail":   {Phase: core.PhaseSyncFailed},
	"predelete":  {Phase: core.PhasePreDelete},
	"postdelete": {Phase: core.PhasePostDelete},
}

// role says how an object is handled, according to its annotations: it is applied in a wave, is run as a hook, or both. An object
// that has no events and is not in the waves is never applied.
type role struct {
	inWaves bool
	perSync *PerSync
	events  []Event
	helm    bool
}

// roleOf returns the role of an object. If the object has the hook annotations of both tools, Argo CD's annotation
// wins, as it does in Argo CD.
func roleOf(obj *unstructured.Unstructured) role {
	annotations := obj.GetAnnotations()
	argo, helm := splitWords(annotations[argoHook]), splitWords(annotations[helmHook])
	found := role{events: eventsOf(argo, argoEvents), inWaves: slices.Contains(argo, "sync")}
	switch {
	case isSkipped(obj):
		return role{}
	case found.inWaves:
		found.perSync = &PerSync{DeleteOnSuccess: slices.Contains(cleanupOf(obj), core.HookSucceeded)}
		return found
	case len(found.events) > 0:
		return found
	case slices.Contains(helm, "crd-install") || len(argo)+len(helm) == 0:
		return role{inWaves: true}
	default:
		return role{events: eventsOf(helm, helmEvents), helm: true}
	}
}

// RemoveHookAnnotations makes a hook of Helm or Argo CD an ordinary object.
func RemoveHookAnnotations(obj *unstructured.Unstructured) {
	for _, key := range []string{helmHook, helmWeight, helmDeletePolicy, argoHook, argoDeletePolicy} {
		unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", key)
	}
}

func isSkipped(obj *unstructured.Unstructured) bool {
	return slices.Contains(splitWords(obj.GetAnnotations()[argoHook]), "skip")
}

func splitWords(list string) []string {
	return strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) })
}

func eventsOf(names []string, known map[string]Event) []Event {
	var events []Event
	for _, name := range names {
		if event, ok := known[name]; ok {
			events = append(events, event)
		}
	}
	return events
}

// cleanupOf returns the results after which the hook's delete policy deletes the object. Like Helm, convoy never deletes a CRD
// because of a hook's delete policy, since that would also delete all of its custom resources.
func cleanupOf(obj *unstructured.Unstructured) []core.HookState {
	if RefOf(obj).Is(CRD) {
		return nil
	}
	var after []core.HookState
	policy := DeletePolicyOf(obj.GetAnnotations())
	if policy.OnSuccess {
		after = append(after, core.HookSucceeded)
	}
	if policy.OnFailure {
		after = append(after, core.HookFailed)
	}
	return after
}

func newHook(obj *unstructured.Unstructured, body Body, role role) (Hook, error) {
	weight, key, err := waveOf(obj.GetAnnotations())
	// convoy's own annotation, which a mutation can set, takes precedence. Next comes the annotation of the tool
	// that the hook was written for.
	if helm, ok := obj.GetAnnotations()[helmWeight]; ok && (key == "" || key == argoWave && role.helm) {
		// Helm treats a weight that is not a number as 0.
		parsed, _ := strconv.ParseInt(helm, 10, 32)
		weight, err = int32(parsed), nil
	}
	name := cmp.Or(obj.GetName(), strings.TrimRight(obj.GetGenerateName(), "-"))
	return Hook{
		Ref: RefOf(obj), Body: body, HookName: strings.ToLower(obj.GetKind() + "/" + name),
		Events: role.events, Weight: weight, Serial: role.helm, CleanupAfter: cleanupOf(obj),
	}, err
}

// helmKindOrder is the order in which Helm runs hooks that have the same weight and name. Other kinds come last,
// in alphabetical order.
var helmKindOrder = []string{
	"PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodDisruptionBudget", "ServiceAccount",
	"Secret", "ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition",
	"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service", "DaemonSet", "Pod", "ReplicationController",
	"ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob", "IngressClass", "Ingress", "APIService",
	"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

// orderHooks sorts the hooks. If several hooks in one phase have the same name, it appends a number to the name of
// all but the first.
func orderHooks(hooks []Hook) {
	// Only serial hooks are sorted by name. Hooks that run in parallel are sorted by kind, so that ServiceAccounts come before
	// the Jobs that use them.
	name := func(hook Hook) string {
		if hook.Serial {
			return hook.Name
		}
		return ""
	}
	rank := func(hook Hook) uint { return uint(slices.Index(helmKindOrder, hook.Kind)) }
	slices.SortStableFunc(hooks, func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(name(a), name(b)), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Kind, b.Kind))
	})

	byName := map[string][]Hook{}
	for i, hook := range hooks {
		if slices.ContainsFunc(byName[hook.HookName], hook.sharesPhaseWith) {
			hooks[i].HookName = fmt.Sprintf("%s/%d", hook.HookName, len(byName[hook.HookName])+1)
		}
		byName[hook.HookName] = append(byName[hook.HookName], hook)
	}
}

// sharesPhaseWith reports whether the two hooks can run in the same phase of one sync.
func (h *Hook) sharesPhaseWith(other Hook) bool {
	return slices.ContainsFunc(h.Events, func(event Event) bool { return other.RunsIn(event.Phase, event.Kind) }) ||
		slices.ContainsFunc(other.Events, func(event Event) bool { return h.RunsIn(event.Phase, event.Kind) })
}
