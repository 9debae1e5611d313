// Package gates tests gates, approvals, ReleasePolicies, windows and dependencies. The sandbox has no node, so each test decides
// when a hook's Pod exits.
package gates

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var sandbox harness.Sandbox

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=none")
}

const (
	preSync   = core.PhasePreSync
	preDelete = core.PhasePreDelete
	// tenant is a user who has the built-in role admin in the test's namespace.
	tenant = "tenant"
	// approver is a user who has the role convoy-approver there.
	approver = "ada"
)

type (
	hooks = []core.LifecycleHookSpec
	app   struct{ *harness.App }
)

func newApp(t *testing.T) app {
	t.Parallel()
	a := app{sandbox.NewApp(t)}
	a.bind(tenant, "admin", "releases/hookaction")
	a.bind(approver, "convoy-approver", "releases/approval")
	a.push("1")
	return a
}

func (a app) named(name string) app {
	return app{a.Named(name)}
}

// bind binds a ClusterRole to a user in the test's namespace, and waits until the user may create a subresource.
func (a app) bind(user, role, subresource string) {
	a.Create(&rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: role + "-"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
	resource, subresource, _ := strings.Cut(subresource, "/")
	a.awaitPermission(user, authorizationv1.ResourceAttributes{Namespace: a.Namespace, Verb: "create", Group: core.GroupName, Resource: resource, Subresource: subresource})
}

func (a app) awaitPermission(user string, attributes authorizationv1.ResourceAttributes) {
	a.Eventually("the permission to take effect", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &attributes}}
		return a.Client.Create(a.T.Context(), review) == nil && review.Status.Allowed
	})
}

// grantOnPolicy gives a user verbs on the test's policy.
func (a app) grantOnPolicy(user string, verbs ...string) {
	rule := harness.Rule(extensions.GroupName, "releasepolicies", verbs...)
	rule.ResourceNames = []string{a.Namespace}
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: "policy-"}, Rules: []rbacv1.PolicyRule{rule}}
	require.NoError(a.T, a.Client.Create(a.T.Context(), role))
	require.NoError(a.T, a.Client.Create(a.T.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	}))
	a.awaitPermission(user, authorizationv1.ResourceAttributes{Verb: verbs[0], Group: extensions.GroupName, Resource: "releasepolicies", Name: a.Namespace})
}

// push commits a new value of the ConfigMap "version".
func (a app) push(version string) {
	a.Commit(harness.Files{"app/version.yaml": harness.ConfigMap("version", version)})
}

func (a app) version() string {
	return a.ConfigMapValue("version")
}

// createPolicy creates a policy that has the name of the test's namespace, and selects only that namespace.
func (a app) createPolicy(spec extensions.ReleasePolicySpec) {
	spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.Namespace}}
	require.NoError(a.T, a.Client.Create(a.T.Context(), &extensions.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Name: a.Namespace}, Spec: spec}))
}

func (a app) policy() *extensions.ReleasePolicy {
	policy := &extensions.ReleasePolicy{}
	require.NoError(a.T, a.Client.Get(a.T.Context(), client.ObjectKey{Name: a.Namespace}, policy))
	return policy
}

func (a app) editPolicy(edit func(*extensions.ReleasePolicySpec)) {
	before := a.policy()
	after := before.DeepCopy()
	edit(&after.Spec)
	require.NoError(a.T, a.Client.Patch(a.T.Context(), after, client.MergeFrom(before)))
}

// awaitBlocked waits until the policy selects one Release, and blocks the given number.
func (a app) awaitBlocked(blocked int32) {
	a.T.Helper()
	a.Eventually(fmt.Sprint("the policy to select 1 and block ", blocked), func() bool {
		status := a.policy().Status
		return status.SelectedReleases == 1 && status.BlockedReleases == blocked
	})
}

// ofPolicy returns the name that a hook of the test's policy has in a Release.
func (a app) ofPolicy(hook string) string {
	return "policy/" + a.Namespace + "/" + hook
}

// run runs a "kubectl convoy release" command for the Release as a user.
func (a app) run(user, command string, args ...string) (string, error) {
	return a.Kubectl(slices.Concat([]string{"convoy", "release"}, strings.Fields(command), []string{a.Name, "--as=" + user}, args)...)
}

func (a app) mustRun(user, command string, args ...string) string {
	a.T.Helper()
	output, err := a.run(user, command, args...)
	require.NoError(a.T, err, output)
	return output
}

// mustFail runs a command like run, and requires that it fails with a message.
func (a app) mustFail(message, user, command string, args ...string) {
	a.T.Helper()
	output, err := a.run(user, command, args...)
	require.Error(a.T, err, output)
	require.Contains(a.T, output, message)
}

func (a app) succeed(phase core.HookPhase, name string) {
	a.T.Helper()
	a.FinishHookPod(phase, name, 0)
	a.AwaitState(phase, name, core.HookSucceeded)
}

func (a app) failGate(name string) {
	a.T.Helper()
	a.FinishHookPod(preSync, name, 3)
	a.AwaitState(preSync, name, core.HookFailed)
}

// awaitApproval waits until a sync is waiting for a decision.
func (a app) awaitApproval(sync int64) *core.Release {
	a.T.Helper()
	return a.Await(fmt.Sprint("sync ", sync, " to wait for approval"), func(release *core.Release) bool {
		return protocol.CurrentSync(release).Number == sync && len(protocol.OpenApprovals(release)) > 0 &&
			harness.Condition(release, core.ConditionReady).Reason == core.ReasonWaitingForApproval
	})
}

func gate(name string) core.LifecycleHookSpec {
	hook := harness.Job(name, "true")
	hook.Gate = true
	return hook
}

func approval(name string, approvers core.ApprovalSpec) core.LifecycleHookSpec {
	return core.LifecycleHookSpec{Name: name, Type: core.HookApproval, Approval: &approvers}
}

// closedWindow returns a Deny window without an end.
func closedWindow() []core.SyncWindow {
	return []core.SyncWindow{{Type: core.WindowDeny, From: &metav1.Time{Time: time.Now().Add(-time.Hour)}, Reason: "freeze"}}
}
