package fleet

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// ReservedPrefix begins the keys of convoy's own labels and annotations.
const ReservedPrefix = "convoy.kumodo.io/"

// MemberName returns the name of the Release that a Fleet has for a Cluster. The result for a given input must never change.
func MemberName(fleet, cluster string) string {
	if name := fleet + "-" + cluster; len(name) <= validation.DNS1123LabelMaxLength {
		return name
	}
	return naming.Name(fleet+"-"+cluster, naming.Hash(fleet, cluster))
}

// MayAdopt reports whether a Fleet may write a Release. That includes the members of an earlier Fleet with the same name, and
// the Releases that someone who may edit the Fleet has labeled.
//
// Members have no owner reference. With one, the garbage collector would delete all of them at once in a foreground deletion,
// or when they are restored from YAML and the Fleet has a new UID.
func MayAdopt(fleet *core.Fleet, release *core.Release) bool {
	return release.Labels[core.LabelFleet] == fleet.Name && release.Name == MemberName(fleet.Name, release.Spec.ClusterRef.Name)
}

// Owns reports whether a Fleet has given a Release one of its candidates. A Fleet deletes no other Release.
func Owns(fleet *core.Fleet, release *core.Release) bool {
	return release.Labels[core.LabelFleetUID] == string(fleet.UID) && MayAdopt(fleet, release)
}

// CandidateOf returns the number of the Fleet's candidate that a Release has been given, or 0. The Release may be nil.
func CandidateOf(fleet *core.Fleet, release *core.Release) int64 {
	if release == nil || !Owns(fleet, release) {
		return 0
	}
	// A value that is not a number counts as no candidate.
	number, _ := strconv.ParseInt(release.Annotations[core.AnnotationFleetCandidate], 10, 64)
	return number
}

// Markers returns the labels and annotations that only the Fleet controller may set, by their keys.
func Markers(release *core.Release) map[string]string {
	return map[string]string{
		core.LabelFleetUID: release.Labels[core.LabelFleetUID], core.LabelFleetStage: release.Labels[core.LabelFleetStage],
		core.AnnotationFleetCandidate: release.Annotations[core.AnnotationFleetCandidate],
		core.AnnotationFleetFields:    release.Annotations[core.AnnotationFleetFields],
	}
}

// GenerationInputs returns what raises the generation of a member, in addition to what raises that of every Release. It returns
// nil for other Releases. A candidate may change only a hook or a label, and the Ready condition from before that change must not
// count for the candidate.
func GenerationInputs(release *core.Release) []any {
	if release.Labels[core.LabelFleetUID] == "" {
		return nil
	}
	annotations := maps.Clone(release.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, ReservedPrefix) && key != core.AnnotationFleetCandidate
	})
	return []any{release.Labels, annotations, release.Lifecycle}
}

// templateFields are the parts of a member that have come from the template. Other parts of the same lists and maps belong to
// someone else.
type templateFields struct {
	Hooks       []string `json:"hooks,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

func templateFieldsOf(release *core.Release) (fields templateFields) {
	// Without a valid annotation, nothing has come from a template.
	_ = json.Unmarshal([]byte(release.Annotations[core.AnnotationFleetFields]), &fields)
	return fields
}

// HookKey returns a name such as "postSync/smoke".
func HookKey(phase core.HookPhase, hook core.LifecycleHookSpec) string {
	return protocol.FieldName(phase) + "/" + hook.Name
}

// Desired returns the Release that a candidate has for a Cluster, without the label of its stage. template is the candidate's.
func Desired(fleet *core.Fleet, template *core.FleetTemplate, candidate *core.FleetCandidate, cluster *core.Cluster) (*core.Release, error) {
	template = template.DeepCopy()
	if err := setRevisions(template, candidate); err != nil {
		return nil, err
	}
	if err := expand(template, fleet, cluster); err != nil {
		return nil, err
	}
	release := AsRelease(template, fleet.Namespace)
	release.Name, release.Spec.ClusterRef = MemberName(fleet.Name, cluster.Name), core.Reference{Name: cluster.Name}
	release.Spec.SyncPolicy.Automatic = true

	fields := templateFields{Labels: slices.Sorted(maps.Keys(release.Labels)), Annotations: slices.Sorted(maps.Keys(release.Annotations))}
	for _, phase := range protocol.Phases {
		for _, hook := range protocol.Hooks(&release.Lifecycle, phase) {
			fields.Hooks = append(fields.Hooks, HookKey(phase, hook))
		}
	}
	encoded, err := json.Marshal(fields)
	metav1.SetMetaDataLabel(&release.ObjectMeta, core.LabelFleet, fleet.Name)
	metav1.SetMetaDataLabel(&release.ObjectMeta, core.LabelFleetUID, string(fleet.UID))
	metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationFleetCandidate, fmt.Sprint(candidate.Number))
	metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationFleetFields, string(encoded))
	return release, err
}

// Matches reports whether a Release has everything that the result of Desired has.
func Matches(release, desired *core.Release) bool {
	if !contains(release.Labels, desired.Labels) || !contains(release.Annotations, desired.Annotations) {
		return false
	}
	for _, phase := range protocol.Phases {
		for _, hook := range protocol.Hooks(&desired.Lifecycle, phase) {
			if !equality.Semantic.DeepEqual(findHook(release, phase, hook.Name), &hook) {
				return false
			}
		}
	}
	spec := release.Spec
	spec.Suspend = false
	return equality.Semantic.DeepEqual(&spec, &desired.Spec) && equality.Semantic.DeepEqual(release.Mutations, desired.Mutations)
}

func contains(all, part map[string]string) bool {
	for key, value := range part {
		if actual, found := all[key]; !found || actual != value {
			return false
		}
	}
	return true
}

func findHook(release *core.Release, phase core.HookPhase, name string) *core.LifecycleHookSpec {
	return find(protocol.Hooks(&release.Lifecycle, phase), func(hook *core.LifecycleHookSpec) bool { return hook.Name == name })
}

// ConflictingHook returns a hook, as PHASE/NAME, that someone else has added to a Release and that Merge would overwrite. It
// returns "" if there is none.
func ConflictingHook(release, desired *core.Release) string {
	if release.Annotations[core.AnnotationFleetFields] == desired.Annotations[core.AnnotationFleetFields] {
		return ""
	}
	fromTemplate := templateFieldsOf(release).Hooks
	for _, phase := range protocol.Phases {
		for _, hook := range protocol.Hooks(&desired.Lifecycle, phase) {
			existing := findHook(release, phase, hook.Name)
			if existing != nil && !slices.Contains(fromTemplate, HookKey(phase, hook)) && !equality.Semantic.DeepEqual(existing, &hook) {
				return HookKey(phase, hook)
			}
		}
	}
	return ""
}

// Merge returns the Release to store, without a status. existing is nil for a new member. What others own is kept: the pin,
// spec.suspend, and the hooks, labels and annotations that have not come from a template. So are an earlier Fleet's hooks,
// unless the template has hooks with the same names.
func Merge(existing, desired *core.Release, stage string) *core.Release {
	merged := desired.DeepCopy()
	if existing != nil {
		earlier := templateFieldsOf(existing)
		merged.ObjectMeta, merged.Pin, merged.Spec.Suspend = *existing.ObjectMeta.DeepCopy(), existing.Pin.DeepCopy(), existing.Spec.Suspend
		if existing.Labels[core.LabelFleetUID] != desired.Labels[core.LabelFleetUID] {
			// Creating a Fleet without hooks does not require releases/lifecycle, so it must not remove those of an earlier Fleet.
			earlier.Hooks = nil
		}
		merged.Labels = replaceKeys(merged.Labels, earlier.Labels, desired.Labels)
		merged.Annotations = replaceKeys(merged.Annotations, earlier.Annotations, desired.Annotations)
		hooks := &merged.Lifecycle
		for phase, list := range map[core.HookPhase]*[]core.LifecycleHookSpec{
			core.PhasePreSync: &hooks.PreSync, core.PhasePostSync: &hooks.PostSync, core.PhaseSyncFailed: &hooks.SyncFailed,
			core.PhasePreDelete: &hooks.PreDelete, core.PhasePostDelete: &hooks.PostDelete,
		} {
			for _, hook := range protocol.Hooks(&existing.Lifecycle, phase) {
				if !slices.Contains(earlier.Hooks, HookKey(phase, hook)) && findHook(desired, phase, hook.Name) == nil {
					*list = append(*list, *hook.DeepCopy())
				}
			}
		}
	}
	metav1.SetMetaDataLabel(&merged.ObjectMeta, core.LabelFleetStage, stage)
	return merged
}

func replaceKeys(current map[string]string, remove []string, add map[string]string) map[string]string {
	result := map[string]string{}
	maps.Copy(result, current)
	for _, key := range remove {
		delete(result, key)
	}
	maps.Copy(result, add)
	return result
}
