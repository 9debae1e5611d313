package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// Image is the only container image on the sandbox's real node.
const Image = "busybox:1.38.0"

// NewRelease returns a Release that automatically syncs and prunes the manifests in the directory "app". It does not create the
// Release.
func (a *App) NewRelease(hooks core.ReleaseLifecycle) *core.Release {
	return &core.Release{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: a.Name},
		Lifecycle:  hooks,
		Spec: core.ReleaseSpec{
			ClusterRef: core.Reference{Name: ClusterName},
			Source:     core.Source{Type: core.SourceGitRepository, GitRepository: &core.GitSource{Reference: core.Reference{Name: RepositoryName}}},
			Content:    core.Content{Type: core.ContentManifests, Manifests: &core.ManifestsContent{Paths: []string{"app"}}},
			SyncPolicy: core.SyncPolicy{Automatic: true, Prune: core.PrunePolicy{Orphaned: true}},
		},
	}
}

// Chart returns the spec.content of a Release that renders the chart in the directory "app".
func Chart() core.Content {
	return core.Content{Type: core.ContentHelm, Helm: &core.HelmContent{Path: "app"}}
}

// ChartYAML is a minimal Chart.yaml.
const ChartYAML = "{apiVersion: v2, name: app, version: 1.0.0}\n"

// ConfigMap returns the manifest of a ConfigMap with one value. Each annotation is a line of YAML.
func ConfigMap(name, value string, annotations ...string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n  annotations: {%s}\ndata:\n  value: %q\n",
		name, strings.Join(annotations, ", "), value)
}

// ConfigMapValue returns the value of a ConfigMap that the function ConfigMap describes, or "" if the ConfigMap does not exist.
func (a *App) ConfigMapValue(name string) string {
	a.T.Helper()
	var configMap corev1.ConfigMap
	a.Exists(name, &configMap)
	return configMap.Data["value"]
}

// PVC returns the manifest of a PersistentVolumeClaim. Each annotation is a line of YAML.
func PVC(name string, annotations ...string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: %s\n  annotations: {%s}\n"+
		"spec: {storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}\n", name, strings.Join(annotations, ", "))
}

func podSpec(script string) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: Image, Command: []string{"sh", "-c", script}}}}
}

// Job returns a hook that runs a script once, in a Job.
func Job(name, script string) core.LifecycleHookSpec {
	return core.LifecycleHookSpec{Name: name, Type: core.HookJob, JobTemplate: &core.LifecycleHookJobTemplate{
		Spec: batchv1.JobSpec{BackoffLimit: ptr.To[int32](0), Template: corev1.PodTemplateSpec{Spec: podSpec(script)}},
	}}
}

// Pod returns a hook that runs a script in a Pod.
func Pod(name, script string) core.LifecycleHookSpec {
	return core.LifecycleHookSpec{Name: name, Type: core.HookPod, PodTemplate: &core.LifecycleHookPodTemplate{Spec: podSpec(script)}}
}

// Release reads the Release.
func (a *App) Release() *core.Release {
	a.T.Helper()
	release := &core.Release{}
	require.NoError(a.T, a.Client.Get(a.T.Context(), a.Key(a.Name), release))
	return release
}

// Edit changes the Release with a single patch of its main resource.
func (a *App) Edit(change func(*core.Release)) *core.Release {
	a.T.Helper()
	before := a.Release()
	release := before.DeepCopy()
	change(release)
	require.NoError(a.T, a.Client.Patch(a.T.Context(), release, client.MergeFrom(before)))
	return release
}

// EditHooks changes the Release through releases/lifecycle.
func (a *App) EditHooks(change func(*core.ReleaseLifecycle)) *core.Release {
	a.T.Helper()
	before := a.Release()
	release := before.DeepCopy()
	change(&release.Lifecycle)
	require.NoError(a.T, a.Client.SubResource("lifecycle").Patch(a.T.Context(), release, client.MergeFrom(before)))
	return release
}

// Sync requests a sync by posting to releases/sync.
func (a *App) Sync() {
	a.T.Helper()
	_, err := a.Convoy.CoreV1alpha1().Releases(a.Namespace).RequestSync(a.T.Context(), a.Name, &core.SyncRequest{}, metav1.CreateOptions{})
	require.NoError(a.T, err)
}

// RequestHookAction requests a retry or a skip of a run by posting to releases/hookaction.
func (a *App) RequestHookAction(action core.Action, run core.RunReference) error {
	body := &core.HookAction{Spec: core.HookActionSpec{Action: action, Run: run, Reason: "for a test"}}
	_, err := a.Convoy.CoreV1alpha1().Releases(a.Namespace).RequestHookAction(a.T.Context(), a.Name, body, metav1.CreateOptions{})
	return err
}

// Delete deletes the Release, and does not wait for the deletion to finish.
func (a *App) Delete() {
	a.T.Helper()
	require.NoError(a.T, a.Client.Delete(a.T.Context(), a.Release()))
}

// AwaitDeleted waits until the Release no longer exists.
func (a *App) AwaitDeleted() {
	a.T.Helper()
	a.Eventually("the Release to be deleted", func() bool { return !a.Exists(a.Name, &core.Release{}) })
}

// Await waits until the Release matches, and returns the version of the Release that matched.
func (a *App) Await(what string, matches func(*core.Release) bool) (release *core.Release) {
	a.T.Helper()
	a.Eventually(what, func() bool {
		release = &core.Release{}
		return a.Client.Get(a.T.Context(), a.Key(a.Name), release) == nil && matches(release)
	})
	return release
}

// Condition returns one of a Release's conditions, or the zero value.
func Condition(release *core.Release, conditionType string) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(release.Status.Conditions, conditionType), metav1.Condition{})
}

// AwaitReason waits until a condition has the given reason for the Release's current generation, and returns the condition.
func (a *App) AwaitReason(conditionType, reason string) metav1.Condition {
	a.T.Helper()
	return Condition(a.Await(conditionType+" to have the reason "+reason, func(release *core.Release) bool {
		condition := Condition(release, conditionType)
		return condition.Reason == reason && condition.ObservedGeneration == release.Generation
	}), conditionType)
}

// AwaitReady waits until the Release is Ready and its current sync has the given number.
func (a *App) AwaitReady(sync int64) *core.Release {
	a.T.Helper()
	return a.Await(fmt.Sprint("sync ", sync, " to be Ready"), func(release *core.Release) bool {
		ready := Condition(release, core.ConditionReady)
		return ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == release.Generation && protocol.CurrentSync(release).Number == sync
	})
}

// AwaitRun waits until a hook's run in the current sync matches, and returns the run.
func (a *App) AwaitRun(phase core.HookPhase, name, what string, matches func(protocol.Run) bool) (run protocol.Run) {
	a.T.Helper()
	ref := core.HookReference{Phase: phase, Name: name}
	a.Await(protocol.Describe(ref)+" "+what, func(release *core.Release) (found bool) {
		run, found = protocol.FindRun(release, ref)
		return found && matches(run)
	})
	return run
}

// AwaitState waits until a hook's run in the current sync has the given state.
func (a *App) AwaitState(phase core.HookPhase, name string, state core.HookState) protocol.Run {
	a.T.Helper()
	return a.AwaitRun(phase, name, "to be "+string(state), func(run protocol.Run) bool { return run.State == state })
}

// AwaitExecutor waits until the executor has handled every change so far. After that, a test can assert that no hook has run.
func (a *App) AwaitExecutor() *core.Release {
	a.T.Helper()
	requestedAt := a.RequestReconcile(&core.Release{}, a.Name)
	return a.Await("the executor to handle the reconcile annotation", func(release *core.Release) bool {
		return release.Status.LastHandledReconcileAt == requestedAt && release.Status.ObservedGeneration == release.Generation
	})
}

// AwaitEvent waits for an Event about the Release, and returns it.
func (a *App) AwaitEvent(reason, partOfMessage string) (event corev1.Event) {
	a.T.Helper()
	a.Eventually("an Event "+reason, func() bool {
		var events corev1.EventList
		require.NoError(a.T, a.Client.List(a.T.Context(), &events, client.InNamespace(a.Namespace),
			client.MatchingFields{"involvedObject.name": a.Name, "reason": reason}))
		i := slices.IndexFunc(events.Items, func(event corev1.Event) bool { return strings.Contains(event.Message, partOfMessage) })
		if i >= 0 {
			event = events.Items[i]
		}
		return i >= 0
	})
	return event
}
