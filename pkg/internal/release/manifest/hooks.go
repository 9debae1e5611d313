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

// Hook is a rendered object that Helm's or Argo CD's annotations make a hook.
type Hook struct {
	// Ref has no name if the object has a generateName.
	Ref
	Body
	HookName string  `json:"hookName"`
	Events   []Event `json:"events"`
	Weight   int32   `json:"weight,omitempty"`
	// Serial hooks of one weight run one at a time, as Helm's do.
	Serial bool `json:"serial,omitempty"`
	// AwaitsHealth has a serial hook wait for health in postSync, as all others do.
	AwaitsHealth bool             `json:"awaitsHealth,omitempty"`
	CleanupAfter []core.HookState `json:"cleanupAfter,omitempty"`
}

// Event is when a hook runs: in a phase, for one kind of sync or, if that is empty, for all.
type Event struct {
	Phase core.HookPhase `json:"phase"`
	Kind  core.SyncKind  `json:"kind,omitempty"`
}

// RunsIn tells whether the hook belongs to a phase of a sync of that kind.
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

// role is what an object's annotations make of it. With no events and no place in the waves, it is never applied.
type role struct {
	inWaves bool
	perSync *PerSync
	events  []Event
	helm    bool
}

// roleOf prefers Argo CD's annotation to Helm's, as Argo CD does.
func roleOf(obj *unstructured.Unstructured) role {
	annotations := obj.GetAnnotations()
	argo, helm := words(annotations[argoHook]), words(annotations[helmHook])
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

func isSkipped(obj *unstructured.Unstructured) bool {
	return slices.Contains(words(obj.GetAnnotations()[argoHook]), "skip")
}

func words(list string) []string {
	return strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) })
}

func eventsOf(words []string, known map[string]Event) []Event {
	var events []Event
	for _, word := range words {
		if event, ok := known[word]; ok {
			events = append(events, event)
		}
	}
	return events
}

// cleanupOf reads the delete policies. Like Helm, convoy never deletes a CRD for a hook's sake: its objects would go too.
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
	// convoy's annotation, which a mutation sets, comes first, and then that of the tool which the hook was written for.
	if helm, ok := obj.GetAnnotations()[helmWeight]; ok && (key == "" || key == argoWave && role.helm) {
		// Helm counts a weight that is no number as 0.
		parsed, _ := strconv.ParseInt(helm, 10, 32)
		weight, err = int32(parsed), nil
	}
	name := cmp.Or(obj.GetName(), strings.TrimRight(obj.GetGenerateName(), "-"))
	return Hook{
		Ref: RefOf(obj), Body: body, HookName: strings.ToLower(obj.GetKind() + "/" + name),
		Events: role.events, Weight: weight, Serial: role.helm, CleanupAfter: cleanupOf(obj),
	}, err
}

// helmKindOrder is how Helm breaks a tie between hooks of one weight and name. Other kinds come after these, by name.
var helmKindOrder = []string{
	"PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodDisruptionBudget", "ServiceAccount",
	"Secret", "ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition",
	"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service", "DaemonSet", "Pod", "ReplicationController",
	"ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob", "IngressClass", "Ingress", "APIService",
	"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

// orderHooks sorts the hooks, and numbers those that would share a name within a phase.
func orderHooks(hooks []Hook) {
	// Hooks that run together need no order by name, and do need their ServiceAccounts first.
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
		if slices.ContainsFunc(byName[hook.HookName], hook.meets) {
			hooks[i].HookName = fmt.Sprintf("%s/%d", hook.HookName, len(byName[hook.HookName])+1)
		}
		byName[hook.HookName] = append(byName[hook.HookName], hook)
	}
}

// meets tells whether two hooks can run in the same phase of one sync.
func (h *Hook) meets(other Hook) bool {
	return slices.ContainsFunc(h.Events, func(event Event) bool { return other.RunsIn(event.Phase, event.Kind) }) ||
		slices.ContainsFunc(other.Events, func(event Event) bool { return h.RunsIn(event.Phase, event.Kind) })
}
