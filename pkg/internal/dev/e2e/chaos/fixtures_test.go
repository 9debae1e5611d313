package chaos

import (
	"fmt"
	"path"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// The test puts these labels and annotations on its manifests and hook templates, so that the checker can identify them.
const (
	labelWatched = "chaos.test/watched"
	// annotationSync is the number of a run's sync. A chart hook cannot have it, because a render does not know its sync.
	annotationSync = "chaos.test/sync"
	// annotationVersion is the version of the application that an object or a run belongs to.
	annotationVersion = "chaos.test/version"
	// annotationRenderRef and annotationCommit are the render and the commit of a run's sync.
	annotationRenderRef = "chaos.test/render-ref"
	annotationCommit    = "chaos.test/commit"
	// annotationTemplateEdits is the number of times that a hook's template has been edited.
	annotationTemplateEdits = "chaos.test/edition"
	// annotationPart identifies an object within its application.
	annotationPart = "chaos.test/part"
	// labelMayHang marks the Pod of a hook that has a timeout.
	labelMayHang = "chaos.test/may-hang"
)

const (
	// goodVersions is the number of versions that can be applied completely. They are numbered from 0.
	goodVersions = 6
	// brokenVersion passes the dry run, and then fails in its last wave.
	brokenVersion   = goodVersions
	chartHookWeight = 5
	// gateWeight is higher than that of any other hook, so that a gate comes first only because it is a gate.
	gateWeight   = 10
	hookTimeout  = 3 * time.Second
	retryBackoff = 2 * time.Second
)

func versionName(version int) string {
	return fmt.Sprint("app:v", version)
}

// part names an object of an application.
type part string

const (
	partCronJob part = "cronjob"
	partConfig  part = "config"
	// partOptional is only in the even versions, so a sync to an odd version prunes it.
	partOptional part = "optional"
	// partRejected is only in the broken version.
	partRejected part = "rejected"
	// partEarly is in every version, and is applied between the gates and the other hooks. objectsOf leaves it out, because it
	// does not follow the waves.
	partEarly part = "early"
)

// objectsOf returns a map from each object of a version to the name of that version. The map is empty for an unknown version.
func objectsOf(name string) map[part]string {
	objects := map[part]string{}
	for version := range brokenVersion + 1 {
		if versionName(version) != name {
			continue
		}
		objects[partCronJob], objects[partConfig] = name, name
		if version%2 == 0 {
			objects[partOptional] = name
		}
		if version == brokenVersion {
			objects[partRejected] = name
		}
	}
	return objects
}

func versionContains(version string, part part) bool {
	return objectsOf(version)[part] != ""
}

// manifests returns an application with two waves. The application starts no Pods. Hooks read its version from the CronJob's
// image.
func manifests(name string, version int, withChartHook bool) string {
	metadata := func(name, annotations string) string {
		return fmt.Sprintf(`{name: %s, labels: {%s: "true"}, annotations: {%s: %q, %s}}`, name, labelWatched, annotationVersion, versionName(version), annotations)
	}
	pod := fmt.Sprintf(`{restartPolicy: Never, containers: [{name: main, image: %q}]}`, versionName(version))
	text := fmt.Sprintf(`
apiVersion: batch/v1
kind: CronJob
metadata: %s
spec: {suspend: true, schedule: "@yearly", jobTemplate: {spec: {template: {spec: %s}}}}
`, metadata(name, fmt.Sprintf("%s: %s", annotationPart, partCronJob)), pod)
	for _, part := range []part{partConfig, partOptional, partRejected} {
		if versionContains(versionName(version), part) {
			text += fmt.Sprintf(`---
apiVersion: v1
kind: ConfigMap
metadata: %s
`, metadata(objectName(name, part), fmt.Sprintf(`%s: %s, %s: "1"`, annotationPart, part, core.AnnotationSyncWave)))
		}
	}
	text += fmt.Sprintf(`---
apiVersion: v1
kind: ConfigMap
metadata: %s
`, metadata(objectName(name, partEarly), fmt.Sprintf(`%s: %s, %s: "true"`, annotationPart, partEarly, core.AnnotationApplyBeforeHooks)))
	if withChartHook {
		text += fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata: %s
spec: {backoffLimit: 0, template: {metadata: {labels: {%s: "true"}}, spec: %s}}
`, metadata(name+"-schema", fmt.Sprintf(`helm.sh/hook: "pre-install,pre-upgrade,pre-rollback", helm.sh/hook-weight: "%d"`, chartHookWeight)), labelWatched, pod)
	}
	return text
}

func objectName(release string, part part) string {
	return release + "-" + string(part)
}

// installRejectionPolicy makes the cluster reject partRejected, except in a dry run. This makes a wave fail.
func installRejectionPolicy(t *testing.T) {
	const name = "reject-outside-dry-run"
	rule := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
	}
	require.NoError(t, sandbox.Client.Create(t.Context(), &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: rule}}},
			Validations: []admissionv1.Validation{{
				Expression: fmt.Sprintf(`request.dryRun || !object.metadata.name.endsWith("-%s")`, partRejected),
				Message:    "this version is broken",
			}},
		},
	}))
	require.NoError(t, sandbox.Client.Create(t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}))
	require.NoError(t, await(t.Context(), "the admission policy to take effect", func() bool {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: objectName(rand.String(8), partRejected)}}
		return apierrors.IsInvalid(sandbox.Client.Create(t.Context(), probe))
	}))
}

// hookPlan describes a hook as the user has configured it.
type hookPlan struct {
	core.HookReference
	kind   core.HookType
	weight int32
	// blocking is set for a hook that has a workload and onFailure: Fail.
	blocking, gate, inChart bool
	// policy is set for a hook of a ReleasePolicy. Name is then the name that the hook has in a Release.
	policy        *policyPlan
	cleanup       core.CleanupPolicy
	deleteEarlier bool
	templateEdits int
	timeout       time.Duration

	// The hook existed for the complete duration of each sync after addedIn and, if it has been removed, before removedIn.
	added, removed     bool
	addedIn, removedIn int64
}

// rank orders the hooks of a phase before their weights do.
func (h *hookPlan) rank() int {
	switch {
	case !h.gate:
		return lastRank
	case h.policy != nil:
		return 0
	default:
		return 1
	}
}

// lastRank is the rank of everything that has to wait for all gates.
const lastRank = 2

func (h *hookPlan) spec() core.LifecycleHookSpec {
	name := path.Base(h.Name)
	if h.kind == core.HookApproval {
		return core.LifecycleHookSpec{Name: name, Type: core.HookApproval, Weight: h.weight}
	}
	labels := map[string]string{labelWatched: "true"}
	if h.timeout > 0 {
		labels[labelMayHang] = "true"
	}
	metadata := core.PartialMetadata{Labels: labels, Annotations: map[string]string{
		annotationSync:          "{{ .sync.number }}",
		annotationVersion:       `{{ index .sync.images (printf "CronJob/%s/main" .release.name) | default "none" }}`,
		annotationRenderRef:     "{{ .sync.renderRef }}",
		annotationCommit:        "{{ .sync.revision }}",
		annotationTemplateEdits: strconv.Itoa(h.templateEdits),
	}}
	spec := harness.Pod(name, "true")
	spec.PodTemplate.Metadata = metadata
	if h.kind == core.HookJob {
		spec = harness.Job(name, "true")
		spec.JobTemplate.Metadata, spec.JobTemplate.Spec.Template.Labels = metadata, labels
	}
	spec.Gate, spec.Weight, spec.Cleanup, spec.DeleteBeforeCreation = h.gate, h.weight, h.cleanup, h.deleteEarlier
	if h.timeout > 0 {
		spec.Timeout = &metav1.Duration{Duration: h.timeout}
	}
	if h.blocking {
		spec.OnFailure = core.FailureFail
	}
	return spec
}

func lifecycleOf(hooks []*hookPlan) (lifecycle core.ReleaseLifecycle) {
	lists := map[core.HookPhase]*[]core.LifecycleHookSpec{
		core.PhasePreSync: &lifecycle.PreSync, core.PhasePostSync: &lifecycle.PostSync, core.PhaseSyncFailed: &lifecycle.SyncFailed,
		core.PhasePreDelete: &lifecycle.PreDelete, core.PhasePostDelete: &lifecycle.PostDelete,
	}
	for _, hook := range hooks {
		if !hook.removed && !hook.inChart {
			*lists[hook.Phase] = append(*lists[hook.Phase], hook.spec())
		}
	}
	return lifecycle
}
