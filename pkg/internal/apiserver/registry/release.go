package registry

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

var releaseKind = kind[core.Release]{
	resource:   core.SchemeGroupVersion.WithResource("releases"),
	list:       &core.ReleaseList{},
	desired:    desiredOfRelease,
	copyStatus: func(to, from *core.Release) { to.Status = from.Status },
	prepare: func(release, old *core.Release) {
		ensureFinalizer(&release.ObjectMeta, &old.ObjectMeta)
		preserveRestoredAnnotation(release, old)
		preserveOrphanAnnotation(release, old)
		updateReconcileAnnotation(release, old)
		normalizeContents(&release.Spec, &old.Spec)
		canonicalizeMutationPatches(release.Mutations)
	},
	recordUser:       recordPinUser,
	attributes:       releaseAttributes,
	validate:         validation.ValidateRelease,
	validateUpdate:   validation.ValidateReleaseUpdate,
	sizeAdvice:       ": move large values and patches to the source, a ConfigMap or a Secret. Hooks and pending requests also count toward the limit",
	prepareToMeasure: prepareReleaseToMeasure,
	columns: []column[core.Release]{
		{name: "Cluster", description: "The Cluster that the Release is deployed to.", cell: func(release *core.Release) string {
			return release.Spec.ClusterRef.Name
		}},
		{name: "Revision", description: "The latest commit that produces the current sync's render.", cell: revisionCell},
		conditionColumn(core.ConditionReady, releaseConditions),
		conditionColumn(core.ConditionApplied, releaseConditions),
		conditionColumn(core.ConditionHealthy, releaseConditions),
		conditionColumn(core.ConditionInSync, releaseConditions),
		{name: "Lifecycle", description: "A summary of the hook runs of the current sync.", cell: func(release *core.Release) string {
			return protocol.Summarize(release).Column()
		}},
		messageColumn(releaseConditions),
	},
}

func desiredOfRelease(release *core.Release) any {
	return []any{release.Spec, release.Mutations, release.Pin, fleet.GenerationInputs(release)}
}

func normalizeContents(spec, old *core.ReleaseSpec) {
	protocol.DefaultContent(&spec.Content, old.Content.Type)
	canonicalizeHelmValues(spec.Content.Helm)
	for i := range spec.Additional {
		content := &spec.Additional[i].Content
		protocol.DefaultContent(content, "")
		canonicalizeHelmValues(content.Helm)
	}
}

func canonicalizeHelmValues(helm *core.HelmContent) {
	if helm == nil {
		return
	}
	canonicalizeJSON(helm.ValuesObject)
	for _, values := range helm.Values {
		canonicalizeJSON(values.Inline)
	}
}

// canonicalizeJSON encodes free-form JSON again, in the form that any patch or apply would produce. Such values are compared and
// digested as bytes, so a different key order would otherwise increment the generation and cause a new render.
func canonicalizeJSON(value *runtime.RawExtension) {
	var decoded any
	if value != nil && json.Unmarshal(value.Raw, &decoded) == nil {
		// Encoding cannot fail, because the value was just decoded from JSON.
		value.Raw, _ = json.Marshal(decoded)
	}
}

func releaseConditions(release *core.Release) []metav1.Condition { return release.Status.Conditions }

func revisionCell(release *core.Release) string {
	sync, render := protocol.CurrentSync(release), release.Status.Render
	if render != nil && render.Failure == nil && render.RenderRef == sync.RenderRef {
		return text.ShortRevision(render.Revision)
	}
	return text.ShortRevision(sync.Revision)
}

// preserveRestoredAnnotation keeps the annotation that marks a Release as restored from a backup, until the Release is resumed.
// Clients cannot set or remove the annotation.
func preserveRestoredAnnotation(release, old *core.Release) {
	release.Annotations = maps.Clone(release.Annotations)
	delete(release.Annotations, core.AnnotationRestored)
	if protocol.Restored(old) && release.Spec.Suspend {
		metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationRestored, old.Annotations[core.AnnotationRestored])
	}
}

// preserveOrphanAnnotation annotates a Release that was deleted with the propagation policy Orphan. Kubernetes records that
// policy in the "orphan" finalizer, but the garbage collector often removes the finalizer before the syncer has seen it. Clients
// cannot set or remove the annotation.
func preserveOrphanAnnotation(release, old *core.Release) {
	delete(release.Annotations, core.AnnotationOrphanObjects)
	if protocol.IsOrphaning(old) {
		metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationOrphanObjects, "true")
	}
}

// ensureFinalizer adds convoy's finalizer on create and on every update, until the object is being deleted. If a controller added
// the finalizer instead, a delete right after a create or after "kubectl replace" could skip the delete hooks.
func ensureFinalizer(meta, old *metav1.ObjectMeta) {
	if old.DeletionTimestamp == nil && !slices.Contains(meta.Finalizers, core.Finalizer) {
		meta.Finalizers = append(slices.Clone(meta.Finalizers), core.Finalizer)
	}
}
