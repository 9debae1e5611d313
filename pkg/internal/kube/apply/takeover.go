package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
)

var errOwnersRejected = errors.New("cannot take over the fields of the previous tool")

// sendTakingOver applies the object, and makes convoy the only owner of the fields that the previous tool deployed or that
// overwrite set. Otherwise the previous field manager would share these fields forever, and a field that is removed from the
// render would stay on the object.
//
// The owners change before the apply, so that the object goes from the previous tool's state to the render in one write.
func (w *objectWriter) sendTakingOver(ctx context.Context) (applied *unstructured.Unstructured, err error) {
	if !w.AppliedBefore {
		live, err := Get(ctx, w.Target, w.ref)
		if live != nil {
			if convoyEntry(live) == nil {
				w.beforeTakeover = live
			}
			// An admission policy may reject every write to the object as it is now, even a change of its owners. The render may
			// satisfy that policy, so apply the render first in that case.
			if applied, err = w.takeOver(ctx, live); errors.Is(err, errOwnersRejected) {
				err = nil
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if applied == nil {
		if applied, err = w.send(ctx); err != nil {
			return nil, err
		}
	}
	// The apply itself may have added the entry of overwriteManager or beforeFirstApply.
	again, err := w.takeOver(ctx, applied)
	return cmp.Or(again, applied), err
}

// takeOver moves the fields of the previous managers to convoy, and applies the object. It returns nil if no field has to move.
func (w *objectWriter) takeOver(ctx context.Context, live *unstructured.Unstructured) (_ *unstructured.Unstructured, err error) {
	if w.client, err = w.Target.Writer(w.ref); err != nil {
		return nil, err
	}
	var written *unstructured.Unstructured
	isStale := false
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if isStale {
			if live, err = w.client.Get(ctx, w.ref.Name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		isStale = true
		entries, err := w.entriesAfterTakeover(live, func(inherited, ofOthers *fieldpath.Set) (removalTrial, error) {
			return w.tryRemovals(ctx, live, inherited, ofOthers)
		})
		if err == nil && entries != nil {
			if written, err = w.setManagedFields(ctx, live, entries); isRejection(err) {
				return fmt.Errorf("%w: %w", errOwnersRejected, err)
			}
		}
		return err
	})
	if err != nil || written == nil {
		return nil, err
	}
	applied, err := w.send(ctx)
	if err == nil {
		return applied, nil
	}
	// The dry runs only approximate the apply. If it fails all the same, an inherited removal must not be the reason.
	if err := w.undoTakeover(ctx, live); err != nil {
		return nil, err
	}
	if !isRejection(err) {
		return nil, err
	}
	w.options.KeepClientSideFields = true
	return w.send(ctx)
}

// undoTakeover gives the fields back to the managers that owned them in before.
func (w *objectWriter) undoTakeover(ctx context.Context, before *unstructured.Unstructured) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := w.client.Get(ctx, w.ref.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		entries := slices.DeleteFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return isConvoyEntry(e) || isTakeoverMarker(e) })
		for _, old := range before.GetManagedFields() {
			if !slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
				return e.Manager == old.Manager && e.Operation == old.Operation && e.Subresource == old.Subresource && e.APIVersion == old.APIVersion
			}) {
				entries = append(entries, old)
			}
		}
		_, err = w.setManagedFields(ctx, live, entries)
		return err
	})
}

// setManagedFields replaces the object's managedFields. It returns a conflict if the object has changed since live was read.
func (w *objectWriter) setManagedFields(ctx context.Context, live metav1.Object, entries []metav1.ManagedFieldsEntry) (*unstructured.Unstructured, error) {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: live.GetResourceVersion(), ManagedFields: entries}})
	if err != nil {
		return nil, err
	}
	return w.client.Patch(ctx, w.ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
}

// entriesAfterTakeover returns the object's managedFields, with the entries of the previous managers merged into convoy's entry.
// It returns nil if nothing has to change. try finds out which of the inherited fields can be removed.
func (w *objectWriter) entriesAfterTakeover(
	live *unstructured.Unstructured, try func(inherited, ofOthers *fieldpath.Set) (removalTrial, error),
) ([]metav1.ManagedFieldsEntry, error) {
	entries := live.GetManagedFields()
	if w.beforeTakeover != nil && !slices.ContainsFunc(entries, isConvoyEntry) {
		entries = append(entries, metav1.ManagedFieldsEntry{
			Manager: FieldManager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: live.GetAPIVersion(), FieldsV1: metav1.NewFieldsV1("{}"),
		})
	}
	own := slices.IndexFunc(entries, isConvoyEntry)
	if own < 0 || len(entries) == 1 {
		return nil, nil
	}
	managers, apiVersion := w.previousManagers(live), entries[own].APIVersion
	isInherited := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "" && slices.Contains(managers, entry.Manager)
	}
	ours, inherited, kept, ofOthers := fieldsOf(live, entries[own]), fieldpath.NewSet(), fieldpath.NewSet(), fieldpath.NewSet()
	inherits, replacesTool := false, false
	for i, entry := range entries {
		if !isInherited(entry) {
			if i != own {
				ofOthers = ofOthers.Union(fieldsOf(live, entry))
			}
			continue
		}
		// The fields of overwriteManager are not inherited, because the apply that follows an overwrite owns all the rendered
		// fields. Field paths are valid only for the API version of their entry.
		inherits, replacesTool = true, replacesTool || entry.Manager != overwriteManager
		if entry.Manager == overwriteManager || entry.APIVersion != apiVersion {
			continue
		}
		for field := range inheritedFields(live, entry).All() {
			switch {
			case ours.Has(field) || w.renders(field):
				inherited.Insert(field)
			case isIrreplaceable(live, entry, field):
				kept.Insert(field)
			case !w.isDefaultedHostPort(entry, field):
				inherited.Insert(field)
			}
		}
	}
	// kubectl needs its annotation to go on managing the fields that stay.
	if !kept.Empty() && inherited.Has(lastAppliedField) {
		kept.Insert(lastAppliedField)
	}
	inherited = inherited.Difference(kept)
	trial, err := try(inherited, ofOthers.Union(kept))
	if err != nil {
		return nil, err
	}
	inherited = inherited.RecursiveDifference(fieldpath.NewSet(trial.defaults...))
	removable := inherited.RecursiveDifference(fieldpath.NewSet(trial.rejected...))
	kept = kept.Union(inherited.Difference(removable))
	if err := setFields(&entries[own], ours.Union(removable)); err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, isInherited)
	isTakeover := replacesTool || w.beforeTakeover != nil && !w.options.KeepClientSideFields
	marker := slices.IndexFunc(entries, isTakeoverMarker)
	switch {
	case marker >= 0 && inherits:
		return entries, setFields(&entries[marker], kept.Union(fieldsOf(live, entries[marker])))
	case marker < 0 && (!kept.Empty() || isTakeover && slices.ContainsFunc(entries, isKubectlApply)):
		// An entry has to own something. Owning the map of annotations has no effect on the annotations in it.
		kept.Insert(annotationsMap)
		entries = append(entries, metav1.ManagedFieldsEntry{Manager: takeoverMarker, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: apiVersion})
		return entries, setFields(&entries[len(entries)-1], kept)
	case inherits:
		return entries, nil
	}
	return nil, nil
}

func setFields(entry *metav1.ManagedFieldsEntry, fields *fieldpath.Set) error {
	raw, err := fields.ToJSON()
	entry.FieldsType, entry.FieldsV1 = "FieldsV1", metav1.NewFieldsV1(string(raw))
	return err
}

// inheritedFields returns the fields of a previous manager that convoy removes if the render does not contain them.
//
// A client-side write also owns the fields that the API server defaulted. If such a field is removed, the API server sets the
// default again, which restarts Pods if the default is different now. For kubectl and Argo CD, the last-applied annotation tells
// which fields were in the manifest. Helm has no such annotation, so all its fields are inherited but those in helmKeeps.
func inheritedFields(live *unstructured.Unstructured, entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	inherited, declared := fieldpath.NewSet(), lastApplied(live)
	kept := slices.Concat(alwaysKept[""], alwaysKept[live.GroupVersionKind().GroupKind().String()])
	isApply := entry.Operation == metav1.ManagedFieldsOperationApply
	if isHelm(entry.Manager) && !isApply {
		kept = append(kept, helmKeeps...)
	}
	for field := range fieldsOf(live, entry).All() {
		_, isDeclared := managedfields.Locate(field, declared)
		path := field.String()
		isKept := slices.ContainsFunc(kept, func(pattern *regexp.Regexp) bool { return pattern.MatchString(path) })
		if (isDeclared || isApply || isHelm(entry.Manager)) && !isKept {
			inherited.Insert(field)
		}
	}
	return inherited
}

// helmKeeps matches the fields that are not inherited from a client-side write by Helm. The default of a pull policy depends on
// the image's tag at the time. A finalizer may have been added by Flux's helm-controller in its role as an operator.
var helmKeeps = patterns(`\]\.(imagePullPolicy|image\.pullPolicy)$`, `^\.metadata\.finalizers`)

// alwaysKept matches the fields that a takeover never removes, by kind. The key "" is for all kinds. These fields hold an address,
// a binding to a volume, or a record of something that happened, and a manifest has them only if it copied them from the cluster.
// Helm's own marks stay so that Helm can take the object back.
var alwaysKept = map[string][]*regexp.Regexp{
	"": patterns(`^\.status\b`, `^\.metadata\.ownerReferences`, `\.annotations\.kubectl\.kubernetes\.io/restartedAt$`,
		`^\.metadata\.annotations\.meta\.helm\.sh/`, `^\.metadata\.labels\.app\.kubernetes\.io/managed-by$`),
	"Service":               patterns(`^\.spec\.(clusterIPs?|ipFamilies|ipFamilyPolicy|healthCheckNodePort)$`, `\.nodePort$`),
	"PersistentVolumeClaim": patterns(`^\.spec\.(volumeName|storageClassName)$`, `^\.metadata\.(finalizers|annotations\.(pv|volume)\.(beta\.)?kubernetes\.io/)`),
	"PersistentVolume":      patterns(`^\.spec\.claimRef`, `^\.metadata\.(finalizers|annotations\.pv\.kubernetes\.io/)`),
	// "helm install --create-namespace" sets this label, and network policies select it.
	"Namespace": patterns(`^\.metadata\.labels\.name$`),
}

func patterns(expressions ...string) (compiled []*regexp.Regexp) {
	for _, expression := range expressions {
		compiled = append(compiled, regexp.MustCompile(expression))
	}
	return compiled
}

// lastApplied returns the object from the last-applied-configuration annotation, with that annotation and Argo CD's tracking
// annotation added. If the annotation is missing or invalid, the result contains only those two annotations.
func lastApplied(live *unstructured.Unstructured) map[string]any {
	declared := &unstructured.Unstructured{}
	if declared.UnmarshalJSON([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation])) != nil {
		declared = &unstructured.Unstructured{Object: map[string]any{}}
	}
	if manifest.RefOf(declared).Is(manifest.Secret) {
		mergeStringData(declared)
	}
	manifest.Annotate(declared, ArgoTrackingAnnotation, "")
	manifest.Annotate(declared, corev1.LastAppliedConfigAnnotation, "")
	return declared.Object
}

func isConvoyEntry(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}
