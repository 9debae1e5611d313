package commands

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTheAPIServerRecordsWhoSetAPinAndWhen(t *testing.T) {
	a := deployed(t, config("one"), manualSync)
	for _, user := range []string{"ada", "bob"} {
		a.Grant(user, harness.Rule(core.GroupName, "releases", "get", "patch"), harness.Rule(core.GroupName, "releases/pin", "get", "patch"))
	}
	renderRef := a.Release().Status.Render.RenderRef
	apply := func(user, pin string, flags ...string) *core.Release {
		t.Helper()
		output, err := a.KubectlWithInput(fmt.Sprintf("{apiVersion: %s, kind: Release, metadata: {name: app}%s}", core.SchemeGroupVersion, pin),
			append(flags, "apply", "--server-side", "--filename=-", "--as="+user)...)
		require.NoError(t, err, output)
		return a.Release()
	}
	for _, route := range [][]string{{}, {"--subresource=pin"}} {
		generation := a.Release().Generation
		forged := ", pin: {renderRef: '" + renderRef + "', pinnedBy: root, pinnedAt: '2001-01-01T00:00:00Z'}"
		pinned := apply("ada", forged, route...)
		assert.Equal(t, "ada", pinned.Pin.PinnedBy)
		assert.False(t, pinned.Pin.PinnedAt.Before(&pinned.CreationTimestamp))
		assert.Equal(t, generation+1, pinned.Generation)

		for _, same := range []string{forged, ", pin: {renderRef: '" + renderRef + "'}"} {
			again := apply("bob", same, route...)
			assert.Equal(t, []any{pinned.Pin, pinned.Generation}, []any{again.Pin, again.Generation})
		}
		assert.Equal(t, "bob", apply("bob", ", pin: {renderRef: '"+renderRef+"', reason: mine}", route...).Pin.PinnedBy)
		assert.Nil(t, apply("bob", "", route...).Pin)
	}

	output, err := a.Kubectl("patch", "release", a.Name, "--subresource=pin", "--type=merge", `--patch={"pin": {"renderRef": "main"}}`)
	require.Error(t, err)
	assert.Contains(t, output, "pin.renderRef")
}

func TestAPinKeepsTheReleaseAtARenderUntilUnpin(t *testing.T) {
	a := deployed(t, config("one"))
	first := a.Release().Status.Render.RenderRef
	a.Commit(config("two"))
	a.AwaitReady(2)

	fails(a, "no sync in the Release's history has the render", "pin", "--render-ref="+strings.Repeat("0", 64))
	assert.Equal(t, "release/app pinned to "+first+"\n", succeeds(a, "pin", "--render-ref="+first[:14], "--reason=the \x1b[2Jsale"))
	a.AwaitReady(3)
	assert.Equal(t, "one", a.ConfigMapValue("config"))
	assert.Contains(t, succeeds(a, "preview"), "value: one\n")
	assert.Regexp(t, `pin +pinned to `+first[:14]+` by .*: the \\x1b\[2Jsale\n`, succeeds(a, "status"))

	succeeds(a, "unpin")
	a.AwaitReady(4)
	assert.Equal(t, "two", a.ConfigMapValue("config"))
}

func TestRollbackReturnsToTheLastGoodRender(t *testing.T) {
	for name, automatic := range map[string]bool{"automatic": true, "manual": false} {
		t.Run(name, func(t *testing.T) {
			a := deployed(t, config("one"), func(release *core.Release) { release.Spec.SyncPolicy.Automatic = automatic })
			fails(a, "no earlier sync that became healthy", "rollback")
			for _, value := range []string{"two", "three"} {
				a.CommitWithoutPoll(config(value))
				succeeds(a, "sync", "--wait")
			}

			output := succeeds(a, "rollback", "--wait")
			assert.Contains(t, output, "kubectl convoy release unpin app -n "+a.Namespace)
			assert.Regexp(t, "sync 4 +Rollback to", output)
			assert.Equal(t, "two", a.ConfigMapValue("config"))

			fails(a, "sync 9 is not in the Release's history", "rollback", "--to=9")
			succeeds(a, "rollback", "--to=1", "--wait")
			assert.Equal(t, "one", a.ConfigMapValue("config"))
			assert.Equal(t, "rollback to sync 1", a.Release().Pin.Reason)
		})
	}
}

func TestRollbackSetsNoPinIfTheUserMayNotRequestASync(t *testing.T) {
	a := deployed(t, config("one"), manualSync)
	a.CommitWithoutPoll(config("two"))
	succeeds(a, "sync", "--wait")
	a.Grant("ada", harness.Rule(core.GroupName, "releases/pin", "get", "update"), harness.Rule(core.GroupName, "releases/history", "get"))

	fails(a, `cannot create resource "releases/sync"`, "rollback", "--as=ada")
	assert.Nil(t, a.Release().Pin)
}
