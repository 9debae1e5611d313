package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

const cascadeFinalizer = "resources-finalizer.argocd.argoproj.io"

var metadataPath = field.NewPath("metadata")

// keeperMarks are the labels and annotations by which a tool knows an Application as its own.
// On the Release, they could have that tool prune it.
var keeperMarks = map[string]string{
	"argocd.argoproj.io/tracking-id": "the parent app",
	"argocd.argoproj.io/instance":    "the parent app",
	"app.kubernetes.io/instance":     "the parent app or Helm release",
	"meta.helm.sh/release-name":      "the Helm release",
}

// bookkeeping is what tools write on an Application, and asks for nothing that lasts.
var bookkeeping = []string{
	corev1.LastAppliedConfigAnnotation, "app.kubernetes.io/managed-by", "meta.helm.sh/release-namespace",
	"argocd.argoproj.io/refresh", "notified.notifications.argoproj.io",
}

// insteadOfAnnotation is by the start of the key.
var insteadOfAnnotation = map[string]string{
	"notifications.argoproj.io/":                 "alert on the Release's Events or metrics",
	"argocd-image-updater.argoproj.io/":          "have the images written to Git; .argocd-source-NAME.yaml is still read",
	"argocd.argoproj.io/manifest-generate-paths": "a commit that leaves the content's files alone causes no sync, so nothing is needed",
	"argocd.argoproj.io/compare-options":         "objects are always compared on the server, so nothing is needed",
	"argocd.argoproj.io/sync-wave":               "it orders Applications under a parent; set it again if a Release is to deliver this one",
	"argocd.argoproj.io/skip-reconcile":          "set spec.suspend",
}

// metadata returns the Release's metadata, and notes what would bring the Application back.
func (t *translation) metadata() metav1.ObjectMeta {
	app := t.app
	// The names go into commands for a shell.
	stated := metav1.ObjectMeta{Name: app.Name, Namespace: app.Namespace, Labels: app.Labels, Annotations: app.Annotations}
	for _, err := range apivalidation.ValidateObjectMeta(&stated, app.Namespace != "", apivalidation.NameIsDNSSubdomain, metadataPath) {
		t.fail(field.NewPath(err.Field), "%s", err.ErrorBody())
	}
	for _, owner := range app.OwnerReferences {
		t.keptBy(metadataPath.Child("ownerReferences"), "the "+owner.Kind, owner.Name)
	}
	for i, finalizer := range app.Finalizers {
		if domain, _, _ := strings.Cut(finalizer, "/"); !strings.HasSuffix(domain, "-finalizer.argocd.argoproj.io") {
			t.notice(metadataPath.Child("finalizers").Index(i), "%q is not Argo CD's; a preDelete or postDelete hook can do its work", finalizer)
		}
	}
	meta := metav1.ObjectMeta{
		Namespace: t.namespace, Name: app.Name,
		Labels:      t.withoutMarks(app.Labels, metadataPath.Child("labels")),
		Annotations: t.withoutMarks(app.Annotations, metadataPath.Child("annotations")),
	}
	meta.Labels[core.LabelProject] = naming.LabelValue(cmp.Or(app.Spec.Project, "default"))
	return meta
}

func (t *translation) withoutMarks(entries map[string]string, at *field.Path) map[string]string {
	kept := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		switch domain, _, _ := strings.Cut(key, "/"); {
		case keeperMarks[key] != "":
			name, _, _ := strings.Cut(entries[key], ":")
			t.keptBy(at.Key(key), keeperMarks[key], name)
		case slices.Contains(bookkeeping, key):
		case strings.HasSuffix(domain, ".argoproj.io"):
			t.notice(at.Key(key), "%s", cmp.Or(insteadOfAnnotation[key], insteadOfAnnotation[domain+"/"], "only Argo CD reads it; add it to the Release if you still want it there"))
		default:
			kept[key] = entries[key]
		}
	}
	return kept
}

func (t *translation) keptBy(at *field.Path, what, name string) {
	keeper := fmt.Sprintf("%s %q", what, name)
	if !slices.Contains(t.keepers, keeper) {
		t.keepers = append(t.keepers, keeper)
		t.warn(at, "%s would bring the Application back, and its finalizer with it", keeper)
	}
}

// cascades is true if deleting the Application would delete its objects.
func (a *application) cascades() bool {
	return slices.ContainsFunc(a.Finalizers, func(finalizer string) bool {
		return finalizer == cascadeFinalizer || strings.HasPrefix(finalizer, cascadeFinalizer+"/")
	})
}
