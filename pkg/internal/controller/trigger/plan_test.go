package trigger

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

var (
	secret        = manifest.Ref{APIVersion: "v1", Kind: "Secret", Name: "pr"}
	release       = manifest.Ref{APIVersion: releaseKind.GroupVersion().String(), Kind: "Release", Name: "pr"}
	sourceSecret  = manifest.Ref{APIVersion: "v1", Kind: "Secret", Name: "origin"}
	removedSecret = manifest.Ref{APIVersion: "v1", Kind: "Secret", Name: "retired"}
)

func ownedBy(uid types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(&metav1.ObjectMeta{Name: "pr", UID: uid}, templateKind)}
}

// appliedState returns the state of a ResourceTemplate whose Secret and Release have been applied.
func appliedState(t *testing.T) state {
	s := state{
		template: &pullup.ResourceTemplate{ObjectMeta: metav1.ObjectMeta{Name: "pr", UID: "now"}},
		desired:  []desiredObject{{secret, pullup.TriggerPatch{SourceName: sourceSecret.Name}}, {Ref: release}},
		live:     map[manifest.ID]observation{},
	}
	s.addLive(observation{ref: secret, owners: ownedBy("now")}, observation{ref: release, uid: "release", owners: ownedBy("now")}, observation{ref: sourceSecret, contentVersion: "1"})
	plan, err := s.decide()
	require.NoError(t, err)
	s.template.Status = pullup.ResourceTemplateStatus{AppliedInputs: plan.inputs, Active: []pullup.ObjectReference{pullup.ObjectReference(removedSecret)}}
	return s
}

func (s state) addLive(objects ...observation) {
	for _, live := range objects {
		s.live[live.ref.ID()] = live
	}
}

func TestDecide(t *testing.T) {
	ownedByEarlierRelease := []metav1.OwnerReference{{APIVersion: release.APIVersion, Kind: release.Kind, Name: "pr", UID: "earlier"}}
	for name, test := range map[string]struct {
		changed                observation
		missing                manifest.Ref
		apply, prune, notOwned int
		wantReason             string
	}{
		"does nothing if nothing has changed":                 {},
		"does nothing if only a copy has changed":             {changed: observation{ref: secret, contentVersion: "2", owners: ownedBy("now")}},
		"applies when a source has changed":                   {changed: observation{ref: sourceSecret, contentVersion: "2"}, apply: 2},
		"applies when an object is missing":                   {missing: secret, apply: 2},
		"skips an object that it does not own":                {changed: observation{ref: secret}, apply: 1, notOwned: 1},
		"prunes an object that it owns":                       {changed: observation{ref: removedSecret, owners: ownedBy("now")}, prune: 1},
		"does not prune an object that it does not own":       {changed: observation{ref: removedSecret}},
		"waits for its own terminating object":                {changed: observation{ref: release, deleting: true, owners: ownedBy("now")}, wantReason: "WaitingForDeletion"},
		"waits for any object of an earlier ResourceTemplate": {changed: observation{ref: removedSecret, owners: ownedBy("earlier")}, wantReason: "WaitingForDeletion"},
		"waits for an object that an earlier Release owned":   {changed: observation{ref: secret, owners: ownedByEarlierRelease}, missing: release, wantReason: "WaitingForDeletion"},
		"does not resume a Release that a restore suspended":  {changed: observation{ref: release, restored: true, owners: ownedBy("now")}, missing: secret, wantReason: "Restored"},
	} {
		t.Run(name, func(t *testing.T) {
			s := appliedState(t)
			s.addLive(test.changed)
			delete(s.live, test.missing.ID())
			plan, err := s.decide()
			cause, _ := errors.AsType[notReadyError](err)
			assert.Equal(t, test.wantReason, cause.reason)
			assert.Equal(t, []int{test.apply, test.prune, test.notOwned}, []int{len(plan.apply), len(plan.prune), len(plan.notOwned)})
		})
	}
}

func TestTwoPatchesMayNotCreateTheSameObject(t *testing.T) {
	template := &pullup.ResourceTemplate{ObjectMeta: metav1.ObjectMeta{Name: "pr"}}
	template.Spec.Patches = []pullup.TriggerPatch{{APIVersion: "v1", Kind: "Pod"}, {APIVersion: "v1", Kind: "Pod", TargetName: "pr"}}
	_, err := desiredObjects(template, nil)
	assert.ErrorContains(t, err, "spec.patches[1]: an earlier patch also creates Pod pr")
}

func TestBuild(t *testing.T) {
	const aRelease = "apiVersion: core.convoy.kumodo.io/v1alpha1, kind: Release"
	for name, test := range map[string]struct{ kind, source, patch, want string }{
		"server fields, owners, finalizers and system labels are not copied": {
			kind: aRelease,
			source: `metadata: {uid: a, generation: 2, finalizers: [f], ownerReferences: [{name: o}], labels: {a: b, convoy.kumodo.io/owner-uid: c},
				annotations: {convoy.kumodo.io/deletion-approved: d, convoy.kumodo.io/sync-wave: "1"}}, pin: {renderRef: r}, spec: {suspend: true}, status: {a: b}`,
			want: `metadata: {labels: {a: b}, annotations: {convoy.kumodo.io/sync-wave: "1"}}, spec: {suspend: true}`,
		},
		"a patch cannot change the kind or name, or set a system label": {
			kind:  "apiVersion: v1, kind: Pod",
			patch: `merge: {apiVersion: v2, kind: Node, metadata: {name: a, namespace: b, finalizers: [own], labels: {convoy.kumodo.io/owner-uid: c}}}`,
			want:  `metadata: {finalizers: [own]}`,
		},
		"a merge replaces the lists of a kind that is not built in": {
			kind: aRelease, source: `spec: {info: [{name: a}], suspend: true}`, patch: `merge: {spec: {info: [{name: b}], suspend: null}}`,
			want: `spec: {info: [{name: b}]}`,
		},
		"jsonPatch runs after merge, and before fields are stripped": {
			kind: "apiVersion: v1, kind: Service", source: `spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], healthCheckNodePort: 30001, ports: [{port: 1, nodePort: 30000}]}`,
			patch: `merge: {spec: {type: A}}, jsonPatch: [{op: move, from: /spec/type, path: /spec/b}, {op: remove, path: /spec/clusterIP}, {op: add, path: /spec/c, value: null}]`,
			want:  `spec: {b: A, c: null, ports: [{port: 1}]}`,
		},
		"a PVC is not bound to the volume of its source": {
			kind: "apiVersion: v1, kind: PersistentVolumeClaim", source: `metadata: {annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: v}`,
			want: `spec: {}`,
		},
		"a Pod's token volume is not copied": {
			kind:   "apiVersion: v1, kind: Pod",
			source: `spec: {nodeName: a, volumes: [{name: data}, {name: kube-api-access-x}], containers: [{volumeMounts: [{name: kube-api-access-x}, {name: data}]}]}`,
			want:   `spec: {volumes: [{name: data}], containers: [{volumeMounts: [{name: data}]}]}`,
		},
		"a nodeName that the patch sets is kept": {
			kind: "apiVersion: v1, kind: Pod", source: `spec: {nodeName: a}`, patch: `merge: {spec: {nodeName: b}}`, want: `spec: {nodeName: b}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			parse := func(fields string, into any) {
				require.NoError(t, yaml.Unmarshal([]byte("{"+test.kind+", "+strings.ReplaceAll(fields, "\t", " ")+"}"), into))
			}
			var patch pullup.TriggerPatch
			var source, want unstructured.Unstructured
			parse(test.patch, &patch)
			parse(test.source, &source)
			parse(test.want, &want)
			want.SetNamespace("shop")
			want.SetName("pr")
			want.SetOwnerReferences(ownedBy("now"))

			got, err := desiredObject{manifest.RefOf(&want), patch}.build(&source, ownedBy("now"))
			require.NoError(t, err)
			assert.Equal(t, &want, got)
		})
	}
}

func TestJSONPatchErrorExplainsAnInvalidListIndex(t *testing.T) {
	for _, op := range []string{"add", "remove", "test"} {
		pod := &unstructured.Unstructured{Object: map[string]any{"containers": []any{}}}
		err := applyOperations(pod, []pullup.JSONPatchOperation{{Op: op, Path: "/containers/web"}})
		require.ErrorContains(t, err, "/containers/web", op)
		require.ErrorContains(t, err, `"web" is not a valid list index`, op)
		assert.NotContains(t, err.Error(), "strconv", op)
	}
}

func TestEventTextIsQuotedInReleaseTemplatesButNotInCEL(t *testing.T) {
	var template pullup.ResourceTemplate
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
spec:
  data: {event: "{{ a }}"}
  patches:
    - apiVersion: core.convoy.kumodo.io/v1alpha1
      kind: Release
      merge:
        lifecycle: {preSync: [{if: "{{ .event }}"}]}
        mutations: [{type: goTemplate, inline: ["{{ .event }}"]}, {type: celTransform, inline: []}]
      jsonPatch: [{op: add, path: /mutations/1/inline/-, value: "{{ .event }}"}]`), &template))
	desired, err := desiredObjects(&template, nil)
	require.NoError(t, err)
	built, err := desired[0].build(nil, ownedBy("now"))
	require.NoError(t, err)

	mutations := objectsIn(built.Object["mutations"])
	assert.Equal(t, []any{"{{`{{`}} a }}"}, mutations[0]["inline"])
	assert.Equal(t, []any{"{{ a }}"}, mutations[1]["inline"])
	assert.Equal(t, map[string]any{"preSync": []any{map[string]any{"if": "{{ a }}"}}}, built.Object["lifecycle"])
}

func TestExpiryCountsFromTheLastEventOrRestore(t *testing.T) {
	s := appliedState(t)
	s.trigger = &pullup.Trigger{Spec: pullup.TriggerSpec{TTL: &metav1.Duration{Duration: time.Hour}}}
	for restoredAt, want := range map[string]string{"": "13:00", "2026-01-02T11:00:00Z": "13:00", "2026-01-02T20:00:00Z": "21:00"} {
		s.template.Annotations = map[string]string{pullup.AnnotationFiredAt: "2026-01-02T12:00:00Z", pullup.AnnotationRestoredAt: restoredAt}
		assert.Equal(t, want, s.expiry().Format("15:04"), restoredAt)
	}
}
