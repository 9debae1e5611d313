package chaos

import (
	"fmt"
	"strconv"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/e2e/harness"
)

// What the test's own manifests and templates say about themselves.
const (
	labelWatched = "chaos.test/watched"
	// noteSync is the number of a run's sync. A hook in the render cannot know it.
	noteSync = "chaos.test/sync"
	// noteVersion is the version of the application that an object holds, or that a run is for.
	noteVersion = "chaos.test/version"
	// noteEdition counts the edits of a hook's template.
	noteEdition = "chaos.test/edition"
)

const (
	versions = 6
	// objectsPerRelease counts those in manifests that are not hooks.
	objectsPerRelease = 2
	chartHookWeight   = 5
)

func versionName(version int) string {
	return fmt.Sprint("app:v", version)
}

// manifests are an application in two waves that starts no Pod of its own. Hooks learn its version from the image.
func manifests(name string, version int, withChartHook bool) string {
	metadata := func(name, annotations string) string {
		return fmt.Sprintf(`{name: %s, labels: {%s: "true"}, annotations: {%s: %q, %s}}`, name, labelWatched, noteVersion, versionName(version), annotations)
	}
	pod := fmt.Sprintf(`{restartPolicy: Never, containers: [{name: main, image: %q}]}`, versionName(version))
	text := fmt.Sprintf(`
apiVersion: batch/v1
kind: CronJob
metadata: %s
spec: {suspend: true, schedule: "@yearly", jobTemplate: {spec: {template: {spec: %s}}}}
---
apiVersion: v1
kind: ConfigMap
metadata: %s
`, metadata(name, ""), pod, metadata(name, core.AnnotationSyncWave+`: "1"`))
	if withChartHook {
		text += fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata: %s
spec: {backoffLimit: 0, template: {metadata: {labels: {%s: "true"}}, spec: %s}}
`, metadata(name+"-schema", fmt.Sprintf(`helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "%d"`, chartHookWeight)), labelWatched, pod)
	}
	return text
}

// hookPlan is a hook as its owner thinks of it.
type hookPlan struct {
	core.HookReference
	kind          core.HookType
	weight        int32
	gate, inChart bool
	cleanup       core.CleanupPolicy
	deleteEarlier bool
	edition       int

	// The hook was there for the whole of each sync after addedIn and, if it has been removed, before removedIn.
	added, removed     bool
	addedIn, removedIn int64
}

func (h *hookPlan) spec(release string) core.LifecycleHookSpec {
	labels := map[string]string{labelWatched: "true"}
	metadata := core.PartialMetadata{Labels: labels, Annotations: map[string]string{
		noteSync:    "{{ .sync.number }}",
		noteVersion: fmt.Sprintf(`{{ index .sync.images "CronJob/%s/main" | default "none" }}`, release),
		noteEdition: strconv.Itoa(h.edition),
	}}
	spec := harness.Pod(h.Name, "true")
	spec.PodTemplate.Metadata = metadata
	if h.kind == core.HookJob {
		spec = harness.Job(h.Name, "true")
		spec.JobTemplate.Metadata, spec.JobTemplate.Spec.Template.Labels = metadata, labels
	}
	spec.Weight, spec.Cleanup, spec.DeleteBeforeCreation = h.weight, h.cleanup, h.deleteEarlier
	if h.gate {
		spec.OnFailure = core.FailureFail
	}
	return spec
}

func lifecycleOf(release string, hooks []*hookPlan) (lifecycle core.ReleaseLifecycle) {
	lists := map[core.HookPhase]*[]core.LifecycleHookSpec{
		core.PhasePreSync: &lifecycle.PreSync, core.PhasePostSync: &lifecycle.PostSync,
		core.PhasePreDelete: &lifecycle.PreDelete, core.PhasePostDelete: &lifecycle.PostDelete,
	}
	for _, hook := range hooks {
		if !hook.removed && !hook.inChart {
			*lists[hook.Phase] = append(*lists[hook.Phase], hook.spec(release))
		}
	}
	return lifecycle
}
