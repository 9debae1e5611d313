package admission

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
)

const overridePolicy = "override releasepolicies.extensions.convoy.kumodo.io /production"

// productionPolicy selects the namespace "shop".
func productionPolicy(changes ...func(*extensions.ReleasePolicy)) []extensions.ReleasePolicy {
	selecting := &extensions.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Name: "production", UID: "1", Generation: 1}}
	selecting.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"stage": "production"}}
	return []extensions.ReleasePolicy{*modified(selecting, changes...)}
}

func admitUnder(t *testing.T, stored storedPolicies, r request, denied ...string) error {
	shop := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"stage": "production"}}}
	plugin := &policyAuthorization{permissionChecker: newPermissionChecker(), store: &PolicyStore{stored}, host: fake.NewClientset(shop)}
	(&fakeAuthorizer{denied: denied}).Initialize(plugin)
	ctx := t.Context()
	if r.subresource == "sync" {
		ctx = WithRelease(ctx, r.old.(*core.Release))
	}
	return plugin.Validate(ctx, r.attributes(t), nil)
}

func TestWhatAPolicyAdmits(t *testing.T) {
	action := func(action core.Action, hook, reason string) request {
		spec := core.HookActionSpec{Action: action, Reason: reason}
		spec.Run.Name = hook
		return request{obj: &core.HookAction{Spec: spec}, subresource: "hookaction"}
	}
	guardsDeletion := productionPolicy(func(p *extensions.ReleasePolicy) { p.Spec.Lifecycle.PreDelete = hooks("backup") })
	elsewhere := productionPolicy(func(p *extensions.ReleasePolicy) {
		p.Spec.Lifecycle.PreDelete, p.Spec.NamespaceSelector.MatchLabels["stage"] = hooks("backup"), "staging"
	})
	edited := productionPolicy(func(p *extensions.ReleasePolicy) { p.Generation++ })
	removeFinalizer := func(r *core.Release) { r.Finalizers = nil }
	deleting := func(policies []extensions.ReleasePolicy) func(*core.Release) {
		return func(r *core.Release) {
			r.Status.Deletion, r.Status.PolicySnapshots = &core.DeletionStatus{}, policy.Snapshots(policies)
		}
	}
	syncing := func(policies []extensions.ReleasePolicy) func(*core.Release) {
		return func(r *core.Release) {
			r.Status.LastAttempted, r.Status.PolicySnapshots = &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 1}}, policy.Snapshots(policies)
		}
	}
	const admitted, forbidden, conflict = metav1.StatusReason("admitted"), metav1.StatusReasonForbidden, metav1.StatusReasonConflict
	for name, c := range map[string]struct {
		stored               []extensions.ReleasePolicy
		request              request
		tenant, withOverride metav1.StatusReason
	}{
		"skipping a policy's hook":              {nil, action(core.ActionSkip, "policy/production/backup", "outage"), forbidden, admitted},
		"skipping it without a reason":          {nil, action(core.ActionSkip, "policy/production/backup", " "), forbidden, metav1.StatusReasonInvalid},
		"retrying it":                           {nil, action(core.ActionRetry, "policy/production/backup", ""), admitted, admitted},
		"skipping the Release's own hook":       {nil, action(core.ActionSkip, "backup", ""), admitted, admitted},
		"removing the finalizer":                {guardsDeletion, update(newRelease(), removeFinalizer), forbidden, admitted},
		"removing it during the deletion":       {elsewhere, update(newRelease(deleting(guardsDeletion)), removeFinalizer), forbidden, admitted},
		"removing it without delete hooks":      {productionPolicy(), update(newRelease(), removeFinalizer), admitted, admitted},
		"removing it in another namespace":      {elsewhere, update(newRelease(), removeFinalizer), admitted, admitted},
		"a sync begins with the policy":         {productionPolicy(), update(newRelease(), syncing(productionPolicy())), admitted, admitted},
		"a sync begins without the policy":      {productionPolicy(), update(newRelease(), syncing(nil)), conflict, conflict},
		"a sync begins with an outdated policy": {edited, update(newRelease(), syncing(productionPolicy())), conflict, conflict},
		"a deletion begins without the policy":  {productionPolicy(), update(newRelease(), deleting(nil)), conflict, conflict},
		"a sync goes on after a new policy":     {productionPolicy(), update(newRelease(syncing(nil))), admitted, admitted},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := func(denied ...string) metav1.StatusReason {
				if err := admitUnder(t, storedPolicies{items: c.stored}, c.request, denied...); err != nil {
					return apierrors.ReasonForError(err)
				}
				return admitted
			}
			assert.Equal(t, c.tenant, outcome(overridePolicy))
			assert.Equal(t, c.withOverride, outcome())
		})
	}

	unreadable := storedPolicies{err: errors.New("etcd is down")}
	require.ErrorContains(t, admitUnder(t, unreadable, update(newRelease(), syncing(nil))), "etcd is down")
}

func TestTheServerDecidesWhichWindowsARequestOverrides(t *testing.T) {
	denyFrom := func(offset time.Duration) storedPolicies {
		return storedPolicies{items: productionPolicy(func(p *extensions.ReleasePolicy) {
			p.Spec.Windows = []core.SyncWindow{{Type: core.WindowDeny, From: &metav1.Time{Time: time.Now().Add(offset)}}}
		})}
	}
	overridden := func(stored storedPolicies, denied ...string) (*core.WindowOverride, error) {
		claimed := &core.WindowOverride{Reason: "hotfix", Policies: []string{"production", "other"}, Own: true}
		return claimed, admitUnder(t, stored, postSync(overriding(core.SyncOverrides{OverrideWindow: claimed})), denied...)
	}

	override, err := overridden(denyFrom(-time.Hour))
	require.NoError(t, err)
	assert.Equal(t, &core.WindowOverride{Reason: "hotfix", Policies: []string{"production"}}, override)

	_, err = overridden(denyFrom(-time.Hour), overridePolicy)
	assert.Equal(t, metav1.StatusReasonForbidden, apierrors.ReasonForError(err))

	override, err = overridden(denyFrom(time.Hour), overridePolicy)
	require.NoError(t, err)
	assert.Equal(t, &core.WindowOverride{Reason: "hotfix"}, override, "the window must still apply if it closes during the gates")
}
