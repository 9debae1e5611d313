package store

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const sizeLimitBytes = 1 << 20

// padding returns a mutation of about size bytes that matches no object.
func padding(size int) []core.Mutation {
	value := &runtime.RawExtension{Raw: []byte(`"` + strings.Repeat("x", size) + `"`)}
	return []core.Mutation{{
		Type: core.MutationJSONPatch, Target: core.MutationTarget{Kind: "Absent"}, Patches: []core.JSONPatchOperation{{Op: "add", Path: "/padding", Value: value}},
	}}
}

func TestTheSizeLimit(t *testing.T) {
	sandbox := start(t)
	t.Run("every subresource rejects a write that exceeds the limit", func(t *testing.T) { checkSizeLimit(sandbox.NewApp(t)) })
	t.Run("a Release that was stored above the limit still works", func(t *testing.T) { checkStoredAboveLimit(sandbox.NewApp(t)) })
}

func checkSizeLimit(a *harness.App) {
	t := a.T
	checkRejected := func(what string, err error) {
		t.Helper()
		if assert.True(t, apierrors.IsInvalid(err), "%s: %.200v", what, err) {
			assert.ErrorContains(t, err, "the limit is 1048576", what)
		}
	}
	a.Commit(version(1))
	huge := a.Named("huge").NewRelease(core.ReleaseLifecycle{})
	huge.Mutations = padding(1_570_000)
	checkRejected("create", a.Client.Create(t.Context(), huge, client.DryRunAll))
	cluster := &core.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: "huge"}}
	cluster.Spec = core.ClusterSpec{ConnectionMode: core.ConnectionInCluster, Metadata: map[string]string{"padding": strings.Repeat("x", 1_570_000)}}
	checkRejected("a Cluster", a.Client.Create(t.Context(), cluster, client.DryRunAll))

	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Mutations = padding(sizeLimitBytes - 1000)
	a.Create(release)
	renderRef := a.AwaitReady(1).Status.LastSuccessful.RenderRef

	hook := harness.Pod("large", "true")
	hook.PodTemplate.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PADDING", Value: strings.Repeat("x", 2000)}}
	for subresource, change := range map[string]core.Release{
		"lifecycle": {Lifecycle: core.ReleaseLifecycle{PostSync: []core.LifecycleHookSpec{hook}}},
		"mutations": {Mutations: padding(sizeLimitBytes)},
		"pin":       {Pin: &core.Pin{RenderRef: renderRef, Reason: strings.Repeat("x", 1000)}},
	} {
		patch, err := json.Marshal(change)
		require.NoError(t, err)
		_, err = a.Convoy.CoreV1alpha1().Releases(a.Namespace).Patch(t.Context(), a.Name, types.MergePatchType, patch,
			metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, subresource)
		checkRejected(subresource, err)
	}
	request := &core.SyncRequest{Spec: core.SyncRequestSpec{DryRun: true, Revision: strings.Repeat("x", 100_000)}}
	checkRejected("sync", a.Client.SubResource("sync").Create(t.Context(), release, request, client.DryRunAll))

	a.Sync()
	a.AwaitReady(2)
	a.Delete()
	a.AwaitDeleted()
}

// checkStoredAboveLimit writes a Release directly to etcd. The Release is as large as earlier versions of convoy allowed.
func checkStoredAboveLimit(a *harness.App) {
	t := a.T
	a.Commit(version(1))
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("Release"))
	release.UID, release.Generation, release.CreationTimestamp, release.Finalizers = uuid.NewUUID(), 1, metav1.Now(), []string{core.Finalizer}
	release.Mutations = padding(0)
	stored, err := json.Marshal(release)
	require.NoError(t, err)
	size := 1536<<10 - 200 - len(stored)
	release.Mutations = padding(size)
	stored, err = json.Marshal(release)
	require.NoError(t, err)
	_, err = connectEmbedded(a).Put(t.Context(), keyPrefix+core.SchemeGroupVersion.Group+"/releases/"+a.Namespace+"/"+a.Name, string(stored))
	require.NoError(t, err)

	a.AwaitReady(1)
	a.Sync()
	a.AwaitReady(2)
	a.MustKubectl("patch", "release", a.Name, "--type=merge", `--patch={"spec":{"suspend":true}}`)
	a.AwaitExecutor()
	output, err := a.Kubectl("label", "release", a.Name, "more=bytes")
	require.Error(t, err)
	assert.Contains(t, output, "the limit is 1048576")
	a.Edit(func(release *core.Release) { release.Mutations = padding(size - 1) })
	a.Delete()
	a.AwaitDeleted()
	assert.Empty(t, a.ConfigMapValue("config"))
}
