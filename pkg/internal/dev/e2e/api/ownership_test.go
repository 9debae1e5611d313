package api

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// owned returns the fields of each field manager.
func owned(release *core.Release) map[string][]string {
	fields := map[string][]string{}
	for _, entry := range release.ManagedFields {
		var set fieldpath.Set
		if err := set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
			panic(err)
		}
		set.Iterate(func(path fieldpath.Path) { fields[entry.Manager] = append(fields[entry.Manager], path.String()) })
	}
	return fields
}

// ownedByOthers lists who owns each field outside lifecycle.
func ownedByOthers(release *core.Release) (owners []string) {
	for manager, paths := range owned(release) {
		for _, path := range paths {
			if !strings.HasPrefix(path, ".lifecycle") {
				owners = append(owners, manager+path)
			}
		}
	}
	slices.Sort(owners)
	return owners
}

func applyHooksAs(manager string) []string {
	return []string{"apply", "--server-side", "--filename=-", onLifecycle, "--field-manager=" + manager}
}

func TestTeamsOwnHooksByPhase(t *testing.T) {
	a := newApp(t)
	createAtRest(a, preSync())
	whole := manual(a, preSync("migrate"))
	whole.Labels = map[string]string{"team": "database"}
	succeeds(a, toJSON(whole), applyHooksAs("database")...)
	succeeds(a, lifecycleFile(core.ReleaseLifecycle{PreDelete: hooks{harness.Pod("backup", "true")}}), applyHooksAs("storage")...)

	release := a.Release()
	assert.Equal(t, []string{".lifecycle.preSync"}, owned(release)["database"])
	assert.Equal(t, []string{".lifecycle.preDelete"}, owned(release)["storage"])
	assert.Equal(t, []string{"migrate"}, namesOf(release.Lifecycle.PreSync))

	isRefused(a, `conflict with "database" with subresource "lifecycle": .lifecycle.preSync`, lifecycleFile(preSync("other")), applyHooksAs("storage")...)

	succeeds(a, lifecycleFile(preSync()), applyHooksAs("database")...)
	release = a.Release()
	assert.Empty(t, release.Lifecycle.PreSync)
	assert.Equal(t, []string{"backup"}, namesOf(release.Lifecycle.PreDelete))
}

func appliesAroundHooks(a *harness.App, flags ...string) {
	grantEditor(a)
	apply := append([]string{"apply", "--filename=-", "--as=" + editor}, flags...)
	file := manual(a, preSync())
	file.Annotations = map[string]string{"note": "dropped later"}
	succeeds(a, toJSON(file), apply...)
	succeeds(a, lifecycleFile(core.ReleaseLifecycle{PreSync: preSync("migrate").PreSync, PreDelete: preSync("backup").PreSync}), applyHooksAs("hooks")...)
	before := a.Release()

	file.Annotations, file.Spec.Suspend = nil, true
	succeeds(a, toJSON(file), apply...)
	after := a.Release()
	assert.True(a.T, after.Spec.Suspend)
	assert.NotContains(a.T, after.Annotations, "note")
	assert.Equal(a.T, []string{"migrate"}, namesOf(after.Lifecycle.PreSync))
	assert.Equal(a.T, before.Lifecycle, after.Lifecycle)
	assert.Equal(a.T, stampOf(before), stampOf(after))
	assert.Equal(a.T, []string{core.Finalizer}, after.Finalizers)
}

func TestAClientSideApplyWithoutLifecycleLeavesTheHooks(t *testing.T) {
	appliesAroundHooks(newApp(t))
}

func TestAServerSideApplyWithoutLifecycleLeavesTheHooks(t *testing.T) {
	appliesAroundHooks(newApp(t), "--server-side")
}

func TestHooksCanBeAppliedToAReleaseThatWasAppliedClientSide(t *testing.T) {
	a := newApp(t)
	grantHookOwner(a)
	succeeds(a, toJSON(manual(a, preSync())), "apply", "--filename=-")
	before := atRest(a)

	// Under kubectl's own field manager, the server and kubectl both try to take over from the client-side apply.
	succeeds(a, lifecycleFile(preSync("migrate")), "apply", "--server-side", "--filename=-", onLifecycle, "--as="+hookOwner)
	after := atRest(a)
	assert.Equal(t, []string{"migrate"}, namesOf(after.Lifecycle.PreSync))
	delete(after.Annotations, core.AnnotationReconcileRequestedAt)
	assert.Equal(t, before.Annotations, after.Annotations)

	succeeds(a, toJSON(manual(a, preSync())), "apply", "--server-side", "--filename=-")
	assert.Equal(t, after.Lifecycle, a.Release().Lifecycle)
}

func TestAnOddHookTemplateStopsNobodysServerSideApply(t *testing.T) {
	a := newApp(t)
	file, apply := manual(a, preSync()), []string{"apply", "--server-side", "--filename=-"}
	succeeds(a, toJSON(file), apply...)

	// The lists in a template have keys, which these omit or repeat.
	for i, container := range []string{
		`{"name": "main", "ports": [{"containerPort": 80}]}`,
		`{"name": "main", "env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]}`,
		`{"image": "busybox", "volumeMounts": [{"name": "data"}]}`,
		`{"name": "main"}], "imagePullSecrets": [{}`,
	} {
		a.MustKubectl("patch", "release", "app", onLifecycle, "--field-manager=hooks", "--type=merge",
			`--patch={"lifecycle": {"preSync": [{"name": "odd", "type": "Pod", "podTemplate": {"spec": {"containers": [`+container+`]}}}]}}`)
		file.Labels = map[string]string{"round": fmt.Sprint(i)}
		succeeds(a, toJSON(file), apply...)
		assert.Contains(t, owned(a.Release())["hooks"], ".lifecycle.preSync", container)
	}
}
