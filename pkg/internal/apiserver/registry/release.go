package registry

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

var releaseKind = kind[core.Release]{
	resource:   core.SchemeGroupVersion.WithResource("releases"),
	list:       &core.ReleaseList{},
	desired:    func(release *core.Release) any { return []any{release.Spec, release.Mutations, release.Pin} },
	copyStatus: func(to, from *core.Release) { to.Status = from.Status },
	prepare: func(release, old *core.Release) {
		keepFinalizer(&release.ObjectMeta, &old.ObjectMeta)
		keepRestored(release, old)
		keepOrphaning(release, old)
		stampReconcile(release, old)
		respellValues(release.Spec.Content.Helm)
		for _, additional := range release.Spec.Additional {
			respellValues(additional.Content.Helm)
		}
		respellPatches(release.Mutations)
	},
	sign:             signPin,
	attributes:       releaseAttributes,
	validate:         validation.ValidateRelease,
	validateUpdate:   validation.ValidateReleaseUpdate,
	sizeAdvice:       ": keep large values and patches in the source, a ConfigMap or a Secret. Each hook and each pending request counts too",
	prepareToMeasure: prepareReleaseToMeasure,
	columns: []column[core.Release]{
		{name: "Cluster", description: "The Cluster that the Release goes to.", cell: func(release *core.Release) string {
			return release.Spec.ClusterRef.Name
		}},
		{name: "Revision", description: "The latest commit that gives the current sync's render.", cell: revisionCell},
		conditionColumn(core.ConditionReady, releaseConditions),
		conditionColumn(core.ConditionApplied, releaseConditions),
		conditionColumn(core.ConditionHealthy, releaseConditions),
		conditionColumn(core.ConditionInSync, releaseConditions),
		{name: "Lifecycle", description: "How the hooks of the current sync stand.", cell: func(release *core.Release) string {
			return protocol.Summarize(release).Column()
		}},
		messageColumn(releaseConditions),
	},
}

func respellValues(helm *core.HelmContent) {
	if helm == nil {
		return
	}
	for _, values := range helm.Values {
		respell(values.Inline)
	}
}

// respell gives free-form JSON the one spelling that any patch or apply would. It is compared and digested as bytes,
// so another order of keys would raise the generation, and cause a render.
func respell(value *runtime.RawExtension) {
	var decoded any
	if value != nil && json.Unmarshal(value.Raw, &decoded) == nil {
		// What was decoded from JSON can be encoded.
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

// keepRestored has the mark of a restore stay, whatever the body says, until the Release is resumed.
func keepRestored(release, old *core.Release) {
	release.Annotations = maps.Clone(release.Annotations)
	delete(release.Annotations, core.AnnotationRestored)
	if protocol.Restored(old) && release.Spec.Suspend {
		metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationRestored, old.Annotations[core.AnnotationRestored])
	}
}

// keepOrphaning marks a Release that was deleted with the propagation policy Orphan. The finalizer that says so is
// removed by the garbage collector, often before the syncer has seen it. No client can set or remove the mark.
func keepOrphaning(release, old *core.Release) {
	delete(release.Annotations, core.AnnotationOrphanObjects)
	if protocol.IsOrphaning(old) {
		metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationOrphanObjects, "true")
	}
}

// keepFinalizer gives an object convoy's finalizer from its creation to its deletion. Were a controller to add it,
// a quick delete, or a replace from a file, could slip past the delete hooks.
func keepFinalizer(meta, old *metav1.ObjectMeta) {
	if old.DeletionTimestamp == nil && !slices.Contains(meta.Finalizers, core.Finalizer) {
		meta.Finalizers = append(slices.Clone(meta.Finalizers), core.Finalizer)
	}
}
