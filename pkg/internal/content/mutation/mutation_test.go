package mutation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	pod    = "apiVersion: v1\nkind: Pod\nmetadata: {name: web, namespace: shop}\n"
	widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: web, namespace: shop}\n"
)

// compile compiles mutations that are given as YAML. Every mutation's "from" field resolves to the same text.
func compile(t *testing.T, mutations, from string) (*Mutator, error) {
	t.Helper()
	release := &core.Release{ObjectMeta: metav1.ObjectMeta{
		Name: "shop", Namespace: "team", Labels: map[string]string{"tier": "db", "owner": "ann"},
		Annotations: map[string]string{"note": "a\": 1,\n\"b\": {{ 2 }}", core.AnnotationReconcileRequestedAt: "now"},
	}}
	require.NoError(t, yaml.UnmarshalStrict([]byte(mutations), &release.Mutations))
	texts := map[int]string{}
	for i := range release.Mutations {
		texts[i] = from
	}
	cluster := &core.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "prod"}, Spec: core.ClusterSpec{Metadata: map[string]string{"region": "eu", "zone": "a"}}}
	return Compile(release, cluster, texts)
}

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(manifest))
	require.NoError(t, err)
	obj := &unstructured.Unstructured{}
	require.NoError(t, obj.UnmarshalJSON(data))
	return obj
}

// mutate applies the mutations to two copies of the object, and requires equal results. This detects objects that
// share a map or a list from a mutation.
func mutate(t *testing.T, manifest, mutations, from string) (*unstructured.Unstructured, error) {
	t.Helper()
	mutator, err := compile(t, mutations, from)
	if err != nil {
		return nil, err
	}
	objects := []*unstructured.Unstructured{parse(t, manifest), parse(t, manifest)}
	if err := mutator.Apply(t.Context(), objects, 4<<20); err != nil {
		return nil, err
	}
	require.Equal(t, objects[0], objects[1])
	return objects[0], nil
}

func inline(kind core.MutationType, texts ...string) string {
	encoded, _ := json.Marshal(texts)
	return fmt.Sprintf("- {type: %s, inline: %s}\n", kind, encoded)
}

func strategic(texts ...string) string { return inline(core.MutationStrategicMergePatch, texts...) }
func template(texts ...string) string  { return inline(core.MutationGoTemplate, texts...) }
func cel(texts ...string) string       { return inline(core.MutationCELTransform, texts...) }
func patch(operations string) string   { return "- {type: jsonPatch, patches: [" + operations + "]}\n" }

func from(kind core.MutationType, source core.MutationSourceKind) string {
	return fmt.Sprintf("- {type: %s, from: {kind: %s, name: texts, path: key}}\n", kind, source)
}

func TestMutationsChangeObjects(t *testing.T) {
	for name, c := range map[string]struct{ object, mutations, from, want string }{
		"a jsonPatch supports all six operations": {
			object: widget + "spec: {a: 1, b: 2, c: [x]}",
			mutations: patch(`{op: test, path: /spec/a, value: 1}, {op: add, path: /spec/c/-, value: {k: true}}, {op: replace, path: /spec/a, value: 3},
				{op: copy, from: /spec/a, path: /spec/d~1e}, {op: move, from: /spec/b, path: /spec/f}, {op: remove, path: /spec/c/0}`),
			want: widget + "spec: {a: 3, c: [{k: true}], d/e: 3, f: 2}",
		},
		"a template in a jsonPatch value always produces a string": {
			object: widget, mutations: patch(`{op: add, path: /spec, value: {note: ["{{ .release.annotations.note }}"], sum: "{{ add 1 2 }}"}}`),
			want: widget + `spec: {note: ["a\": 1,\n\"b\": {{ 2 }}"], sum: "3"}`,
		},
		"a jsonPatch can change name and namespace, and later targets use the new name": {
			object: widget,
			mutations: patch(`{op: replace, path: /metadata/name, value: "{{ .object.metadata.name }}-{{ .cluster.region }}"}, {op: replace, path: /metadata/namespace, value: other}`) +
				"- {type: goTemplate, target: {name: web-eu}, inline: ['a: 1']}\n- {type: goTemplate, target: {name: web}, inline: ['b: 1']}",
			want: "{apiVersion: example.com/v1, kind: Widget, metadata: {name: web-eu, namespace: other}, a: 1}",
		},
		"a strategic merge uses merge keys, keeps unknown fields and adds no defaults": {
			object:    pod + "spec: {future: {a: [1], b: 1}, containers: [{name: app, image: one, future: {a: 1}}, {name: old}, {name: side, image: two}]}",
			mutations: strategic("spec: {future: {a: [2], c: 1}, containers: [{name: app, image: {{ .cluster.region }}, future: {b: 2}}, {name: old, $patch: delete}]}"),
			want:      pod + "spec: {future: {a: [2], b: 1, c: 1}, containers: [{name: app, image: eu, future: {a: 1, b: 2}}, {name: side, image: two}]}",
		},
		"a strategic merge into a custom resource replaces lists": {
			object: widget + "spec: {a: 1, b: 1, containers: [{name: app}]}", mutations: strategic("spec: {b: null, containers: [{name: side}]}"),
			want: widget + "spec: {a: 1, containers: [{name: side}]}",
		},
		"a patch may repeat the object's own name and kind": {object: pod, mutations: strategic(pod + "spec: {hostPID: true}"), want: pod + "spec: {hostPID: true}"},
		"a goTemplate replaces lists, and null removes a field": {
			object:    pod + "spec: {hostname: a, containers: [{name: app}]}",
			mutations: template("spec: {hostname: null, new: {gone: null}, containers: [{name: {{ .self.name }}-{{ .release.namespace }}-{{ .cluster.name }} }]}"),
			want:      pod + "spec: {new: {}, containers: [{name: shop-team-prod}]}",
		},
		"a template with empty output changes nothing": {object: pod, mutations: template("# note\n{{ if false }}a: 1{{ end }}", ""), want: pod},
		"the map from a celTransform is merged": {
			object:    widget + "spec: {size: 2, gone: 1, list: [1, 2]}",
			mutations: cel(`{"spec": {"size": object.spec.size * 2, "gone": null, "list": object.spec.list.map(i, i > 1), "half": 0.5, "tier": self.labels.tier, ?"no": cluster.?absent}}`),
			want:      widget + "spec: {size: 4, list: [false, true], half: 0.5, tier: db}",
		},
		"each step sees the result of the previous step, and from is applied last": {
			object: widget, from: "trail: {{ .object.trail }}c",
			mutations: `- {type: goTemplate, inline: ["trail: a", "trail: {{ .object.trail }}b"], from: {kind: ConfigMap, name: texts, path: key}}` + "\n" + cel(`{"trail": object.trail + "d"}`),
			want:      widget + "trail: abcd",
		},
		"objects do not share a constant patch": {
			object: pod, mutations: strategic("spec: {priority: 1}") + cel(`{"spec": {"priority": object.spec.priority + 1}}`), want: pod + "spec: {priority: 2}",
		},
		"large integers stay exact": {
			object: pod + "spec: {a: 9007199254740993}",
			mutations: patch(`{op: add, path: /spec/b, value: 9007199254740995}`) + strategic("spec: {c: 9223372036854775807}") +
				template("spec: {d: {{ .object.spec.a }} }") + cel(`{"spec": {"e": object.spec.a + 4}}`),
			want: pod + "spec: {a: 9007199254740993, b: 9007199254740995, c: 9223372036854775807, d: 9007199254740993, e: 9007199254740997}",
		},
		"a file may have a byte-order mark, CRLF and several documents": {
			object: widget, mutations: from(core.MutationGoTemplate, core.MutationFromGitRepository),
			from: "\ufeff---\r\n# note\r\n---\r\na: |\r\n  größe\r\n---\r\n{\r\n\t\"b\": {{ 1 }}\r\n}\r\n", want: widget + "a: \"größe\\n\"\nb: 1",
		},
		"an expression may have a byte-order mark and CRLF": {
			object: widget, mutations: from(core.MutationCELTransform, core.MutationFromConfigMap), from: "\ufeff// note\r\n{'a': 1}\r\n", want: widget + "a: 1",
		},
		"an object that is not targeted is left alone": {object: pod, mutations: "- {type: celTransform, target: {group: apps}, inline: [object.absent]}", want: pod},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := mutate(t, c.object, strings.ReplaceAll(c.mutations, "\t", "  "), c.from)
			require.NoError(t, err)
			assert.Equal(t, parse(t, c.want), got)
		})
	}
}

func TestErrorNamesTheMutationAndTheObject(t *testing.T) {
	const onPod = "mutations[0].inline[0], on Pod shop/web: "
	aliases := "a: &a " + strings.Repeat("x", 100<<10) + "\nb: [" + strings.Repeat("*a,", 20) + "]"
	for name, c := range map[string]struct{ mutations, want string }{
		"a path that does not exist":         {patch("{op: test, path: /kind, value: Pod}, {op: remove, path: /a}"), "mutations[0].patches[1], on Pod shop/web: error in remove for path: '/a'"},
		"a test that fails":                  {patch("{op: test, path: /kind, value: Job}"), "testing value /kind failed"},
		"a missing key":                      {template("a: 1", "\na: {{ .cluster.absent }}"), "mutations[0].inline[1], on Pod shop/web: template line 2"},
		"a broken template":                  {cel("{}") + template("{{ if }}"), "mutations[1].inline[0]: template line 1"},
		"broken YAML":                        {strategic("a: [1"), "mutations[0].inline[0]: yaml: line 1"},
		"YAML that is not a map":             {template("- {{ 1 }}"), onPod + "the YAML must be a map"},
		"an integer that is too large":       {template("a: 18446744073709551615"), "an integer larger than 64 bits"},
		"an expression of type list":         {cel("[1]"), "mutations[0].inline[0]: the expression must return a map, but returns list(int)"},
		"a result that is not a map":         {cel("object.kind"), onPod + "the expression must return a map, but returns string"},
		"a result that is not JSON":          {cel(`{"a": duration("1s")}`), "which cannot be converted to JSON"},
		"a label that is a number":           {template("metadata: {labels: {a: 1}}"), onPod + "metadata.labels must be a map of strings"},
		"a merge that renames":               {strategic("metadata: {name: any}"), onPod + "only a jsonPatch can change"},
		"a merge that changes the namespace": {cel(`{"metadata": {"namespace": "other"}}`), onPod + "only a jsonPatch can change"},
		"a changed kind":                     {patch("{op: replace, path: /kind, value: Job}"), "cannot change an object's kind"},
		"a deleted object":                   {strategic("$patch: delete"), "cannot change an object's kind"},
		"a removed name":                     {patch("{op: remove, path: /metadata/name}"), "cannot remove an object's name"},
		"a merge key that is a map": {
			strategic("spec: {containers: [{name: {a: 1}}]}", "spec: {containers: [{name: {a: 1}}]}"), "merge key has the wrong type",
		},
		"too much template output":     {template(`a: {{ repeat 1100000 "x" }}`), onPod + "the output exceeds the limit of 1 MiB"},
		"too much jsonPatch output":    {patch(`{op: add, path: /a, value: ['{{ repeat 600000 "x" }}', '{{ repeat 600000 "x" }}']}`), "exceeds the limit of 1 MiB"},
		"too much expression output":   {template(`a: {{ repeat 600000 "x" }}`) + cel(`{"b": [object.a, object.a]}`), "exceeds the limit of 1 MiB"},
		"aliases that expand too much": {template(aliases), "exceeds the limit of 1 MiB"},
		"a long list":                  {strategic("spec: {containers: [{{ range 2001 }}{name: a{{ . }} },{{ end }}]}"), "limit of 2000 items"},
		"too many templates":           {strings.Repeat(template("a: 1"), 1001), "mutations[1000].inline[0]: the mutations exceed the limit of 1000"},
		"a render that is too large": {
			template(`a: {{ repeat 900000 "x" }}`, "b: {{ .object.a }}", "c: {{ .object.a }}"), "inline[1], on Pod shop/web: the render exceeds the size limit",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := mutate(t, pod, c.mutations, "")
			assert.ErrorContains(t, err, c.want)
		})
	}
	_, err := mutate(t, widget, strategic("spec: {list: [{name: a, $patch: delete}]}"), "")
	assert.ErrorContains(t, err, "only on Kubernetes' built-in kinds")
}

func TestNoErrorQuotesASecret(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {key: MARKER}\n"
	fromSecret := func(kind core.MutationType) string { return from(kind, core.MutationFromSecret) }
	for name, c := range map[string]struct{ object, mutations, from string }{
		"a template fails with Secret data":         {secret, template("{{ fail .object.stringData.key }}"), ""},
		"Secret data produces invalid YAML":         {secret, template("a: *{{ .object.stringData.key }}"), ""},
		"an expression uses Secret data as a key":   {secret, cel("object[object.stringData.key]"), ""},
		"a jsonPatch fails with Secret data":        {secret, patch("{op: add, path: /a, value: '{{ fail .object.stringData.key }}'}"), ""},
		"a template from a Secret is invalid":       {pod, fromSecret(core.MutationGoTemplate), "{{ MARKER }}"},
		"an expression from a Secret is invalid":    {pod, fromSecret(core.MutationCELTransform), "MARKER"},
		"a patch from a Secret cannot be merged":    {pod + "spec: {containers: [{name: a}]}", fromSecret(core.MutationStrategicMergePatch), "spec: {containers: [{name: a, $patch: MARKER}]}"},
		"a later mutation reads data from a Secret": {pod, fromSecret(core.MutationGoTemplate) + template("{{ fail .object.a }}"), "a: MARKER"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := mutate(t, c.object, c.mutations, c.from)
			require.ErrorContains(t, err, "withheld")
			assert.NotContains(t, err.Error(), "MARKER")

			_, err = mutate(t, strings.ReplaceAll(c.object, "Secret", "Open"), strings.ReplaceAll(c.mutations, "Secret", "ConfigMap"), c.from)
			assert.ErrorContains(t, err, "MARKER", "without the Secret")
		})
	}
}

func TestInputsAreWhatTheMutationsCanRead(t *testing.T) {
	const tier, owner, note, region, zone = "release.labels.tier", "release.labels.owner", "release.annotations.note", "cluster.region", "cluster.zone"
	for mutations, want := range map[string][]string{
		"- {type: syncWave, waveStrategy: {wave: 1}}":                                            nil,
		template("tier: {{ .release.name }}{{ .cluster.name }}{{ .object.metadata.labels }}"):    nil,
		template("{{ range .object.items }}{{ . }}{{ .cluster }}{{ end }}"):                      nil,
		template(`{{ index .release.annotations "convoy.kumodo.io/reconcile-requested-at" }}`):   nil,
		template(`{{ .self.labels.tier | default "x" }}`):                                        {tier},
		template(`{{ if hasKey .release.labels "tier" }}{{ index . "cluster" "zone" }}{{end}}`):  {tier, zone},
		template("{{ with .object }}{{ $.cluster.zone }}{{ else }}{{ .cluster.region }}{{end}}"): {zone, region},
		template("{{ index .release.labels .cluster.zone }}"):                                    {tier, owner, zone},
		template("{{ $r := .release }}{{ $r.name }}"):                                            {tier, owner, note},
		template(`{{ define "a" }}{{ .zone }}{{ end }}{{ template "a" .cluster }}`):              {zone, region},
		template("{{ toJson . }}"):                                               {tier, owner, note, zone, region},
		patch("{op: add, path: /a, value: ['{{ .cluster.zone }}']}"):             {zone},
		cel(`{"a": has(self.labels.tier), "b": "zone" in cluster}`):              {tier, zone},
		cel(`{"a": release.labels[?"tier"].orValue(""), ?"b": cluster.?region}`): {tier, region},
		cel(`{"a": release.labels[cluster["zone"]]}`):                            {tier, owner, zone},
		cel(`{"a": release.annotations.map(key, key)}`):                          {note},
	} {
		mutator, err := compile(t, mutations, "")
		require.NoError(t, err, mutations)
		var got []string
		for input := range mutator.Inputs() {
			got = append(got, input)
		}
		assert.ElementsMatch(t, want, got, mutations)
	}
}

func TestApplyStopsWhenTheContextIsCancelled(t *testing.T) {
	mutator, err := compile(t, template("a: 1"), "")
	require.NoError(t, err)
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("out of time"))
	assert.ErrorContains(t, mutator.Apply(ctx, []*unstructured.Unstructured{parse(t, pod)}, 1<<20), "on Pod shop/web: out of time")
}

func TestCheckReportsEveryInvalidInlineMutation(t *testing.T) {
	var mutations []core.Mutation
	require.NoError(t, yaml.Unmarshal([]byte(cel("{}", "sync")+from(core.MutationGoTemplate, core.MutationFromSecret)+patch("{op: add, path: /a, value: '{{ now }}'}")), &mutations))
	var fields []string
	for _, fieldErr := range Check(mutations) {
		fields = append(fields, fieldErr.Field)
	}
	assert.Equal(t, []string{"mutations[0].inline[1]", "mutations[2].patches[0]"}, fields)
}
