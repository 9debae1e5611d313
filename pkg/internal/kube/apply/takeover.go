package apply

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
)

// readBeforeTakeover remembers the live object if convoy has never applied it. The apply changes who owns the fields.
func (w *objectWriter) readBeforeTakeover(ctx context.Context) error {
	if w.AppliedBefore {
		return nil
	}
	live, err := Get(ctx, w.Target, w.ref)
	if live != nil && convoyEntry(live) == nil {
		w.beforeTakeover = live
	}
	return err
}

// takeOver makes convoy the only owner of the fields that the previous tool deployed or that overwrite set, and then applies the
// object again. Otherwise the previous field manager would share these fields forever, and a field that is removed from the
// render would stay on the object.
func (w *objectWriter) takeOver(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		entries, err := w.entriesAfterTakeover(live)
		if err != nil || entries == nil {
			return err
		}
		_, patchErr := w.setManagedFields(ctx, live, entries)
		if patchErr != nil && !apierrors.IsConflict(patchErr) {
			return patchErr
		}
		applied, err := w.send(ctx)
		if err != nil {
			return err
		}
		live = applied
		return patchErr
	})
	return live, err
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
// It returns nil if nothing has to change, or if convoy has no entry.
func (w *objectWriter) entriesAfterTakeover(live *unstructured.Unstructured) ([]metav1.ManagedFieldsEntry, error) {
	entries := live.GetManagedFields()
	own := slices.IndexFunc(entries, isConvoyEntry)
	if own < 0 || len(entries) == 1 {
		return nil, nil
	}
	managers := w.previousManagers(live)
	isInherited := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "" && slices.Contains(managers, entry.Manager)
	}
	fields, inherits, replacesTool := fieldsOf(live, entries[own]), false, false
	for _, entry := range entries {
		if !isInherited(entry) {
			continue
		}
		// The fields of overwriteManager are not inherited, because the apply that follows an overwrite owns all the rendered
		// fields. Field paths are valid only for the API version of their entry.
		inherits, replacesTool = true, replacesTool || entry.Manager != overwriteManager
		if entry.Manager != overwriteManager && entry.APIVersion == entries[own].APIVersion {
			fields = fields.Union(inheritedFields(live, entry))
		}
	}
	if err := setFields(&entries[own], fields); err != nil {
		return nil, err
	}
	marker := metav1.ManagedFieldsEntry{Manager: takeoverMarker, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: entries[own].APIVersion}
	entries = slices.DeleteFunc(entries, isInherited)
	isTakeover := replacesTool || w.beforeTakeover != nil && !w.options.KeepClientSideFields
	if isTakeover && slices.ContainsFunc(entries, isKubectlApply) && !slices.ContainsFunc(entries, isTakeoverMarker) {
		// An entry has to own something. Owning the map of annotations has no effect on the annotations in it.
		err := setFields(&marker, fieldpath.NewSet(annotationsMap))
		return append(entries, marker), err
	}
	if !inherits {
		return nil, nil
	}
	return entries, nil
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
	manifest.Annotate(declared, argoTrackingID, "")
	manifest.Annotate(declared, corev1.LastAppliedConfigAnnotation, "")
	return declared.Object
}

func isConvoyEntry(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}
