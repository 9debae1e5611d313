package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// maxPolicyInterval is the longest time between two changes to the policy of a namespace.
const maxPolicyInterval = 15 * time.Second

// dependencyDistances says which of every ten Releases depend on an earlier one: 3 on 2, 8 on 6, and 9 on 8. Each dependency
// reads the same repository as its dependant, and gets its versions from commits.
var dependencyDistances = map[int]int{3: 1, 8: 2, 9: 1}

// policySlot is a namespace for which the user creates, edits and deletes one policy after another.
type policySlot struct {
	namespace string
	current   *policyPlan
	changeAt  time.Time
}

// createAccounts creates the approver, and the account for the runAs of the policies.
func (u *user) createAccounts() {
	const approver = "approver"
	platform := sandbox.NewApp(u.t)
	u.runAs = &core.RunAs{Namespace: platform.Namespace, ServiceAccountName: "gates"}
	platform.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: u.runAs.ServiceAccountName}})
	platform.Create(&rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: u.runAs.ServiceAccountName},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "convoy-hook-runner"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: u.runAs.Namespace, Name: u.runAs.ServiceAccountName}},
	})
	platform.MustKubectl("create", "clusterrolebinding", approver, "--clusterrole=convoy-approver", "--user="+approver)
	config := rest.CopyConfig(sandbox.Config)
	config.Impersonate.UserName = approver
	u.approver = clientset.NewForConfigOrDie(config)
}

func (u *user) newGate(phase core.HookPhase, name string) *hookPlan {
	hook := u.newHook(phase, name, gateWeight, true)
	hook.gate = true
	return hook
}

// newApproval returns an approval that follows a gate. The gate's workload shows the checker which render the sync has.
func newApproval(name string) *hookPlan {
	return &hookPlan{HookReference: core.HookReference{Phase: core.PhasePreSync, Name: name}, kind: core.HookApproval, weight: gateWeight + 1, gate: true}
}

// changePolicies creates, edits or deletes each policy whose time has come.
func (u *user) changePolicies() {
	for _, slot := range u.policySlots {
		switch {
		case time.Now().Before(slot.changeAt):
			continue
		case slot.current == nil:
			slot.current = u.createPolicy(slot.namespace)
		case u.rng.IntN(2) == 0:
			u.editPolicy(slot.current)
		default:
			u.deletePolicy(slot.current)
			slot.current = nil
		}
		slot.changeAt = time.Now().Add(randomDuration(u.rng, maxPolicyInterval))
	}
}

func (p *policyPlan) stub() *extensions.ReleasePolicy {
	return &extensions.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Name: p.name}}
}

// createPolicy gives runAs to every second policy, and an approval to every third.
func (u *user) createPolicy(namespace string) *policyPlan {
	u.counts["policies created"]++
	number := len(u.requested.policies)
	plan := &policyPlan{name: fmt.Sprint("p", number), namespace: namespace}
	prefix := "policy/" + plan.name + "/"
	plan.hooks = []*hookPlan{
		u.newGate(core.PhasePreSync, prefix+"scan"), u.newHook(core.PhasePostSync, prefix+"report", 0, false), u.newGate(core.PhasePreDelete, prefix+"archive"),
	}
	if number%2 == 0 {
		plan.runAs = u.runAs
	}
	if number%3 == 0 {
		plan.hooks = append(plan.hooks, newApproval(prefix+"sign-off"))
	}
	for _, hook := range plan.hooks {
		hook.policy = plan
	}
	u.requested.policies = append(u.requested.policies, plan)

	policy := plan.stub()
	policy.Spec = extensions.ReleasePolicySpec{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
		Lifecycle:         lifecycleOf(plan.hooks), RunAs: plan.runAs,
	}
	if _, err := u.retryUntilAnswered(func(ctx context.Context) error { return sandbox.Client.Create(ctx, policy.DeepCopy()) }); !apierrors.IsAlreadyExists(err) {
		require.NoError(u.t, err)
	}
	return plan
}

// editPolicy edits the template of each hook of a policy.
func (u *user) editPolicy(plan *policyPlan) {
	if plan.deleted {
		return
	}
	u.counts["policies edited"]++
	for _, hook := range plan.hooks {
		hook.templateEdits++
	}
	lifecycle, err := json.Marshal(lifecycleOf(plan.hooks))
	require.NoError(u.t, err)
	u.patch(plan.stub(), fmt.Sprintf(`{"spec": {"lifecycle": %s}}`, lifecycle))
}

func (u *user) deletePolicy(plan *policyPlan) {
	u.counts["policies deleted"]++
	plan.deleted, plan.deletedAfter = true, u.cluster.now()
	if _, err := u.retryUntilAnswered(func(ctx context.Context) error { return sandbox.Client.Delete(ctx, plan.stub()) }); !isObjectNotFound(err) {
		require.NoError(u.t, err)
	}
}

// review responds to an open approval. Some decisions are meant for another sync or render, and some are overtaken by a new one.
func (u *user) review(s *releaseSlot, run entry) {
	switch roll := u.rng.IntN(12); {
	case roll == 0:
		u.decide(s, core.ActionReject, run)
	case roll == 1 && run.Sync > 1:
		u.counts["approvals for an earlier sync"]++
		run.Sync--
		u.decide(s, core.ActionApprove, run)
	case roll == 2:
		u.counts["approvals for another render"]++
		run.RenderRef = fmt.Sprintf("sha256:%064d", 0)
		u.decide(s, core.ActionApprove, run)
	case roll == 3 && !s.deletionRequested:
		u.counts["new renders during an approval"]++
		u.renderNext(s)
		u.decide(s, core.ActionApprove, run)
	case roll == 4 && !s.deletionRequested:
		u.decide(s, core.ActionApprove, run)
		u.requestSync(s)
	default:
		u.decide(s, core.ActionApprove, run)
	}
}

func (u *user) decide(s *releaseSlot, action core.Action, run entry) {
	sent := decision{subject: subject{syncID{s.uid, run.Sync}, run.hook(), run.RenderRef}, action: action, at: u.cluster.now()}
	body := &core.ApprovalRequest{
		ObjectMeta: metav1.ObjectMeta{UID: s.uid},
		Spec:       core.ApprovalRequestSpec{Action: action, Run: run.id(s.uid).RunReference, RenderRef: run.RenderRef, Reason: sent.String()},
	}
	tries, err := u.retryUntilAnswered(func(ctx context.Context) error {
		_, err := u.approver.CoreV1alpha1().Releases(s.Namespace).RequestApproval(ctx, s.Name, body, metav1.CreateOptions{})
		return err
	})
	if err == nil || tries > 1 {
		u.requested.decisions = append(u.requested.decisions, sent)
	}
}

// isDependencyDeleted reports whether a direct or indirect dependency has been deleted, and has not been created again.
func (s *releaseSlot) isDependencyDeleted() bool {
	return s.dependency != nil && (s.dependency.deletionRequested || s.dependency.isDependencyDeleted())
}

// followDeletion deletes a Release if the deletion of its dependency is waiting for that, and reports whether it did.
func (u *user) followDeletion(s *releaseSlot) bool {
	if s.dependency == nil || !s.dependency.deletionRequested || s.deletionRequested {
		return false
	}
	u.delete(s)
	return true
}

// recordCommit calls makeCommit, and records the commit that it returns with the version of each Release of the repository.
func (u *user) recordCommit(app *harness.App, makeCommit func() string) string {
	made := commit{at: u.cluster.now(), versions: map[string]string{}}
	for _, s := range u.slots {
		if s.Namespace == app.Namespace {
			made.versions[s.Name] = versionName(s.version)
		}
	}
	made.hash = makeCommit()
	u.requested.commits = append(u.requested.commits, made)
	return made.hash
}
