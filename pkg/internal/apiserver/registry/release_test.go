package registry

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func withInlineValues(text string) func(*core.Release) {
	return func(r *core.Release) {
		r.Spec.Content.Helm.Values = []core.HelmValues{{Type: core.ValuesInline, Inline: rawJSON(text)}}
	}
}

func TestCreatingAReleaseIgnoresWhatTheServerManages(t *testing.T) {
	c := newClient(t)
	require.NoError(t, c.create("releases", newRelease(
		suspended, withPin, withFinalizers("example.com/other"), withAnnotation("note", "kept"),
		withAnnotation(core.AnnotationRestored, "monday"), withAnnotation(core.AnnotationOrphanObjects, "true"),
		func(r *core.Release) {
			r.Generation, r.Status = 7, core.ReleaseStatus{ObservedGeneration: 7, Requests: []core.Request{{ID: 1, User: "admin"}}}
		},
	)))

	got := c.release()
	assert.EqualValues(t, 1, got.Generation)
	assert.Zero(t, got.Status)
	assert.Equal(t, []string{"example.com/other", core.Finalizer}, got.Finalizers)
	assert.Equal(t, map[string]string{"note": "kept"}, got.Annotations)
	assert.Equal(t, "ann", got.Pin.PinnedBy)
}

func TestUpdatingAReleaseKeepsItsStatus(t *testing.T) {
	c := newClient(t)
	stored := seed(c, "releases", newRelease(func(r *core.Release) { r.Status.ObservedGeneration = 1 }))

	require.NoError(t, c.update("releases", modified(stored, suspended, func(r *core.Release) {
		r.Status = core.ReleaseStatus{Requests: []core.Request{{ID: 1, Action: core.ActionSkip, User: "admin"}}}
	})))

	assert.True(t, c.release().Spec.Suspend)
	assert.Equal(t, stored.Status, c.release().Status)
}

func TestWhenTheGenerationOfAReleaseIsIncremented(t *testing.T) {
	const canonical, reordered = `{"a":1,"b":"café","id":9007199254740993}`, `{"id": 9007199254740993, "b": "caf\u00e9", "a": 1.0}`
	withPatchValue := func(text string) func(*core.Release) {
		return func(r *core.Release) {
			r.Mutations = []core.Mutation{{Type: core.MutationJSONPatch, Patches: []core.JSONPatchOperation{{Op: "add", Path: "/a", Value: rawJSON(text)}}}}
		}
	}
	withAdditionalValues := func(text string) func(*core.Release) {
		other := newRelease(withInlineValues(text)).Spec
		return func(r *core.Release) {
			r.Spec.Additional = []core.SourceContent{{Source: other.Source, Content: other.Content}}
		}
	}
	for name, tc := range map[string]struct {
		path           string
		stored, change func(*core.Release)
		wantGeneration int64
	}{
		"changing the spec increments it":                  {"releases", nil, suspended, 2},
		"changing the mutations increments it":             {"releases", nil, withMutation, 2},
		"a write to releases/mutations increments it":      {"releases/mutations", nil, withMutation, 2},
		"setting a pin increments it":                      {"releases", nil, withPin, 2},
		"a write to releases/pin increments it":            {"releases/pin", nil, withPin, 2},
		"removing the pin increments it":                   {"releases/pin", withPin, func(r *core.Release) { r.Pin = nil }, 2},
		"changing an inline value increments it":           {"releases", withInlineValues(canonical), withInlineValues(`{"a":2}`), 2},
		"changing the hooks does not":                      {"releases", nil, withHook("migrate"), 1},
		"a write to releases/lifecycle does not":           {"releases/lifecycle", nil, all(withHook("migrate"), suspended), 1},
		"a write to releases/status does not":              {"releases/status", nil, func(r *core.Release) { r.Status.ObservedGeneration = 1 }, 1},
		"changing a label does not":                        {"releases", nil, func(r *core.Release) { r.Labels = map[string]string{"a": "b"} }, 1},
		"a client cannot set it":                           {"releases", nil, func(r *core.Release) { r.Generation = 9 }, 1},
		"reformatting inline values does not":              {"releases", withInlineValues(canonical), withInlineValues(reordered), 1},
		"reformatting an additional source does not":       {"releases", withAdditionalValues(canonical), withAdditionalValues(reordered), 1},
		"reformatting a patch does not":                    {"releases", withPatchValue(canonical), withPatchValue(reordered), 1},
		"reformatting through releases/mutations does not": {"releases/mutations", withPatchValue(canonical), withPatchValue(reordered), 1},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			require.NoError(t, c.update(tc.path, modified(seed(c, "releases", newRelease(tc.stored)), tc.change)))
			assert.Equal(t, tc.wantGeneration, c.release().Generation)
		})
	}
}

func TestInvalidUpdatesOfAReleaseStoreNothing(t *testing.T) {
	large := strings.Repeat("x", maxObjectSize)
	largeHook := all(withHook("migrate"), func(r *core.Release) { r.Lifecycle.PreSync[0].PodTemplate.Spec.Containers[0].Args = []string{large} })
	badPin := func(r *core.Release) { r.Pin = &core.Pin{RenderRef: "latest"} }
	badMutation := func(r *core.Release) { r.Mutations = []core.Mutation{{Type: "unknown"}} }
	otherUID := func(r *core.Release) { r.UID = "earlier" }
	for name, tc := range map[string]struct {
		path   string
		change func(*core.Release)
		want   string
	}{
		"moving to another Cluster": {
			"releases", func(r *core.Release) { r.Spec.ClusterRef.Name = "other" }, invalid("spec.clusterRef.name", field.ErrorTypeInvalid),
		},
		"an invalid hook":                     {"releases", withHook(""), invalid("lifecycle.preSync[0].name", field.ErrorTypeRequired)},
		"an invalid hook in the subresource":  {"releases/lifecycle", withHook(""), invalid("lifecycle.preSync[0].name", field.ErrorTypeRequired)},
		"an invalid mutation":                 {"releases/mutations", badMutation, invalid("mutations[0].type", field.ErrorTypeNotSupported)},
		"an invalid pin":                      {"releases/pin", badPin, invalid("pin.renderRef", field.ErrorTypeInvalid)},
		"values that are too large":           {"releases", withInlineValues(`{"a":"` + large + `"}`), invalid("spec", field.ErrorTypeTooLong)},
		"a hook that is too large":            {"releases/lifecycle", largeHook, invalid("lifecycle", field.ErrorTypeTooLong)},
		"a stale resourceVersion":             {"releases/lifecycle", func(r *core.Release) { r.ResourceVersion = "1" }, conflict},
		"a write for an earlier Release":      {"releases", otherUID, conflict},
		"a hook meant for an earlier Release": {"releases/lifecycle", all(withHook("migrate"), otherUID), conflict},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			stored := seed(c, "releases", newRelease())
			assert.Equal(t, tc.want, outcome(c.update(tc.path, modified(stored, tc.change))))
			assert.Equal(t, stored, c.release())
		})
	}
}

func TestTheFinalizerOfARelease(t *testing.T) {
	const other = "example.com/other"
	for name, tc := range map[string]struct {
		path           string
		stored, change func(*core.Release)
		// wantFinalizers is nil if the Release must no longer exist.
		wantFinalizers []string
	}{
		"an update that omits it keeps it":         {"releases", nil, withFinalizers(), []string{core.Finalizer}},
		"other finalizers can be added":            {"releases", nil, withFinalizers(other), []string{other, core.Finalizer}},
		"it is not added twice":                    {"releases", nil, suspended, []string{core.Finalizer}},
		"removing it completes a deletion":         {"releases", terminating, withFinalizers(), nil},
		"a subresource cannot remove it":           {"releases/lifecycle", terminating, withFinalizers(), []string{core.Finalizer}},
		"a status update cannot remove it":         {"releases/status", terminating, withFinalizers(), []string{core.Finalizer}},
		"it is not added back during the deletion": {"releases", all(terminating, withFinalizers(other)), suspended, []string{other}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			require.NoError(t, c.update(tc.path, modified(seed(c, "releases", newRelease(tc.stored)), tc.change)))
			if got := c.release(); tc.wantFinalizers == nil {
				assert.Nil(t, got)
			} else {
				require.NotNil(t, got)
				assert.Equal(t, tc.wantFinalizers, got.Finalizers)
			}
		})
	}
}

func TestDeletingAReleaseWaitsForTheFinalizer(t *testing.T) {
	for name, tc := range map[string]struct {
		options       metav1.DeleteOptions
		wantOrphaning bool
	}{
		"a plain deletion":      {},
		"a forced deletion":     {options: *metav1.NewDeleteOptions(0)},
		"a foreground deletion": {options: metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}},
		"an orphaning deletion": {options: metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}, wantOrphaning: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			require.NoError(t, c.create("releases", newRelease(withFinalizers())))

			require.NoError(t, c.delete("releases", "app", tc.options))
			require.NotNil(t, c.release())
			// The garbage collector removes its own finalizer.
			require.NoError(t, c.update("releases", modified(c.release(), withFinalizers(core.Finalizer))))

			assert.NotNil(t, c.release().DeletionTimestamp)
			assert.Equal(t, tc.wantOrphaning, metav1.HasAnnotation(c.release().ObjectMeta, core.AnnotationOrphanObjects))
		})
	}
}

func TestAnnotationsThatOnlyTheServerMayChange(t *testing.T) {
	const restoredKey, orphanKey = core.AnnotationRestored, core.AnnotationOrphanObjects
	restored, orphaning := all(suspended, withAnnotation(restoredKey, "monday")), all(terminating, withAnnotation(orphanKey, "true"))
	removeAll := func(r *core.Release) { r.Annotations = nil }
	for name, tc := range map[string]struct {
		stored, change  func(*core.Release)
		wantAnnotations map[string]string
	}{
		"a client cannot mark a Release as restored":     {suspended, restored, nil},
		"a client cannot remove the restored annotation": {restored, removeAll, map[string]string{restoredKey: "monday"}},
		"a client cannot change the restored annotation": {restored, withAnnotation(restoredKey, "friday"), map[string]string{restoredKey: "monday"}},
		"resuming removes the restored annotation":       {restored, func(r *core.Release) { r.Spec.Suspend = false }, nil},
		"a client cannot add the orphan annotation":      {terminating, orphaning, nil},
		"a client cannot remove the orphan annotation":   {orphaning, removeAll, map[string]string{orphanKey: "true"}},
		"the orphan finalizer counts only in a deletion": {withFinalizers(core.Finalizer, metav1.FinalizerOrphanDependents), suspended, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			require.NoError(t, c.update("releases", modified(seed(c, "releases", newRelease(tc.stored)), tc.change)))
			assert.Equal(t, tc.wantAnnotations, c.release().Annotations)
		})
	}
}

func TestTheReconcileAnnotation(t *testing.T) {
	const key, currentTime = core.AnnotationReconcileRequestedAt, ""
	for name, tc := range map[string]struct {
		path   string
		change func(*core.Release)
		want   string
	}{
		"changing a hook sets it":                   {"releases", withHook("other"), currentTime},
		"changing a hook's subresource sets it":     {"releases/lifecycle", withHook("other"), currentTime},
		"removing the hooks sets it":                {"releases/lifecycle", func(r *core.Release) { r.Lifecycle.PreSync = nil }, currentTime},
		"a changed hook overrides a client's value": {"releases", all(withHook("other"), withAnnotation(key, "manual")), currentTime},
		"the same hooks keep it":                    {"releases/lifecycle", withHook("migrate"), "stored"},
		"changing the spec keeps it":                {"releases", suspended, "stored"},
		"a write that omits it keeps it":            {"releases", func(r *core.Release) { r.Annotations = nil }, "stored"},
		"a client can set it":                       {"releases", withAnnotation(key, "manual"), "manual"},
	} {
		t.Run(name, func(t *testing.T) {
			c, started := newClient(t), time.Now()
			stored := seed(c, "releases", newRelease(withHook("migrate"), withAnnotation(key, "stored")))
			require.NoError(t, c.update(tc.path, modified(stored, tc.change)))

			got := c.release().Annotations[key]
			if tc.want != currentTime {
				assert.Equal(t, tc.want, got)
				return
			}
			assert.Regexp(t, `\.\d{9}Z$`, got, "a fixed width makes the values sort by time")
			parsed, err := time.Parse(time.RFC3339Nano, got)
			require.NoError(t, err)
			assert.WithinRange(t, parsed, started, time.Now())
		})
	}
}

func TestAPinRecordsWhoSetIt(t *testing.T) {
	for name, tc := range map[string]struct {
		stored, change func(*core.Release)
		wantPinnedBy   string
	}{
		"a new pin ignores the user in the body": {nil, withPin, "ann"},
		"a new reason records the caller":        {withPin, func(r *core.Release) { r.Pin.Reason = "other" }, "ann"},
		"a new render records the caller":        {withPin, func(r *core.Release) { r.Pin.RenderRef = "sha256:" + strings.Repeat("b", 64) }, "ann"},
		"the same pin keeps its user and time":   {withPin, func(r *core.Release) { r.Pin.PinnedBy, r.Pin.PinnedAt = "eve", nil }, "bob"},
	} {
		for _, path := range []string{"releases", "releases/pin"} {
			t.Run(name+" through "+path, func(t *testing.T) {
				c := newClient(t)
				require.NoError(t, c.update(path, modified(seed(c, "releases", newRelease(tc.stored)), tc.change)))
				pin := c.release().Pin
				assert.Equal(t, tc.wantPinnedBy, pin.PinnedBy)
				require.NotNil(t, pin.PinnedAt)
				assert.Equal(t, tc.wantPinnedBy == "bob", pin.PinnedAt.Equal(&longAgo))
			})
		}
	}
}
