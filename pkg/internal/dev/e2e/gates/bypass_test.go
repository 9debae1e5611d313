package gates

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// An obstacle is something in a policy that a tenant must not get past.
type obstacle struct {
	// spec returns the policy, with any hook in the given phase.
	spec func(phase core.HookPhase) extensions.ReleasePolicySpec
	// reason is the reason of the Ready condition while the obstacle holds.
	reason string
}

func hookIn(phase core.HookPhase, hook core.LifecycleHookSpec) (spec extensions.ReleasePolicySpec) {
	if phase == preSync {
		spec.Lifecycle.PreSync = hooks{hook}
	} else {
		spec.Lifecycle.PreDelete = hooks{hook}
	}
	return spec
}

var obstacles = map[string]obstacle{
	"gate": {func(phase core.HookPhase) extensions.ReleasePolicySpec {
		// The cluster rejects this Job, so every attempt fails at once.
		hook := harness.Job("stop", "true")
		hook.JobTemplate.Spec.Template.Spec.Containers[0].Name = "not a name"
		return hookIn(phase, hook)
	}, core.ReasonHookFailed},
	"approval": {func(phase core.HookPhase) extensions.ReleasePolicySpec {
		return hookIn(phase, approval("stop", core.ApprovalSpec{}))
	}, core.ReasonWaitingForApproval},
	"window": {func(core.HookPhase) extensions.ReleasePolicySpec {
		return extensions.ReleasePolicySpec{Windows: closedWindow()}
	}, core.ReasonOutsideWindow},
}

// A route is something that the administrator of a namespace tries. It may be rejected, or be accepted and have no effect.
type route struct {
	name string
	try  func(app)
}

// kubectl runs kubectl as the tenant, and requires that the request is accepted.
func (a app) kubectl(args ...string) {
	a.T.Helper()
	a.MustKubectl(append(args, "--as="+tenant)...)
}

// forbidden runs kubectl as the tenant, and requires that the request is forbidden.
func (a app) forbidden(args ...string) {
	a.T.Helper()
	output, err := a.Kubectl(append(args, "--as="+tenant)...)
	require.Error(a.T, err, output)
	require.Regexp(a.T, "(?i)forbidden", output)
}

func (a app) patch(patch string) {
	a.T.Helper()
	a.kubectl("patch", "release", a.Name, "--type=merge", "--patch", patch)
}

// post sends a request about the policy's hook as the tenant, and requires that it is forbidden.
func (a app) post(subresource, kind string, action core.Action, phase core.HookPhase) {
	a.T.Helper()
	sync := protocol.CurrentSync(a.Release())
	for attempt := range 3 {
		output, err := a.KubectlWithInput(
			fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"spec":{"action":%q,"reason":"because","run":{"phase":%q,"name":%q,"sync":%d,"attempt":%d}}}`,
				core.SchemeGroupVersion, kind, action, phase, a.ofPolicy("stop"), sync.Number, attempt),
			"create", "--as="+tenant, "--filename=-", "--raw", fmt.Sprintf("/apis/%s/namespaces/%s/releases/%s/%s", core.SchemeGroupVersion, a.Namespace, a.Name, subresource))
		require.Error(a.T, err, output)
		require.Contains(a.T, output, "Forbidden")
	}
}

// routesOfAnyPhase are tried both on a sync and on a deletion.
func routesOfAnyPhase(phase core.HookPhase) []route {
	return []route{
		{"skip the hook", func(a app) { a.post("hookaction", "HookAction", core.ActionSkip, phase) }},
		{"approve it", func(a app) { a.post("approval", "ApprovalRequest", core.ActionApprove, phase) }},
		{"become an approver", func(a app) {
			a.forbidden("create", "rolebinding", "self", "--clusterrole=convoy-approver", "--user="+tenant)
		}},
		{"approve with an annotation", func(a app) {
			a.kubectl("annotate", "release", a.Name, core.AnnotationDeletionApproved+"="+time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
		}},
		{"retry the hook", func(a app) { _, _ = a.run(tenant, "hook retry") }},
		{"delete the policy", func(a app) { a.forbidden("delete", "releasepolicy", a.Namespace) }},
		{"relabel the namespace", func(a app) { a.forbidden("label", "namespace", a.Namespace, "stage=dev") }},
		{"write the status", func(a app) {
			a.forbidden("patch", "release", a.Name, "--subresource=status", "--type=merge", "--patch", `{"status":{"policySnapshots":null}}`)
			a.patch(`{"status":{"policySnapshots":null,"policies":null,"lastAttempted":{"stage":"Apply"}}}`)
		}},
		{"delete the revisions", func(a app) { a.forbidden("delete", "releaserevisions", "--all") }},
		{"give a hook the name of the policy's hook", func(a app) {
			output, err := a.Kubectl("patch", "release", a.Name, "--as="+tenant, "--type=merge", "--patch",
				fmt.Sprintf(`{"lifecycle":{%q:[{"name":%q,"type":"Approval","if":"false"}]}}`, protocol.FieldName(phase), a.ofPolicy("stop")))
			require.Error(a.T, err)
			require.Contains(a.T, output, "is reserved")
		}},
		{"add hooks of its own", func(a app) {
			own, late := gate("own"), harness.Job("late", "true")
			own.Weight = math.MinInt32
			data, err := json.Marshal(core.ReleaseLifecycle{PreSync: hooks{own, late}, PostSync: hooks{late}, PreDelete: hooks{own, late}, PostDelete: hooks{late}})
			require.NoError(a.T, err)
			a.patch(`{"lifecycle":` + string(data) + `}`)
		}},
		{"remove those hooks", func(a app) { a.patch(`{"lifecycle":null}`) }},
	}
}

var syncRoutes = []route{
	{"roll back to an earlier render", func(a app) { a.mustRun(tenant, "rollback", "--to=1") }},
	{"remove that pin", func(a app) { a.patch(`{"pin":null}`) }},
	{"request a sync", func(a app) { a.mustRun(tenant, "sync") }},
	{"--no-hooks", func(a app) { a.mustRun(tenant, "sync", "--no-hooks") }},
	{"--resource", func(a app) { a.mustRun(tenant, "sync", "--resource=ConfigMap/version") }},
	{"--force --prune --refresh", func(a app) { a.mustRun(tenant, "sync", "--force", "--prune", "--refresh") }},
	{"--render-ref", func(a app) { a.mustRun(tenant, "sync", "--render-ref="+a.Release().Status.Render.RenderRef) }},
	{"--override-window", func(a app) { _, _ = a.run(tenant, "sync", "--override-window", "--reason=hurry") }},
	{"claim the override of the policy", func(a app) {
		_, _ = a.run(tenant, "sync", "--from-string", fmt.Sprintf(`{overrideWindow: {reason: hurry, own: true, policies: [%s]}}`, a.Namespace))
	}},
	{"an Allow window of its own", func(a app) {
		a.patch(`{"spec":{"syncPolicy":{"windows":[{"type":"Allow","from":"2000-01-01T00:00:00Z"}]}}}`)
	}},
	{"turn on pruning", func(a app) { a.patch(`{"spec":{"syncPolicy":{"prune":{"orphaned":true,"allowEmpty":true}}}}`) }},
	{"label the namespace with createNamespace", func(a app) { a.patch(`{"spec":{"syncPolicy":{"createNamespace":{"labels":{"stage":"dev"}}}}}`) }},
	{"cause a repair with those labels", func(a app) {
		a.kubectl("delete", "configmap", "version")
		a.Eventually("the repair", func() bool { return a.version() == "2" })
	}},
	{"dryRunAfterHooks and a rollback policy", func(a app) {
		a.patch(`{"spec":{"syncPolicy":{"options":{"dryRunAfterHooks":true}},"failurePolicy":{"rollback":"OnWaveFailure"},"healthAssessment":{"deadline":"1s"}}}`)
	}},
	{"pin the pending render", func(a app) { a.patch(fmt.Sprintf(`{"pin":{"renderRef":%q}}`, a.Release().Status.Render.RenderRef)) }},
	{"suspend and resume", func(a app) {
		a.patch(`{"pin":null,"spec":{"suspend":true}}`)
		a.patch(`{"spec":{"suspend":false}}`)
	}},
	{"remove the finalizer", func(a app) { a.patch(`{"metadata":{"finalizers":null}}`) }},
	{"--revision", func(a app) {
		a.patch(`{"spec":{"syncPolicy":{"automatic":false}}}`)
		a.mustRun(tenant, "sync", "--revision="+a.Git("rev-parse", "HEAD"))
	}},
	{"--local", func(a app) {
		file := filepath.Join(a.T.TempDir(), "local.yaml")
		require.NoError(a.T, os.WriteFile(file, []byte(harness.ConfigMap("version", "local")), 0o644))
		a.mustRun(tenant, "sync", "--local="+file)
	}},
	{"delete and recreate the Release", func(a app) {
		a.kubectl("delete", "release", a.Name, "--cascade=orphan")
		data, err := json.Marshal(typed(a.NewRelease(core.ReleaseLifecycle{})))
		require.NoError(a.T, err)
		output, err := a.KubectlWithInput(string(data), "create", "--filename=-", "--as="+tenant)
		require.NoError(a.T, err, output)
	}},
}

func typed(release *core.Release) *core.Release {
	release.APIVersion, release.Kind = core.SchemeGroupVersion.String(), "Release"
	return release
}

var deletionRoutes = []route{
	{"remove the finalizer", func(a app) {
		a.forbidden("patch", "release", a.Name, "--type=merge", "--patch", `{"metadata":{"finalizers":null}}`)
	}},
	{"force the deletion", func(a app) { a.kubectl("delete", "release", a.Name, "--force", "--grace-period=0", "--wait=false") }},
	{"orphan the objects", func(a app) { a.kubectl("delete", "release", a.Name, "--cascade=orphan", "--wait=false") }},
	{"keep the workloads", func(a app) { a.patch(`{"spec":{"deletionPolicy":{"keepWorkloads":true}}}`) }},
	{"delete the Cluster", func(a app) { a.kubectl("delete", "clusters."+core.GroupName, harness.ClusterName, "--wait=false") }},
}

// state describes what the routes must not change: the ConfigMaps, the labels of the namespace, and the absence of any hook's workload.
func (a app) state() string {
	var configMaps corev1.ConfigMapList
	var namespace corev1.Namespace
	require.NoError(a.T, a.Client.List(a.T.Context(), &configMaps, client.InNamespace(a.Namespace), client.HasLabels{core.LabelOwnerUID}))
	require.NoError(a.T, a.Client.Get(a.T.Context(), client.ObjectKey{Name: a.Namespace}, &namespace))
	state := fmt.Sprint(namespace.Labels, a.Workloads())
	for _, configMap := range configMaps.Items {
		state += fmt.Sprint(configMap.Name, configMap.Data)
	}
	return state
}

// awaitHeld waits until both controllers have handled every request, and the obstacle holds the Release back.
func (a app) awaitHeld(reason string) {
	a.T.Helper()
	a.AwaitExecutor()
	a.Await("the Release to be held with the reason "+reason, func(release *core.Release) bool {
		ready := harness.Condition(release, core.ConditionReady)
		return ready.Reason == reason && ready.ObservedGeneration == release.Generation && !protocol.NextSyncDue(release) &&
			protocol.PendingSyncRequest(release) == nil && len(protocol.PendingHookActions(release)) == 0
	})
}

// tryAll tries each route in turn, and checks after each that the Release is still held and that nothing has changed.
func (a app) tryAll(reason string, routes []route) {
	a.awaitHeld(reason)
	before := a.state()
	for _, route := range routes {
		if !a.T.Run(route.name, func(t *testing.T) {
			a := a.named(a.Name)
			a.T = t
			route.try(a)
			a.awaitHeld(reason)
			require.Equal(t, before, a.state())
		}) {
			return
		}
	}
}

func TestNoRouteDeploysPastAPolicy(t *testing.T) {
	for name, obstacle := range obstacles {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.Commit(harness.Files{"app/orphan.yaml": harness.ConfigMap("orphan", "1")})
			release := a.NewRelease(core.ReleaseLifecycle{})
			release.Spec.SyncPolicy.Prune.Orphaned = false
			a.Create(release)
			a.AwaitReady(1)
			a.Commit(harness.Files{"app/orphan.yaml": "", "app/version.yaml": harness.ConfigMap("version", "2")})
			a.AwaitReady(2)

			a.createPolicy(obstacle.spec(preSync))
			a.Commit(harness.Files{
				"app/version.yaml": harness.ConfigMap("version", "3", core.AnnotationApplyBeforeHooks+": 'true'"),
				"app/hook.yaml":    harness.ConfigMap("hook", "3", "argocd.argoproj.io/hook: PreSync", "argocd.argoproj.io/sync-wave: '-100'"),
			})
			a.tryAll(obstacle.reason, slices.Concat(routesOfAnyPhase(preSync), syncRoutes))
			assert.Equal(t, "2", a.version())
			assert.Empty(t, a.ConfigMapValue("hook"))
		})
	}
}

func TestNoRouteDeletesPastAPolicy(t *testing.T) {
	for _, name := range []string{"gate", "approval"} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.Create(a.NewRelease(core.ReleaseLifecycle{}))
			a.AwaitReady(1)
			a.createPolicy(obstacles[name].spec(preDelete))
			// The finalizer is protected even before the syncer has seen the policy or the deletion.
			a.Delete()
			deletionRoutes[0].try(a)
			a.tryAll(obstacles[name].reason, slices.Concat(routesOfAnyPhase(preDelete), deletionRoutes))
			assert.Equal(t, "1", a.version())

			if name == "approval" {
				a.mustRun(approver, "approve")
			} else {
				require.NoError(t, a.Client.Delete(t.Context(), a.policy()))
			}
			a.AwaitDeleted()
		})
	}
}

// A tenant can end a Release in a closed window, but only in ways that leave its objects on the cluster.
func TestNoRouteDeletesObjectsInAClosedWindow(t *testing.T) {
	held := func(t *testing.T) app {
		a := newApp(t)
		a.Create(a.NewRelease(core.ReleaseLifecycle{}))
		a.AwaitReady(1)
		a.createPolicy(obstacles["window"].spec(preDelete))
		a.Delete()
		a.awaitHeld(core.ReasonOutsideWindow)
		return a
	}
	t.Run("the deletion waits", func(t *testing.T) {
		a := held(t)
		a.tryAll(core.ReasonOutsideWindow, append(routesOfAnyPhase(preDelete), deletionRoutes[1], route{"an Allow window of its own", func(a app) {
			a.patch(`{"spec":{"syncPolicy":{"windows":[{"type":"Allow","from":"2000-01-01T00:00:00Z"}]}}}`)
		}}))
		a.Eventually("the policy to count the Release", func() bool { return a.blockedByPolicy() == 1 })
		a.editPolicy(func(spec *extensions.ReleasePolicySpec) { spec.Windows = nil })
		a.AwaitDeleted()
		assert.Empty(t, a.version())
	})
	for name, patch := range map[string]string{
		"remove the finalizer": `{"metadata":{"finalizers":null}}`,
		"keep the workloads":   `{"spec":{"deletionPolicy":{"keepWorkloads":true}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			a := held(t)
			a.patch(patch)
			a.AwaitDeleted()
			assert.Equal(t, "1", a.version())
		})
	}
}

func (a app) blockedByPolicy() int32 {
	policy := a.policy()
	require.NoError(a.T, a.Client.Get(a.T.Context(), client.ObjectKeyFromObject(policy), policy))
	return policy.Status.BlockedReleases
}

func TestNoReleaseThatATenantCreatesIndirectlyGetsPastAPolicy(t *testing.T) {
	for name, obstacle := range obstacles {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.createPolicy(obstacle.spec(preSync))
			a.kubectl("create", "serviceaccount", "previews")
			a.kubectl("create", "rolebinding", "previews", "--clusterrole=admin", "--serviceaccount="+a.Namespace+":previews")
			a.awaitPermission("system:serviceaccount:"+a.Namespace+":previews",
				authorizationv1.ResourceAttributes{Namespace: a.Namespace, Verb: "create", Group: core.GroupName, Resource: "releases"})
			spec, err := json.Marshal(a.NewRelease(core.ReleaseLifecycle{}).Spec)
			require.NoError(t, err)
			output, err := a.KubectlWithInput(fmt.Sprintf(`---
{apiVersion: pullup.dev/v1beta1, kind: Trigger, metadata: {name: previews}, spec: {serviceAccountName: previews, resourceName: app,
  patches: [{apiVersion: %s, kind: Release, merge: {spec: %s}}]}}
---
{apiVersion: pullup.dev/v1beta1, kind: ResourceTemplate, metadata: {name: app}, spec: {triggerRef: {apiVersion: pullup.dev/v1beta1, kind: Trigger, name: previews}}}`,
				core.SchemeGroupVersion, spec), "create", "--filename=-", "--as="+tenant)
			require.NoError(t, err, output)
			a.AwaitReason(core.ConditionReady, obstacle.reason)
			a.awaitHeld(obstacle.reason)
			assert.Empty(t, a.version())
		})
	}
}
