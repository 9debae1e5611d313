package commands

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestADryRunPrintsTheChangesWithoutApplyingThem(t *testing.T) {
	a := deployed(t, config("one"), manualSync)
	commit := a.CommitWithoutPoll(config("two"))
	assert.Equal(t, fmt.Sprintf("KIND OBJECT CHANGE ConfigMap %s/config Update release/app: a sync of commit %.7s would change 1 object (dry run)", a.Namespace, commit),
		collapseSpaces(succeeds(a, "sync", "--dry-run")))
	assert.Equal(t, "one", a.ConfigMapValue("config"))

	a.CommitWithoutPoll(harness.Files{"app/bad.yaml": harness.ConfigMap("Not_A_Name", "x")})
	fails(a, "Not_A_Name", "sync", "--dry-run")
}

func TestWaitReturnsAfterASyncOfOtherContent(t *testing.T) {
	a := deployed(t, config("one"), manualSync)
	a.Git("switch", "--create", "next")
	a.CommitWithoutPoll(config("next"))
	a.Git("switch", "main")

	succeeds(a, "sync", "--revision=next", "--info=ticket=42", "--wait")
	assert.Equal(t, "next", a.ConfigMapValue("config"))
	assert.Contains(t, succeeds(a, "history"), "ticket: 42")
	assert.Contains(t, exits(a, 1, "diff"), "-  value: next\n+  value: one\n")
	fails(a, "no-such-branch", "sync", "--revision=no-such-branch", "--wait")

	local := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(local, "config.yml"), []byte(harness.ConfigMap("config", "local")), 0o600))
	succeeds(a, "sync", "--local="+local, "--wait")
	assert.Equal(t, "local", a.ConfigMapValue("config"))
}

func TestASyncOfSelectedResourcesChangesNoOtherObject(t *testing.T) {
	both := func(value string) harness.Files {
		return harness.Files{"app/config.yaml": harness.ConfigMap("chosen", value) + harness.ConfigMap("other", value)}
	}
	a := deployed(t, both("one"), manualSync)
	a.CommitWithoutPoll(both("two"))

	fails(a, "absent", "sync", "--resource=ConfigMap/absent", "--wait")
	succeeds(a, "sync", "--resource=ConfigMap/chosen", "--wait")
	assert.Equal(t, []string{"two", "one"}, []string{a.ConfigMapValue("chosen"), a.ConfigMapValue("other")})
	assert.Equal(t, "KIND OBJECT CHANGE ConfigMap "+a.Namespace+"/other Update", collapseSpaces(exits(a, 1, "diff", "-o", "table")))
	assert.NotContains(t, succeeds(a, "preview"), "value: one")
}

func TestTheFlagsOfSyncAreMergedIntoTheGivenRequest(t *testing.T) {
	a := deployed(t, harness.Files{"app/config.yaml": harness.ConfigMap("config", "one") + harness.ConfigMap("old", "x")}, manualSync)
	a.CommitWithoutPoll(config("two"))

	succeeds(a, "sync", "--from-string={kind: SyncRequest, spec: {retry: {limit: 1}, prune: true}}", "--prune=false", "--force", "--no-hooks", "--wait")
	assert.Equal(t, &core.SyncOverrides{Prune: ptr.To(false), Force: true, NoHooks: true, Retry: &core.RetryBackoff{Limit: ptr.To[int32](1)}},
		a.Release().Status.LastAttempted.Overrides)
	assert.Equal(t, "x", a.ConfigMapValue("old"))
}

func TestDriftShowsInStatusHealthAndDiff(t *testing.T) {
	a := deployed(t, config("one"), manualSync, func(release *core.Release) { release.Spec.Info = []core.NameValue{{Name: "owner", Value: "shop team"}} })
	a.MustKubectl("patch", "configmap", "config", `--patch={"data": {"value": "by hand"}}`)
	a.Await("the drift to be compared", func(release *core.Release) bool {
		return release.Status.Objects.Drift.Count == 1 && release.Status.Objects.Comparison != ""
	})

	status := collapseSpaces(succeeds(a, "status"))
	assert.Contains(t, status, "info owner: shop team")
	assert.Contains(t, status, "drift ConfigMap config differs at /data/value")
	assert.Contains(t, collapseSpaces(succeeds(a, "health")), "/config Healthy true")
	assert.Contains(t, exits(a, 1, "diff"), "-  value: by hand\n+  value: one\n")
}
