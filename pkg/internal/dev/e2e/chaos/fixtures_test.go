package chaos

import (
	"fmt"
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

// What the test's own manifests and templates say about themselves.
const (
	labelWatched = "chaos.test/watched"
	// noteSync is the number of a run's sync. A hook in the render cannot know it.
	noteSync = "chaos.test/sync"
	// noteVersion is the version of the application that an object holds, or that a run is for.
	noteVersion = "chaos.test/version"
	// noteEdition counts the edits of a hook's template.
	noteEdition = "chaos.test/edition"
	// notePart says which object of an application this is.
	notePart = "chaos.test/part"
	// labelMayHang marks the Pod of a hook that has a timeout.
	labelMayHang = "chaos.test/may-hang"
)

const (
	// goodVersions is how many versions can be applied whole. They are numbered from 0.
	goodVersions = 6
	// brokenVersion passes the dry run, and then fails in its last wave.
	brokenVersion   = goodVersions
	chartHookWeight = 5
	hookTimeout     = 3 * time.Second
	retryBackoff    = 2 * time.Second
)

func versionName(version int) string {
	return fmt.Sprint("app:v", version)
}

// part names an object of an application.
type part string

const (
	partCronJob part = "cronjob"
	partConfig  part = "config"
	// partOptional is only in the even versions, so the others prune it.
	partOptional part = "optional"
	// partRejected is only in the broken version.
	partRejected part = "rejected"
)

// objectsOf returns the objects that a version holds, each with that version. It is empty for an unknown version.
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

func holds(version string, part part) bool {
	return objectsOf(version)[part] != ""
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
`, metadata(name, fmt.Sprintf("%s: %s", notePart, partCronJob)), pod)
	for _, part := range []part{partConfig, partOptional, partRejected} {
		if holds(versionName(version), part) {
			text += fmt.Sprintf(`---
apiVersion: v1
kind: ConfigMap
metadata: %s
`, metadata(objectName(name, part), fmt.Sprintf(`%s: %s, %s: "1"`, notePart, part, core.AnnotationSyncWave)))
		}
	}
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

// installRejectionPolicy has the cluster reject partRejected, except in a dry run. That makes a wave fail.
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
	require.NoError(t, await(t.Context(), "the admission policy to be in force", func() bool {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: objectName(rand.String(8), partRejected)}}
		return apierrors.IsInvalid(sandbox.Client.Create(t.Context(), probe))
	}))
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
	timeout       time.Duration

	// The hook was there for the whole of each sync after addedIn and, if it has been removed, before removedIn.
	added, removed     bool
	addedIn, removedIn int64
}

func (h *hookPlan) spec(release string) core.LifecycleHookSpec {
	labels := map[string]string{labelWatched: "true"}
	if h.timeout > 0 {
		labels[labelMayHang] = "true"
	}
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
	if h.timeout > 0 {
		spec.Timeout = &metav1.Duration{Duration: h.timeout}
	}
	if h.gate {
		spec.OnFailure = core.FailureFail
	}
	return spec
}

func lifecycleOf(release string, hooks []*hookPlan) (lifecycle core.ReleaseLifecycle) {
	lists := map[core.HookPhase]*[]core.LifecycleHookSpec{
		core.PhasePreSync: &lifecycle.PreSync, core.PhasePostSync: &lifecycle.PostSync, core.PhaseSyncFailed: &lifecycle.SyncFailed,
		core.PhasePreDelete: &lifecycle.PreDelete, core.PhasePostDelete: &lifecycle.PostDelete,
	}
	for _, hook := range hooks {
		if !hook.removed && !hook.inChart {
			*lists[hook.Phase] = append(*lists[hook.Phase], hook.spec(release))
		}
	}
	return lifecycle
}
