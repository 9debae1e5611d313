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

// fieldsByManager returns the paths of the fields that each field manager owns.
func fieldsByManager(release *core.Release) map[string][]string {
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

// ownersOutsideLifecycle lists each field outside lifecycle together with its field manager.
func ownersOutsideLifecycle(release *core.Release) (owners []string) {
	for manager, paths := range fieldsByManager(release) {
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
	return []string{"apply", "--server-side", "--filename=-", lifecycleSubresource, "--field-manager=" + manager}
}

func TestEachPhaseCanHaveADifferentFieldManager(t *testing.T) {
	a := newApp(t)
	createIdle(a, preSync())
	complete := manualRelease(a, preSync("migrate"))
	complete.Labels = map[string]string{"team": "database"}
	requireAccepted(a, toJSON(complete), applyHooksAs("database")...)
	requireAccepted(a, lifecycleFile(core.ReleaseLifecycle{PreDelete: hooks{harness.Pod("backup", "true")}}), applyHooksAs("storage")...)

	release := a.Release()
	assert.Equal(t, []string{".lifecycle.preSync"}, fieldsByManager(release)["database"])
	assert.Equal(t, []string{".lifecycle.preDelete"}, fieldsByManager(release)["storage"])
	assert.Equal(t, []string{"migrate"}, namesOf(release.Lifecycle.PreSync))

	requireRejected(a, `conflict with "database" with subresource "lifecycle": .lifecycle.preSync`, lifecycleFile(preSync("other")), applyHooksAs("storage")...)

	requireAccepted(a, lifecycleFile(preSync()), applyHooksAs("database")...)
	release = a.Release()
	assert.Empty(t, release.Lifecycle.PreSync)
	assert.Equal(t, []string{"backup"}, namesOf(release.Lifecycle.PreDelete))
}

func checkApplyKeepsHooks(a *harness.App, flags ...string) {
	grantEditor(a)
	apply := append([]string{"apply", "--filename=-", "--as=" + editor}, flags...)
	file := manualRelease(a, preSync())
	file.Annotations = map[string]string{"note": "dropped later"}
	requireAccepted(a, toJSON(file), apply...)
	requireAccepted(a, lifecycleFile(core.ReleaseLifecycle{PreSync: preSync("migrate").PreSync, PreDelete: preSync("backup").PreSync}), applyHooksAs("hooks")...)
	before := a.Release()

	file.Annotations, file.Spec.Suspend = nil, true
	requireAccepted(a, toJSON(file), apply...)
	after := a.Release()
	assert.True(a.T, after.Spec.Suspend)
	assert.NotContains(a.T, after.Annotations, "note")
	assert.Equal(a.T, []string{"migrate"}, namesOf(after.Lifecycle.PreSync))
	assert.Equal(a.T, before.Lifecycle, after.Lifecycle)
	assert.Equal(a.T, reconcileAnnotation(before), reconcileAnnotation(after))
	assert.Equal(a.T, []string{core.Finalizer}, after.Finalizers)
}

func TestAClientSideApplyWithoutLifecycleKeepsTheHooks(t *testing.T) {
	checkApplyKeepsHooks(newApp(t))
}

func TestAServerSideApplyWithoutLifecycleKeepsTheHooks(t *testing.T) {
	checkApplyKeepsHooks(newApp(t), "--server-side")
}

func TestHooksCanBeAppliedToAReleaseThatWasAppliedClientSide(t *testing.T) {
	a := newApp(t)
	grantHookOwner(a)
	requireAccepted(a, toJSON(manualRelease(a, preSync())), "apply", "--filename=-")
	before := awaitIdle(a)

	// With kubectl's default field manager, both the server and kubectl try to take over the fields of the client-side apply.
	requireAccepted(a, lifecycleFile(preSync("migrate")), "apply", "--server-side", "--filename=-", lifecycleSubresource, "--as="+hookOwner)
	after := awaitIdle(a)
	assert.Equal(t, []string{"migrate"}, namesOf(after.Lifecycle.PreSync))
	delete(after.Annotations, core.AnnotationReconcileRequestedAt)
	assert.Equal(t, before.Annotations, after.Annotations)

	requireAccepted(a, toJSON(manualRelease(a, preSync())), "apply", "--server-side", "--filename=-")
	assert.Equal(t, after.Lifecycle, a.Release().Lifecycle)
}

func TestBadListKeysInAHookTemplateDoNotBreakServerSideApply(t *testing.T) {
	a := newApp(t)
	file, apply := manualRelease(a, preSync()), []string{"apply", "--server-side", "--filename=-"}
	requireAccepted(a, toJSON(file), apply...)

	// The lists in a Pod template have merge keys. These containers omit a key or repeat one.
	for i, container := range []string{
		`{"name": "main", "ports": [{"containerPort": 80}]}`,
		`{"name": "main", "env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]}`,
		`{"image": "busybox", "volumeMounts": [{"name": "data"}]}`,
		`{"name": "main"}], "imagePullSecrets": [{}`,
	} {
		a.MustKubectl("patch", "release", "app", lifecycleSubresource, "--field-manager=hooks", "--type=merge",
			`--patch={"lifecycle": {"preSync": [{"name": "odd", "type": "Pod", "podTemplate": {"spec": {"containers": [`+container+`]}}}]}}`)
		file.Labels = map[string]string{"round": fmt.Sprint(i)}
		requireAccepted(a, toJSON(file), apply...)
		assert.Contains(t, fieldsByManager(a.Release())["hooks"], ".lifecycle.preSync", container)
	}
}
