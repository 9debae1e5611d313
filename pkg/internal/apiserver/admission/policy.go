package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/kubernetes"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/window"
)

// PolicyStore reads the ReleasePolicies from the API server's own storage, without a cache.
type PolicyStore struct {
	// Lister is set once the storage exists, which is after the admission chain has been built.
	rest.Lister
}

// policyAuthorization keeps the users of a Release from getting past the ReleasePolicies that select it.
type policyAuthorization struct {
	*permissionChecker
	store *PolicyStore
	host  kubernetes.Interface
}

var (
	_ admission.ValidationInterface          = &policyAuthorization{}
	_ initializer.WantsExternalKubeClientSet = &policyAuthorization{}
)

func (p *policyAuthorization) SetExternalKubeClientSet(host kubernetes.Interface) {
	p.host = host
}

func (p *policyAuthorization) Validate(ctx context.Context, attrs admission.Attributes, _ admission.ObjectInterfaces) error {
	switch obj := attrs.GetObject().(type) {
	case *core.HookAction:
		return p.checkSkip(ctx, attrs, obj.Spec)
	case *core.SyncRequest:
		return p.authorizeWindowOverride(ctx, attrs, obj.Spec.OverrideWindow)
	case *core.Release:
		if old, isUpdate := attrs.GetOldObject().(*core.Release); isUpdate {
			return cmp.Or(p.checkFinalizer(ctx, attrs, obj, old), p.checkSnapshots(ctx, obj, old))
		}
	}
	return nil
}

// selected returns the policies that select a Release now.
func (p *policyAuthorization) selected(ctx context.Context, release *core.Release) ([]extensions.ReleasePolicy, error) {
	list, err := p.store.List(genericrequest.WithNamespace(ctx, metav1.NamespaceNone), &metainternalversion.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the ReleasePolicies: %w", err)
	}
	all := list.(*extensions.ReleasePolicyList).Items
	if len(all) == 0 {
		return nil, nil
	}
	namespace, err := p.host.CoreV1().Namespaces().Get(ctx, release.Namespace, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return policy.Select(all, release, nil), nil
	case err != nil:
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("cannot read namespace %q to select its ReleasePolicies: %v", release.Namespace, err))
	}
	return policy.Select(all, release, namespace.Labels), nil
}

func (p *policyAuthorization) requireOverride(ctx context.Context, attrs admission.Attributes, name, action string) error {
	resource := authorizer.AttributesRecord{APIGroup: extensions.GroupName, APIVersion: extensions.SchemeGroupVersion.Version, Resource: "releasepolicies", Name: name}
	return p.require(ctx, attrs, resource, fmt.Sprintf("%s requires the verb %s on ReleasePolicy %q", action, extensions.VerbOverride, name), extensions.VerbOverride)
}

// checkSkip decides by the name of the hook alone, so that it does not matter which policies the Release has by the time that
// the request is handled.
func (p *policyAuthorization) checkSkip(ctx context.Context, attrs admission.Attributes, action core.HookActionSpec) error {
	name, isOfPolicy := protocol.PolicyOf(action.Run.Name)
	if !isOfPolicy || action.Action != core.ActionSkip {
		return nil
	}
	if err := p.requireOverride(ctx, attrs, name, "skipping a hook of a policy"); err != nil {
		return err
	}
	if strings.TrimSpace(action.Reason) == "" {
		return apierrors.NewInvalid(attrs.GetKind().GroupKind(), attrs.GetName(),
			field.ErrorList{field.Required(field.NewPath("spec", "reason"), "must be given to skip a hook of a ReleasePolicy")})
	}
	return nil
}

// authorizeWindowOverride fills in which windows the user may override. Those that the user may not override still apply to the
// sync, and the request is rejected if they are closed now.
func (p *policyAuthorization) authorizeWindowOverride(ctx context.Context, attrs admission.Attributes, override *core.WindowOverride) error {
	if override == nil {
		return nil
	}
	release := releaseFrom(ctx)
	policies, err := p.selected(ctx, release)
	if err != nil {
		return err
	}
	*override = core.WindowOverride{Reason: override.Reason}
	for _, list := range policy.Windows(release, policies, nil) {
		if list.Policy == "" {
			err = p.require(ctx, attrs, subresourceAttributes(attrs, ""), "overriding spec.syncPolicy.windows requires permission to update the Release", "update", "patch")
			override.Own = err == nil
		} else if err = p.requireOverride(ctx, attrs, list.Policy, "overriding the windows of a policy"); err == nil {
			override.Policies = append(override.Policies, list.Policy)
		}
		if err != nil && (!apierrors.IsForbidden(err) || window.Check([]window.List{list}, time.Now()) != nil) {
			return err
		}
	}
	return nil
}

// checkFinalizer checks who may end a deletion early. Before a deletion, the registry adds a removed finalizer again.
func (p *policyAuthorization) checkFinalizer(ctx context.Context, attrs admission.Attributes, release, old *core.Release) error {
	if !slices.Contains(old.Finalizers, core.Finalizer) || slices.Contains(release.Finalizers, core.Finalizer) {
		return nil
	}
	snapshots := old.Status.PolicySnapshots
	if old.Status.Deletion == nil {
		policies, err := p.selected(ctx, old)
		if err != nil {
			return err
		}
		snapshots = policy.Snapshots(policies)
	}
	for _, snapshot := range snapshots {
		if len(snapshot.Lifecycle.PreDelete)+len(snapshot.Lifecycle.PostDelete) == 0 {
			continue
		}
		if err := p.requireOverride(ctx, attrs, snapshot.Name, "removing "+core.Finalizer+" from a Release for which a policy has delete hooks"); err != nil {
			return err
		}
	}
	return nil
}

// checkSnapshots lets a sync or a deletion begin only with the policies that are stored now. The syncer's cache may not show a
// policy that was created a moment ago, and an older syncer does not know policies at all.
func (p *policyAuthorization) checkSnapshots(ctx context.Context, release, old *core.Release) error {
	beginsDeletion := release.Status.Deletion != nil && old.Status.Deletion == nil
	if !beginsDeletion && protocol.CurrentSync(release).Number == protocol.CurrentSync(old).Number {
		return nil
	}
	policies, err := p.selected(ctx, release)
	if err == nil && !slices.EqualFunc(release.Status.PolicySnapshots, policies, policy.IsSnapshotOf) {
		return apierrors.NewConflict(core.Resource("releases"), release.Name, errors.New("the ReleasePolicies that select the Release have changed"))
	}
	return err
}
