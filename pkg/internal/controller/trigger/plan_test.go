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
	secret  = manifest.Ref{APIVersion: "v1", Kind: "Secret", Name: "pr"}
	release = manifest.Ref{APIVersion: releaseKind.GroupVersion().String(), Kind: "Release", Name: "pr"}
	origin  = manifest.Ref{APIVersion: "v1", Kind: "Secret", Name: "origin"}
	retired = manifest.Ref{APIVersion: "v1", Kind: "Secret", Name: "retired"}
)

func ownedBy(uid types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(&metav1.ObjectMeta{Name: "pr", UID: uid}, templateKind)}
}

// atRest returns a set of a Secret and a Release that has been applied.
func atRest(t *testing.T) state {
	s := state{
		template: &pullup.ResourceTemplate{ObjectMeta: metav1.ObjectMeta{Name: "pr", UID: "now"}},
		wishes:   []wish{{secret, pullup.TriggerPatch{SourceName: origin.Name}}, {Ref: release}},
		live:     map[manifest.ID]seen{},
	}
	s.see(seen{ref: secret, owners: ownedBy("now")}, seen{ref: release, uid: "release", owners: ownedBy("now")}, seen{ref: origin, content: "1"})
	plan, err := s.decide()
	require.NoError(t, err)
	s.template.Status = pullup.ResourceTemplateStatus{AppliedInputs: plan.inputs, Active: []pullup.ObjectReference{pullup.ObjectReference(retired)}}
	return s
}

func (s state) see(objects ...seen) {
	for _, live := range objects {
		s.live[live.ref.ID()] = live
	}
}

func TestWhatAPassDoes(t *testing.T) {
	heldByEarlierRelease := []metav1.OwnerReference{{APIVersion: release.APIVersion, Kind: release.Kind, Name: "pr", UID: "earlier"}}
	for name, test := range map[string]struct {
		now                   seen
		gone                  manifest.Ref
		apply, prune, foreign int
		waits                 string
	}{
		"nothing, if nothing has changed":                      {},
		"nothing, if only a copy has changed":                  {now: seen{ref: secret, content: "2", owners: ownedBy("now")}},
		"it applies when a source has changed":                 {now: seen{ref: origin, content: "2"}, apply: 2},
		"it applies when an object is missing":                 {gone: secret, apply: 2},
		"it goes on past an object that is another's":          {now: seen{ref: secret}, apply: 1, foreign: 1},
		"it prunes its own":                                    {now: seen{ref: retired, owners: ownedBy("now")}, prune: 1},
		"it prunes nothing that is another's":                  {now: seen{ref: retired}},
		"it waits for its own object to go":                    {now: seen{ref: release, deleting: true, owners: ownedBy("now")}, waits: "WaitingForDeletion"},
		"it waits for an earlier set, whatever the names":      {now: seen{ref: retired, owners: ownedBy("earlier")}, waits: "WaitingForDeletion"},
		"it waits for what an earlier set's Release has held":  {now: seen{ref: secret, owners: heldByEarlierRelease}, gone: release, waits: "WaitingForDeletion"},
		"it does not resume a Release that a restore suspends": {now: seen{ref: release, restored: true, owners: ownedBy("now")}, gone: secret, waits: "Restored"},
	} {
		t.Run(name, func(t *testing.T) {
			s := atRest(t)
			s.see(test.now)
			delete(s.live, test.gone.ID())
			plan, err := s.decide()
			cause, _ := errors.AsType[problem](err)
			assert.Equal(t, test.waits, cause.reason)
			assert.Equal(t, []int{test.apply, test.prune, test.foreign}, []int{len(plan.apply), len(plan.prune), len(plan.foreign)})
		})
	}
}

func TestTwoPatchesMayNotMakeOneObject(t *testing.T) {
	template := &pullup.ResourceTemplate{ObjectMeta: metav1.ObjectMeta{Name: "pr"}}
	template.Spec.Patches = []pullup.TriggerPatch{{APIVersion: "v1", Kind: "Pod"}, {APIVersion: "v1", Kind: "Pod", TargetName: "pr"}}
	_, err := wishesOf(template, nil)
	assert.ErrorContains(t, err, "spec.patches[1]: an earlier patch makes Pod pr too")
}

func TestWhatACopyIs(t *testing.T) {
	const aRelease = "apiVersion: core.convoy.kumodo.io/v1alpha1, kind: Release"
	for name, test := range map[string]struct{ kind, source, patch, want string }{
		"it sheds records, owners, finalizers and marks": {
			kind: aRelease,
			source: `metadata: {uid: a, generation: 2, finalizers: [f], ownerReferences: [{name: o}], labels: {a: b, convoy.kumodo.io/owner-uid: c},
				annotations: {convoy.kumodo.io/deletion-approved: d, convoy.kumodo.io/sync-wave: "1"}}, pin: {renderRef: r}, spec: {suspend: true}, status: {a: b}`,
			want: `metadata: {labels: {a: b}, annotations: {convoy.kumodo.io/sync-wave: "1"}}, spec: {suspend: true}`,
		},
		"a patch cannot move it, or forge a mark": {
			kind:  "apiVersion: v1, kind: Pod",
			patch: `merge: {apiVersion: v2, kind: Node, metadata: {name: a, namespace: b, finalizers: [own], labels: {convoy.kumodo.io/owner-uid: c}}}`,
			want:  `metadata: {finalizers: [own]}`,
		},
		"another kind's lists are replaced whole": {
			kind: aRelease, source: `spec: {info: [{name: a}], suspend: true}`, patch: `merge: {spec: {info: [{name: b}], suspend: null}}`,
			want: `spec: {info: [{name: b}]}`,
		},
		"jsonPatch follows merge, and sees what is then shed": {
			kind: "apiVersion: v1, kind: Service", source: `spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], healthCheckNodePort: 30001, ports: [{port: 1, nodePort: 30000}]}`,
			patch: `merge: {spec: {type: A}}, jsonPatch: [{op: move, from: /spec/type, path: /spec/b}, {op: remove, path: /spec/clusterIP}, {op: add, path: /spec/c, value: null}]`,
			want:  `spec: {b: A, c: null, ports: [{port: 1}]}`,
		},
		"a claim is not bound to its source's volume": {
			kind: "apiVersion: v1, kind: PersistentVolumeClaim", source: `metadata: {annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: v}`,
			want: `spec: {}`,
		},
		"a Pod is given a token volume of its own": {
			kind:   "apiVersion: v1, kind: Pod",
			source: `spec: {nodeName: a, volumes: [{name: data}, {name: kube-api-access-x}], containers: [{volumeMounts: [{name: kube-api-access-x}, {name: data}]}]}`,
			want:   `spec: {volumes: [{name: data}], containers: [{volumeMounts: [{name: data}]}]}`,
		},
		"a node that the patch chooses stays": {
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

			got, err := wish{manifest.RefOf(&want), patch}.build(&source, ownedBy("now"))
			require.NoError(t, err)
			assert.Equal(t, &want, got)
		})
	}
}

func TestAnEventsTextIsQuotedOnlyWhereAReleaseExpandsIt(t *testing.T) {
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
	wishes, err := wishesOf(&template, nil)
	require.NoError(t, err)
	built, err := wishes[0].build(nil, ownedBy("now"))
	require.NoError(t, err)

	mutations := objectsIn(built.Object["mutations"])
	assert.Equal(t, []any{"{{`{{`}} a }}"}, mutations[0]["inline"])
	assert.Equal(t, []any{"{{ a }}"}, mutations[1]["inline"])
	assert.Equal(t, map[string]any{"preSync": []any{map[string]any{"if": "{{ a }}"}}}, built.Object["lifecycle"])
}

func TestATTLCountsFromTheLastEventOrRestore(t *testing.T) {
	s := atRest(t)
	s.trigger = &pullup.Trigger{Spec: pullup.TriggerSpec{TTL: &metav1.Duration{Duration: time.Hour}}}
	for restoredAt, want := range map[string]string{"": "13:00", "2026-01-02T11:00:00Z": "13:00", "2026-01-02T20:00:00Z": "21:00"} {
		s.template.Annotations = map[string]string{pullup.AnnotationFiredAt: "2026-01-02T12:00:00Z", pullup.AnnotationRestoredAt: restoredAt}
		assert.Equal(t, want, s.expiry().Format("15:04"), restoredAt)
	}
}
