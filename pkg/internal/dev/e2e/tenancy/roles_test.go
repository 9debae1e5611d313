package tenancy

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestEachRoleHasExactlyItsPermissions(t *testing.T) {
	a := newApp(t)
	var (
		view = []string{
			"watch core releases", "get core releases/lifecycle", "get core releases/health", "get core releases/history",
			"list source gitrepositories", "list source helmregistries", "list source ociregistries", "list extensions healthrulesets",
			"list extensions releasepolicies", "create core releases/treerequest",
			"list extensions notifiers", "list extensions globalnotifiers",
			"watch core fleets", "get core fleets/history", "get core fleetrevisions",
		}
		deploy = []string{
			"create core releases", "delete core releases", "create core releases/sync", "patch core releases/mutations", "update core releases/pin",
			"get core releases/preview", "get core releases/diff", "create source gitrepositories", "update source ociregistries",
			"patch extensions healthrulesets", "create core releases/diffrequest",
		}
		clusters  = []string{"create core clusters"}
		notifiers = []string{"create extensions notifiers", "patch extensions notifiers"}
		logs      = []string{"get core hookruns", "list core hookruns", "watch core hookruns"}
		revisions = []string{"get core releaserevisions", "list core releaserevisions", "watch core releaserevisions"}
		setHooks  = []string{"update core releases/lifecycle", "patch core releases/lifecycle"}
		skipHooks = []string{"create core releases/hookaction"}
		approve   = []string{"create core releases/approval", "create core fleets/approval"}
		policies  = []string{"create extensions releasepolicies", "delete extensions releasepolicies", "override extensions releasepolicies"}
		fleets    = []string{"create core fleets", "patch core fleets", "delete core fleets"}
		fleetDiff = []string{"create core fleets/diff"}
		rollBack  = []string{"create core fleets/rollback"}
		promote   = []string{"create core fleets/promotion"}
		// No role may have these permissions. They would let a user change whether a hook has run, or affect other namespaces.
		neverGranted = []string{
			"update core releases/status", "patch core releases/status", "create core releaserevisions", "patch core releaserevisions",
			"delete core releaserevisions", "create core hookruns", "delete core hookruns", "update core clusters/status",
			"update source gitrepositories/status", "create extensions globalhealthrulesets", "create core difftasks", "get core difftasks",
			"update core fleets/status", "create core fleetrevisions", "delete core fleetrevisions",
			"create core treetasks", "get core treetasks",
			"create extensions globalnotifiers", "update extensions notifiers/status", "get extensions notificationqueues", "create extensions notificationqueues",
		}
		edit  = slices.Concat(view, deploy, clusters, notifiers, logs, revisions, fleets, fleetDiff, rollBack)
		admin = slices.Concat(edit, setHooks, skipHooks, promote)
	)
	for role, permissions := range map[string][]string{
		"convoy-viewer":           view,
		"convoy-release-editor":   slices.Concat(view, deploy),
		"convoy-cluster-editor":   clusters,
		"convoy-notifier-editor":  slices.Concat(notifiers, []string{"list extensions notifiers"}),
		"convoy-record-reader":    slices.Concat(logs, revisions),
		"convoy-lifecycle-editor": slices.Concat(view, setHooks, logs),
		"convoy-hook-operator":    slices.Concat(view, skipHooks, logs),
		"convoy-approver":         slices.Concat(view, approve, fleetDiff, []string{"get core releases/diff"}),
		"convoy-fleet-editor":     slices.Concat(view, fleets, fleetDiff, rollBack, []string{"create core releases", "delete core releases"}),
		"convoy-fleet-operator":   slices.Concat(view, promote, rollBack, fleetDiff),
		"convoy-policy-editor":    slices.Concat(policies, []string{"list extensions releasepolicies"}),
		"convoy-diff-requester":   {"create core releases/diffrequest"},
		"view":                    view,
		"edit":                    edit,
		"admin":                   admin,
	} {
		bindClusterRole(a, role, role)
		awaitPermissions(a, role, permissions...)
		for _, permission := range slices.Concat(admin, approve, policies, neverGranted) {
			assert.Equal(t, slices.Contains(permissions, permission), isAllowed(a, role, permission), "whether %s may %s", role, permission)
		}
	}
}

func TestAViewerSeesTheReleaseButNeitherItsRendersNorItsLogs(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/config.yaml": harness.ConfigMap("config", "one")})
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{harness.Job("migrate", "true")}}))
	a.AwaitReady(1)

	for _, role := range []string{"convoy-viewer", "view"} {
		bindClusterRole(a, role, role)
		awaitPermissions(a, role, "get core releases")
		assert.Contains(t, a.MustKubectl("convoy", "release", "status", a.Name, "--as="+role), "migrate")
		for _, kind := range []string{"releaserevisions", "hookruns"} {
			name := a.MustKubectl("get", kind, "--output=jsonpath={.items[0].metadata.name}")
			for _, target := range []string{kind, kind + "/" + name} {
				output, err := a.Kubectl("get", target, "--as="+role)
				require.Error(t, err, output)
				assert.Contains(t, output, "Forbidden")
			}
		}
	}
}

func TestThreeRolesManageDifferentPartsOfARelease(t *testing.T) {
	a := newApp(t)
	for user, permission := range map[string]string{
		"release-editor": "create core releases", "lifecycle-editor": "patch core releases/lifecycle", "hook-operator": "create core releases/hookaction",
	} {
		bindClusterRole(a, user, "convoy-"+user)
		awaitPermissions(a, user, permission)
	}
	a.Commit(harness.Files{"app/config.yaml": harness.ConfigMap("config", "one")})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.SyncPolicy.Automatic = false
	gate := harness.Pod("gate", "{{ .cluster.missing }}")
	gate.OnFailure = core.FailureFail

	asUser(a, "release-editor").Create(release)
	asUser(a, "lifecycle-editor").EditHooks(func(hooks *core.ReleaseLifecycle) { hooks.PreSync = []core.LifecycleHookSpec{gate} })
	a.MustKubectl("convoy", "release", "sync", a.Name, "--as=release-editor")
	a.AwaitState(core.PhasePreSync, gate.Name, core.HookFailed)

	skip := []string{"convoy", "release", "hook", "skip", a.Name, gate.Name, "--reason=done by hand"}
	output, err := a.Kubectl(append(skip, "--as=release-editor")...)
	require.Error(t, err, output)
	assert.Contains(t, output, "forbidden")
	a.MustKubectl(append(skip, "--as=hook-operator")...)
	a.AwaitReady(1)
}
