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

// trackingKeys are the labels and annotations by which a tool recognizes an Application that it manages. Each value describes the
// tool. These keys are not copied, because the tool could then treat the Release as its own object and prune it.
var trackingKeys = map[string]string{
	"argocd.argoproj.io/tracking-id": "the parent app",
	"argocd.argoproj.io/instance":    "the parent app",
	"app.kubernetes.io/instance":     "the parent app or Helm release",
	"meta.helm.sh/release-name":      "the Helm release",
}

// ignoredKeys are labels and annotations that tools write on an Application for their own use. They contain no configuration, so
// they are dropped without a notice.
var ignoredKeys = []string{
	corev1.LastAppliedConfigAnnotation, "app.kubernetes.io/managed-by", "meta.helm.sh/release-namespace",
	"argocd.argoproj.io/refresh", "notified.notifications.argoproj.io",
}

// adviceForAnnotation contains advice for Argo CD's annotations. A key that ends with a slash applies to all annotations with
// that prefix.
var adviceForAnnotation = map[string]string{
	"notifications.argoproj.io/":                 "subscriptions are not converted; create a Notifier that selects the Release",
	"argocd-image-updater.argoproj.io/":          "Argo CD Image Updater cannot update a Release; configure it to write to Git, because convoy also reads .argocd-source-NAME.yaml",
	"argocd.argoproj.io/manifest-generate-paths": "convoy does not sync for a commit that changes none of the Release's files; no action is needed",
	"argocd.argoproj.io/compare-options":         "convoy always compares objects with a server-side dry run; no action is needed",
	"argocd.argoproj.io/sync-wave":               "this annotation orders the Applications of a parent app; if a parent Release will deploy this Release, add the annotation to this Release",
	"argocd.argoproj.io/skip-reconcile":          "to pause the Release, set spec.suspend to true",
}

// metadata returns the metadata of the Release. It also records the objects that manage the Application and would recreate it.
func (t *translation) metadata() metav1.ObjectMeta {
	app := t.app
	// Validate the metadata, because the name and the namespace are used in the shell commands that the importer prints.
	appMeta := metav1.ObjectMeta{Name: app.Name, Namespace: app.Namespace, Labels: app.Labels, Annotations: app.Annotations}
	for _, err := range apivalidation.ValidateObjectMeta(&appMeta, app.Namespace != "", apivalidation.NameIsDNSSubdomain, metadataPath) {
		t.fail(field.NewPath(err.Field), "%s", err.ErrorBody())
	}
	for _, owner := range app.OwnerReferences {
		t.addManager(metadataPath.Child("ownerReferences"), "the "+owner.Kind, owner.Name)
	}
	for i, finalizer := range app.Finalizers {
		if domain, _, _ := strings.Cut(finalizer, "/"); !strings.HasSuffix(domain, "-finalizer.argocd.argoproj.io") {
			t.notice(metadataPath.Child("finalizers").Index(i),
				"%q is not an Argo CD finalizer; if you need its cleanup, add a preDelete or postDelete hook to the Release", finalizer)
		}
	}
	meta := metav1.ObjectMeta{
		Namespace: t.namespace, Name: app.Name,
		Labels:      t.withoutToolKeys(app.Labels, metadataPath.Child("labels")),
		Annotations: t.withoutToolKeys(app.Annotations, metadataPath.Child("annotations")),
	}
	meta.Labels[core.LabelProject] = naming.LabelValue(cmp.Or(app.Spec.Project, "default"))
	return meta
}

// withoutToolKeys returns a copy of labels or annotations without the keys that belong to Argo CD or to a tool that manages the
// Application.
func (t *translation) withoutToolKeys(entries map[string]string, fldPath *field.Path) map[string]string {
	kept := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		switch domain, _, _ := strings.Cut(key, "/"); {
		case trackingKeys[key] != "":
			name, _, _ := strings.Cut(entries[key], ":")
			t.addManager(fldPath.Key(key), trackingKeys[key], name)
		case slices.Contains(ignoredKeys, key):
		case strings.HasSuffix(domain, ".argoproj.io"):
			t.notice(fldPath.Key(key), "%s", cmp.Or(adviceForAnnotation[key], adviceForAnnotation[domain+"/"],
				"only Argo CD uses this key; if you still need it, add it to the Release manually"))
		default:
			kept[key] = entries[key]
		}
	}
	return kept
}

// addManager records an object that manages the Application, and warns about the object once.
func (t *translation) addManager(fldPath *field.Path, description, name string) {
	manager := fmt.Sprintf("%s %q", description, name)
	if !slices.Contains(t.managers, manager) {
		t.managers = append(t.managers, manager)
		t.warn(fldPath, "%s manages this Application and would restore it, including its finalizer; see the migration steps", manager)
	}
}

// deletesObjects reports whether deleting the Application would also delete its objects.
func (a *application) deletesObjects() bool {
	return slices.ContainsFunc(a.Finalizers, func(finalizer string) bool {
		return finalizer == cascadeFinalizer || strings.HasPrefix(finalizer, cascadeFinalizer+"/")
	})
}
