package commands

import (
	"encoding/base64"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestPreviewAndDiffShowTheRenderThatIsWaitingForASync(t *testing.T) {
	a := deployed(t, harness.Files{"app/config.yaml": harness.ConfigMap("config", "one") + harness.ConfigMap("old", "x")}, manualSync)
	assert.Empty(t, succeeds(a, "diff"))

	commitAndRender(a, harness.Files{"app/config.yaml": harness.ConfigMap("new", "y", `convoy.kumodo.io/sync-wave: "1"`) + harness.ConfigMap("config", "two")})
	assert.Regexp(t, `(?s)^---\n.*value: two\n.*\n---\n.*name: new\n`, succeeds(a, "preview"))
	assert.Contains(t, succeeds(a, "preview", "-o", "json"), `"kind": "ReleasePreview"`)
	assert.Equal(t, a.Release().Status.Render.RenderRef, viewOf[core.ReleasePreview](a, "preview").RenderRef)

	assert.Contains(t, exits(a, 1, "diff"), fmt.Sprintf("+++ merged/v1.ConfigMap.%s.config\n", a.Namespace))
	assert.Contains(t, exits(a, 1, "diff"), "-  value: one\n+  value: two\n")
	changes := fmt.Sprintf("KIND OBJECT CHANGE ConfigMap %[1]s/config Update ConfigMap %[1]s/new Create", a.Namespace)
	assert.Equal(t, changes+" ConfigMap "+a.Namespace+"/old Delete", collapseSpaces(exits(a, 1, "diff", "-o", "table")))

	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Prune.Orphaned = false })
	assert.Equal(t, changes, collapseSpaces(exits(a, 1, "diff", "-o", "table")))

	succeeds(a, "sync", "--wait")
	assert.Empty(t, succeeds(a, "diff"))
}

func TestDiffExitsWithStatus2OnAnError(t *testing.T) {
	a := deployed(t, config("one"))
	exits(a, 2, "diff", "--no-such-flag")
	exits(a, 2, "diff", "one-name-too-many")
	assert.Contains(t, exits(a.Named("absent"), 2, "diff"), "not found")

	a.Edit(func(release *core.Release) { release.Spec.Content.Manifests.Paths = []string{"nowhere"} })
	assert.Regexp(t, "there is no render .*nowhere", exits(a, 2, "diff"))
	fails(a, "there is no render", "preview")
}

// This test is not parallel, because it stops the controller manager.
func TestDiffNeverShowsAResultFromBeforeAnEdit(t *testing.T) {
	a := sandbox.NewApp(t)
	a.Commit(harness.Files{"app/config.yaml": harness.ConfigMap("config", "one"), "next/config.yaml": harness.ConfigMap("config", "two")})
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)

	require.NoError(t, sandbox.Signal("convoy-controller-manager", syscall.SIGSTOP))
	a.Edit(func(release *core.Release) {
		release.Spec.Content.Manifests.Paths, release.Spec.SyncPolicy.Automatic = []string{"next"}, false
	})
	output, status := plugin(a, "diff", "--timeout=1ms")
	require.NoError(t, sandbox.Signal("convoy-controller-manager", syscall.SIGCONT))

	assert.Equal(t, 2, status)
	assert.Contains(t, output, "generation 2 has not been rendered yet")
	assert.Contains(t, exits(a, 1, "diff"), "+  value: two\n")
}

func TestNoViewShowsTheDataOfASecret(t *testing.T) {
	const marker = "hunter2-marker"
	secrets := func(value string) string {
		return strings.NewReplacer("PLAIN", value, "ENCODED", base64.StdEncoding.EncodeToString([]byte(value))).Replace(`
{apiVersion: v1, kind: Secret, metadata: {name: encoded}, data: {password: ENCODED}}
---
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: listed}, stringData: {password: PLAIN}}]}
---
{apiVersion: v1, kind: Secret, metadata: {name: hook, annotations: {helm.sh/hook: pre-delete}}, stringData: {password: PLAIN}}
---
apiVersion: v1
kind: Secret
metadata:
  name: exported
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"password":"PLAIN"}}'}
`)
	}
	a := deployed(t, harness.Files{"app/secrets.yaml": secrets(marker + "-1")}, manualSync)

	for _, files := range []harness.Files{
		{"app/secrets.yaml": secrets(marker + "-2")},
		{"app/invalid.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: not-base64}, data: {password: " + marker + "}}"},
		{"app/invalid.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: malformed}, stringData: [" + marker + "], stringdata: {a: " + marker + "}}"},
	} {
		commitAndRender(a, files)
		preview, diff := succeeds(a, "preview"), exits(a, 1, "diff")
		assert.Contains(t, preview, "name: hook\n")
		assert.Contains(t, preview, "password: '***'\n")
		assert.Contains(t, diff, "-  password: '*** (before)'\n+  password: '*** (after)'\n")

		dryRun, _ := plugin(a, "sync", "--dry-run")
		for _, output := range []string{preview, diff, dryRun, succeeds(a, "status"), succeeds(a, "preview", "-o", "json"), exits(a, 1, "diff", "-o", "json")} {
			assert.NotContains(t, output, marker)
			assert.NotContains(t, output, base64.StdEncoding.EncodeToString([]byte(marker[:12])))
		}
	}
}

func TestHealthListsEachObject(t *testing.T) {
	a := deployed(t, config("one"))
	assert.Equal(t, "KIND OBJECT HEALTH DRIFTED MESSAGE ConfigMap "+a.Namespace+"/config Healthy false release/app is Healthy", collapseSpaces(succeeds(a, "health")))

	a.Commit(harness.Files{"app/pvc.yaml": `
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
` + harness.ConfigMap("later", "x", `argocd.argoproj.io/sync-wave: "1"`)})
	a.Await("the PVC to be reported as not healthy", func(release *core.Release) bool { return len(release.Status.Objects.Problems) == 1 })
	states := map[string]core.ObjectHealth{}
	for _, object := range viewOf[core.ReleaseHealth](a, "health").Objects {
		states[object.Name] = object.Health
	}
	assert.Equal(t, core.ObjectProgressing, states["data"])
	assert.Equal(t, core.ObjectUnknown, states["later"])
	assert.Contains(t, succeeds(a, "health"), "release/app is not Healthy\n")
}

func TestHistoryListsTheSyncsThatAreKept(t *testing.T) {
	a := deployed(t, config("1"), func(release *core.Release) { release.Spec.RetentionPolicy.KeepHistory = ptr.To[int32](2) })
	var commits []string
	for sync := int64(2); sync <= 3; sync++ {
		commits = append(commits, a.Commit(config(fmt.Sprint(sync)))[:7])
		a.AwaitReady(sync)
	}
	a.Eventually("sync 1 to be removed from the history", func() bool { return len(viewOf[core.ReleaseHistory](a, "history").Syncs) == 2 })

	row := ` Upgrade %s sha256:\w{7} Succeeded <none> \w+ True "[^"]+" by \w+`
	want := fmt.Sprintf("^SYNC KIND REVISION RENDER RESULT BY AGE HEALTHY MESSAGE 2"+row+" 3"+row+"$", commits[0], commits[1])
	assert.Regexp(t, want, collapseSpaces(succeeds(a, "history")))
	assert.Regexp(t, want, collapseSpaces(a.MustKubectl("get", "release", a.Name, "--subresource=history")))
}

func TestEachSubresourceRequiresItsOwnPermission(t *testing.T) {
	a := deployed(t, config("one"), manualSync)
	commands := map[string][]string{
		"preview": {"preview"}, "diff": {"diff"}, "health": {"health"}, "history": {"history"},
		"mutations": {"mutations set", "--from-string=[]"}, "pin": {"pin"},
	}
	for granted := range commands {
		a.Grant(granted, harness.Rule(core.GroupName, "releases/"+granted, "get", "update"))
	}
	a.Grant("editor", harness.Rule(core.GroupName, "releases", "get", "update"))

	for needed, command := range commands {
		succeeds(a, command[0], append(command[1:], "--as="+needed)...)
		other := map[bool]string{true: "preview", false: "health"}[needed == "health"]
		for _, user := range []string{"editor", other} {
			output, status := plugin(a, command[0], append(command[1:], "--as="+user)...)
			assert.NotZero(t, status)
			assert.Contains(t, output, fmt.Sprintf("cannot get resource %q", "releases/"+needed))
		}
	}
}
