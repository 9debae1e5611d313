package apply

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
)

const (
	// Argo CD and Helm put these annotations on the objects that they deploy. The label app.kubernetes.io/managed-by proves
	// nothing, because charts set it to Helm whichever tool renders them.
	ArgoTrackingAnnotation = "argocd.argoproj.io/tracking-id"
	HelmReleaseAnnotation  = "meta.helm.sh/release-name"

	fluxHelm          = "helm-controller"
	fluxKustomize     = "kustomize-controller"
	kubectlClientSide = "kubectl-client-side-apply"
	kubectlServerSide = "kubectl"
	// kubectlLastApplied owns the last-applied annotation after a change from client-side to server-side apply.
	kubectlLastApplied = "kubectl-last-applied"
	// beforeFirstApply owns the fields of an object that had no managedFields when it was first applied.
	beforeFirstApply = "before-first-apply"

	// takeoverMarker is an entry of managedFields which says that the takeover is complete, and that kubectl's remaining fields
	// belong to a person. Without it, the next sync would see no other tool, and conclude that kubectl deployed the object.
	// The entry also owns the fields that the takeover kept, because an apply that removes a map removes its unowned keys too.
	takeoverMarker = FieldManager + "-takeover"
)

var (
	argoManagers   = []string{"argocd-controller", "argocd-application-controller"}
	annotationsMap = fieldpath.MakePathOrDie("metadata", "annotations")
)

// isHelm reports whether a field manager is Helm, which uses the name of the program that it runs in.
func isHelm(manager string) bool {
	return slices.Contains([]string{"helm", "helm3", "helm4", fluxHelm}, strings.TrimSuffix(manager, ".exe")) ||
		strings.HasPrefix(manager, "terraform-provider-helm")
}

func isKubectlApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Subresource == "" &&
		(entry.Manager == kubectlClientSide || entry.Manager == kubectlServerSide && entry.Operation == metav1.ManagedFieldsOperationApply)
}

// isDeploymentTool reports whether an entry was written by Argo CD, Helm or Flux when it deployed the object.
func isDeploymentTool(entry metav1.ManagedFieldsEntry, live metav1.Object) bool {
	switch {
	case entry.Subresource != "":
		return false
	// Flux's controllers are also the operators of their own kinds, and update those objects under the same names.
	case entry.Manager == fluxKustomize:
		return entry.Operation == metav1.ManagedFieldsOperationApply
	case entry.Manager == fluxHelm:
		return live.GetAnnotations()[HelmReleaseAnnotation] != ""
	default:
		return isHelm(entry.Manager) || slices.Contains(argoManagers, entry.Manager)
	}
}

// previousManagers returns the field managers that convoy replaces.
func (w *objectWriter) previousManagers(live *unstructured.Unstructured) []string {
	var managers []string
	entries, annotations := live.GetManagedFields(), live.GetAnnotations()
	for _, entry := range entries {
		if isDeploymentTool(entry, live) {
			managers = append(managers, entry.Manager)
		}
	}
	if annotations[ArgoTrackingAnnotation] != "" {
		managers = append(managers, kubectlClientSide, beforeFirstApply)
	}
	// If another tool deployed the object, kubectl's fields were applied by a person.
	if len(managers) == 0 && annotations[HelmReleaseAnnotation] == "" && !slices.ContainsFunc(entries, isTakeoverMarker) {
		managers = w.deployingKubectl(live)
	}
	managers = slices.DeleteFunc(managers, func(manager string) bool {
		return w.options.KeepClientSideFields ||
			slices.ContainsFunc(w.ignored, func(rule core.IgnoreDifferences) bool { return slices.Contains(rule.ManagedFieldsManagers, manager) })
	})
	return append(managers, overwriteManager)
}

// deployingKubectl returns kubectl's field managers if "kubectl apply" deployed the object before convoy did. It returns nothing
// if a person only added fields to an object that convoy, or an unknown tool, had deployed.
func (w *objectWriter) deployingKubectl(live *unstructured.Unstructured) (managers []string) {
	entries := live.GetManagedFields()
	if w.beforeTakeover != nil {
		entries = w.beforeTakeover.GetManagedFields()
	}
	for _, entry := range entries {
		if !isKubectlApply(entry) {
			continue
		}
		fields, overlaps := fieldsOf(live, entry), false
		rendered := fieldsOf(live, slices.DeleteFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return !isConvoyEntry(e) })...)
		for field := range fields.Leaves().All() {
			overlaps = overlaps || (rendered.Has(field) || rendered.Empty() && w.renders(field)) && !managedfields.IsListKey(field)
		}
		isAlone := !slices.ContainsFunc(entries, func(other metav1.ManagedFieldsEntry) bool {
			return other.Subresource == "" && !slices.Contains([]string{entry.Manager, FieldManager, kubectlLastApplied}, other.Manager)
		})
		var deployed bool
		switch created := live.GetCreationTimestamp(); {
		case w.beforeTakeover != nil:
			deployed = overlaps || isAlone
		// In the other cases convoy has applied the object before, so the entry itself has to show that kubectl came first.
		case entry.Manager == kubectlClientSide:
			// An update owns a map only if it created the map, and every object that convoy has applied has annotations.
			deployed = fields.Has(annotationsMap) && (overlaps || isAlone)
		default:
			deployed = entry.Time.Before(&w.Release.CreationTimestamp) && (overlaps || isAlone && entry.Time.Equal(&created))
		}
		if deployed {
			managers = append(managers, entry.Manager, kubectlLastApplied)
		}
	}
	return managers
}

func mayInherit(live *unstructured.Unstructured) bool {
	for entry := range managedfields.Entries(live) {
		if isDeploymentTool(entry, live) || isKubectlApply(entry) {
			return true
		}
	}
	return false
}

// renders reports whether the manifest contains a field.
func (w *objectWriter) renders(field fieldpath.Path) bool {
	_, found := managedfields.Locate(field, w.desired.Object)
	return found
}

func isTakeoverMarker(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == takeoverMarker }

// fieldsOf returns the fields of the live object that the entries own. The API server stores only entries that can be parsed.
func fieldsOf(live *unstructured.Unstructured, entries ...metav1.ManagedFieldsEntry) *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, entry := range entries {
		if fields, err := managedfields.Fields(entry); err == nil {
			all = all.Union(fields)
		}
	}
	// A server-side apply of a Secret owns the keys of stringData, although they are stored in data.
	if live.GetAPIVersion() == "v1" && live.GetKind() == "Secret" {
		for key := range all.WithPrefix(fieldpath.FieldNameElement("stringData")).All() {
			all.Insert(slices.Concat(fieldpath.MakePathOrDie("data"), key))
		}
	}
	return all
}
