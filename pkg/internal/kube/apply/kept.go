package apply

import (
	"context"
	"reflect"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
)

var (
	lastAppliedField = fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	replicasField    = fieldpath.MakePathOrDie("spec", "replicas")

	dataField         = regexp.MustCompile(`^\.(data|binaryData)\b`)
	labelOrAnnotation = regexp.MustCompile(`^\.metadata\.(labels|annotations)\.`)
)

// isIrreplaceable reports whether a field of a previous manager must stay although the render lacks it. A Secret's key may be the
// only copy of a password that a person or an earlier chart created. The labels and annotations of namespaces and volumes control
// security policies and backups. Argo CD's fields all come from a repository, so none of them is irreplaceable.
func isIrreplaceable(live *unstructured.Unstructured, entry metav1.ManagedFieldsEntry, field fieldpath.Path) bool {
	isTool := isDeploymentTool(entry, live)
	if slices.Contains(argoManagers, entry.Manager) || !isTool && live.GetAnnotations()[ArgoTrackingAnnotation] != "" {
		return false
	}
	switch live.GroupVersionKind().GroupKind().String() {
	case "Secret":
		return dataField.MatchString(field.String())
	case "ConfigMap":
		return !isTool && dataField.MatchString(field.String())
	case "Namespace", "PersistentVolumeClaim", "PersistentVolume":
		return labelOrAnnotation.MatchString(field.String())
	}
	return false
}

// isDefaultedHostPort reports whether a field is a hostPort that Helm may own only because Kubernetes used to default it in
// Pod templates with hostNetwork. Removing it would restart the Pods, and change nothing in them.
func (w *objectWriter) isDefaultedHostPort(entry metav1.ManagedFieldsEntry, field fieldpath.Path) bool {
	// The path ends with containers[…].ports[…].hostPort.
	podSpec := len(field) - 5
	if !isHelm(entry.Manager) || entry.Operation == metav1.ManagedFieldsOperationApply || podSpec < 0 || field[len(field)-1].String() != ".hostPort" {
		return false
	}
	steps, found := managedfields.Locate(field[:podSpec], w.desired.Object)
	spec, _ := valueAt(w.desired.Object, steps).(map[string]any)
	return found && spec["hostNetwork"] == true
}

// removalTrial says what happens if the inherited fields that the render does not have are removed.
type removalTrial struct {
	// rejected are the fields that the API server does not allow to be removed, for example because they are immutable.
	rejected []fieldpath.Path
	// defaults are the fields that the API server defaults in a map that the render leaves empty, such as "rollingUpdate: {}".
	// They must not be inherited, because an apply that removes the last field of a map removes the map too.
	defaults []fieldpath.Path
	// result is the object after the apply and the removals. It is nil if there is nothing to remove.
	result *unstructured.Unstructured
}

// tryRemovals only sends dry runs. An apply cannot be tried with other owners than the stored ones, so it tries the render first,
// and then a patch with that result minus the fields.
func (w *objectWriter) tryRemovals(ctx context.Context, live *unstructured.Unstructured, inherited, ofOthers *fieldpath.Set) (trial removalTrial, err error) {
	if len(w.removalsAmong(inherited, ofOthers)) == 0 {
		return trial, nil
	}
	dry := *w
	dry.desired, dry.dryRun, dry.inheritsReplicas = w.desired.DeepCopy(), []string{metav1.DryRunAll}, inherited.Has(replicasField)
	accepted, err := dry.send(ctx)
	if err != nil {
		return trial, err
	}
	// The apply also sends the ignored fields and the replicas of an autoscaler, so those are not removed.
	if err := w.ignored.PreserveLiveValues(ctx, dry.desired, live); err != nil {
		return trial, err
	}
	removals := dry.removalsAmong(inherited, ofOthers)
	if trial.result = accepted; len(removals) == 0 {
		return trial, nil
	}
	var try func(fields []fieldpath.Path) error
	try = func(fields []fieldpath.Path) error {
		candidate := accepted.DeepCopy()
		for _, field := range fields {
			removeField(candidate.Object, field)
		}
		switch result, err := w.dryRunUpdate(ctx, live, candidate); {
		case err == nil:
			accepted, trial.result = candidate, result
		case !isRejection(err):
			return err
		case len(fields) == 1:
			trial.rejected = append(trial.rejected, fields[0])
		default:
			if err := try(fields[:len(fields)/2]); err != nil {
				return err
			}
			return try(fields[len(fields)/2:])
		}
		return nil
	}
	if err := try(removals); err != nil {
		return trial, err
	}
	for _, field := range removals {
		parent, isMap := valueOf(w.desired, field[:len(field)-1]).(map[string]any)
		if isMap && len(parent) == 0 && valueOf(accepted, field) == nil && reflect.DeepEqual(valueOf(trial.result, field), valueOf(live, field)) {
			trial.defaults = append(trial.defaults, field)
		}
	}
	return trial, nil
}

// dryRunUpdate returns what the API server would store if the live object were changed to next.
func (w *objectWriter) dryRunUpdate(ctx context.Context, live, next *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	patch := next.DeepCopy()
	removeAllOthers(patch.Object, live.Object)
	delete(patch.Object, "status")
	for _, name := range []string{"resourceVersion", "generation", "managedFields"} {
		unstructured.RemoveNestedField(patch.Object, "metadata", name)
	}
	return w.overwrite(ctx, patch, []string{metav1.DryRunAll})
}

// isRejection reports whether validation or an admission policy refused a write.
func isRejection(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}

// removalsAmong returns the outermost fields that an apply would remove if convoy owned the inherited fields.
func (w *objectWriter) removalsAmong(inherited, ofOthers *fieldpath.Set) (removals []fieldpath.Path) {
	seen := fieldpath.NewSet()
	for field := range inherited.All() {
		others := ofOthers
		for i, element := range field {
			// A map stays if someone owns anything in it. A list item stays only if someone owns the item itself.
			isShared := others.Members.Has(element) || element.FieldName != nil && owns(others, element)
			others = others.WithPrefix(element)
			path := field[:i+1].Copy()
			// convoy adds labels and annotations to every object.
			if isShared || w.renders(path) || i == 1 && slices.Contains([]string{".metadata.labels", ".metadata.annotations"}, path.String()) {
				continue
			}
			if !seen.Has(path) {
				seen.Insert(path)
				removals = append(removals, path)
			}
			break
		}
	}
	// This order puts the containers' mounts before the volumes that they need.
	slices.SortFunc(removals, func(a, b fieldpath.Path) int { return a.Compare(b) })
	return removals
}

func removeField(obj map[string]any, field fieldpath.Path) {
	steps, found := managedfields.Locate(field, obj)
	if !found {
		return
	}
	last := len(steps) - 1
	switch parent := valueAt(obj, steps[:last]).(type) {
	case map[string]any:
		delete(parent, steps[last].(string))
	case []any:
		if holder, isMap := valueAt(obj, steps[:last-1]).(map[string]any); isMap {
			i := steps[last].(int)
			holder[steps[last-1].(string)] = slices.Delete(parent, i, i+1)
		}
	}
}

// valueOf returns the value of a field, or nil if the object does not have the field.
func valueOf(obj *unstructured.Unstructured, field fieldpath.Path) any {
	if steps, found := managedfields.Locate(field, obj.Object); found {
		return valueAt(obj.Object, steps)
	}
	return nil
}

// valueAt follows the steps that managedfields.Locate returned.
func valueAt(node any, steps []any) any {
	for _, step := range steps {
		if key, isKey := step.(string); isKey {
			node = node.(map[string]any)[key]
		} else {
			node = node.([]any)[step.(int)]
		}
	}
	return node
}
