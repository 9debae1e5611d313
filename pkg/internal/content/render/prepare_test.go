package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/mutation"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func isNamespaced(kind schema.GroupVersionKind) (bool, error) { return kind.Kind != "Namespace", nil }

// mutationsOf parses mutations from YAML. from is the text that the first mutation's "from" field resolves to.
func mutationsOf(t *testing.T, written, from string) Mutations {
	release := &core.Release{ObjectMeta: metav1.ObjectMeta{
		Name: "shop", Namespace: "team", Labels: map[string]string{"tier": "db", "unread": "x"}, Annotations: map[string]string{"note": "<a>"},
	}}
	require.NoError(t, yaml.UnmarshalStrict([]byte(written), &release.Mutations))
	cluster := &core.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "prod"}, Spec: core.ClusterSpec{Metadata: map[string]string{"region": "eu"}}}
	return Mutations{Release: release, Cluster: cluster, Texts: map[int]string{0: from}}
}

func partOf(t *testing.T, name, manifests string) engine.Part {
	output, err := sharedPool.Render(t.Context(), oneFile(manifests).plan(t), Options{})
	require.NoError(t, err)
	return engine.Part{Name: name, Output: output}
}

func TestPrepareInAChildGivesTheSameRenderAsInProcess(t *testing.T) {
	part := partOf(t, "main", configMap("a")+`numbers: [9007199254740993, 1.0, 0.5, 1e30]
---
{apiVersion: v1, kind: Namespace, metadata: {name: ns, annotations: {argocd.argoproj.io/sync-wave: "-1"}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {generateName: a-, annotations: {argocd.argoproj.io/hook: Sync}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b, annotations: {helm.sh/hook: pre-install}}, spec: {containers: [{name: c, image: "d:1"}]}}`)
	mutations := mutationsOf(t, `
- {type: goTemplate, from: {kind: ConfigMap, name: a, path: a}}
- {type: jsonPatch, patches: [{op: add, path: /a, value: [0, 9007199254740993, "{{ .release.annotations.note }}"]}, {op: add, path: /b, value: null}]}
- {type: strategicMergePatch, target: {kind: Pod}, inline: ["spec: {containers: [{name: c, image: '{{ .cluster.name }}'}]}"]}
- {type: celTransform, inline: ['{"c": cluster.region + release.name + release.namespace}']}
- {type: syncWave, target: {kind: ConfigMap}, waveStrategy: {wave: 0, strategy: waitForHealthyWithTimeout, timeout: 90s}}`, "d: {{ .release.labels.tier }}")

	mutator, err := mutation.Compile(mutations.Release, mutations.Cluster, mutations.Texts)
	require.NoError(t, err)
	objects, _, err := part.Output.Decode()
	require.NoError(t, err)
	want, err := manifest.Prepare(objects, manifest.Options{Namespace: "ns", Namespaced: isNamespaced, Mutate: func(objects []*unstructured.Unstructured) error {
		return mutator.Apply(t.Context(), objects, engine.DefaultLimits.Bytes)
	}})
	require.NoError(t, err)

	got, err := sharedPool.Prepare(t.Context(), []engine.Part{part}, mutations, isNamespaced)
	require.NoError(t, err)
	wantJSON, err := json.Marshal(want)
	require.NoError(t, err)
	gotJSON, err := json.Marshal(got.Render)
	require.NoError(t, err)
	assert.JSONEq(t, string(wantJSON), string(gotJSON))

	inputs, err := sharedPool.MutationInputs(t.Context(), mutations)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"cluster.region": "eu", "release.labels.tier": "db", "release.annotations.note": "<a>"}, inputs)
}

func TestMutationsRunWithinTheLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("reaching the limit takes too long with the race detector")
	}
	var manifests strings.Builder
	for i := range 200 {
		manifests.WriteString("---\n" + configMap(fmt.Sprint("a", i)))
	}
	parts := []engine.Part{partOf(t, "main", manifests.String())}
	// This is 80 kB as text, and some megabytes when it is decoded.
	maps := "[" + strings.Repeat(`{"a":0},`, 10_000) + "{}]"
	const memoryLimit = "memory limit of 96 MiB (controller manager flag --max-render-memory)"
	for name, test := range map[string]struct {
		limits          engine.Limits
		mutations, want string
	}{
		"jsonPatch":           {engine.Limits{Memory: 96 << 20}, "[{type: jsonPatch, patches: [{op: add, path: /a, value: " + maps + "}]}]", memoryLimit},
		"goTemplate":          {engine.Limits{Memory: 96 << 20}, "[{type: goTemplate, inline: ['a: " + maps + "']}]", memoryLimit},
		"strategicMergePatch": {engine.Limits{Memory: 96 << 20}, "[{type: strategicMergePatch, inline: ['a: [" + strings.Repeat("{a: {a: {a: {a: 0}}}},", 1900) + "]']}]", memoryLimit},
		"celTransform":        {engine.Limits{Memory: 96 << 20}, `[{type: celTransform, inline: ['{"a": [` + strings.Repeat(`{"a":{"a":{"a":0}}},`, 800) + `{}]}']}]`, memoryLimit},
		"time":                {engine.Limits{Time: 200 * time.Millisecond}, "[{type: jsonPatch, patches: [{op: add, path: /a, value: " + maps + "}]}]", "time limit of 0.2 s (controller manager flag --max-render-time)"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newPool(t, 1, test.limits).Prepare(t.Context(), parts, mutationsOf(t, test.mutations, ""), isNamespaced)
			require.EqualError(t, err, "while applying the mutations, the render exceeds the "+test.want)
		})
	}
}

func TestPrepareErrors(t *testing.T) {
	parts := []engine.Part{partOf(t, "main", configMap("a"))}
	fromSecret := "[{type: goTemplate, from: {kind: Secret, name: a, path: a}}]"

	_, err := sharedPool.Prepare(t.Context(), parts, mutationsOf(t, fromSecret, "a: {{ .cluster."+marker+" }}"), isNamespaced)
	require.EqualError(t, err, "mutations[0].from, on ConfigMap ns/a: template line 1: the mutation failed; the reason is withheld because it could contain data from a Secret")
	_, err = sharedPool.MutationInputs(t.Context(), mutationsOf(t, fromSecret, "a: {{ "+marker+" }}"))
	require.ErrorContains(t, err, "withheld")
	assert.NotContains(t, err.Error(), marker)

	errUnreachable := errors.New("unreachable")
	_, err = sharedPool.Prepare(t.Context(), parts, mutationsOf(t, "[]", ""), func(schema.GroupVersionKind) (bool, error) { return false, errUnreachable })
	require.ErrorIs(t, err, errUnreachable)

	_, err = newPool(t, 1, engine.Limits{Objects: 1}).Prepare(t.Context(), append(parts, partOf(t, "other", configMap("b"))), mutationsOf(t, "[]", ""), isNamespaced)
	require.EqualError(t, err, "the render exceeds the limit of 1 objects (controller manager flag --max-render-objects)")

	// The error must not be truncated, because the caller can only redact complete values.
	long := strings.Repeat(marker, 1000)
	parts = []engine.Part{partOf(t, "main", configMap("a")+"  annotations: {argocd.argoproj.io/sync-wave: "+long+"}")}
	_, err = sharedPool.Prepare(t.Context(), parts, mutationsOf(t, "[]", ""), isNamespaced)
	require.ErrorContains(t, err, long)
}
