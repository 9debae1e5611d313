// Package admission contains convoy's admission plugins. Most of them prevent privilege escalation: permission to write one
// resource must not let a user act through convoy on another resource, such as a Secret or a ServiceAccount.
package admission

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/server/options"
)

// Register adds convoy's authorization plugins to the standard admission chain. deployer is the default ServiceAccount that
// convoy impersonates. It is a pointer because it is read later, when the flags have been parsed and the chain is built.
func Register(chain *options.AdmissionOptions, deployer *types.NamespacedName, policies *PolicyStore) {
	chain.Plugins.Register("LifecycleAuthorization", func(io.Reader) (admission.Interface, error) {
		return &lifecycleAuthorization{newPermissionChecker()}, nil
	})
	chain.Plugins.Register("ReferenceAuthorization", func(io.Reader) (admission.Interface, error) {
		return &referenceAuthorization{newPermissionChecker(), *deployer}, nil
	})
	chain.Plugins.Register("SyncAuthorization", func(io.Reader) (admission.Interface, error) {
		return &syncAuthorization{newPermissionChecker()}, nil
	})
	chain.Plugins.Register("PolicyAuthorization", func(io.Reader) (admission.Interface, error) {
		return &policyAuthorization{permissionChecker: newPermissionChecker(), store: policies}, nil
	})
	chain.Plugins.Register("FleetAuthorization", func(io.Reader) (admission.Interface, error) { return newFleetAuthorization(), nil })
	chain.RecommendedPluginOrder = append(chain.RecommendedPluginOrder,
		"LifecycleAuthorization", "ReferenceAuthorization", "SyncAuthorization", "PolicyAuthorization", "FleetAuthorization")
	chain.Decorators = append(chain.Decorators, admission.DecoratorFunc(func(plugin admission.Interface, name string) admission.Interface {
		if name == lifecycle.PluginName {
			return skipForReleaseRequests{plugin.(admission.MutationInterface)}
		}
		return plugin
	}))
}

// skipForReleaseRequests wraps the NamespaceLifecycle plugin, so that a POST to releases/sync, releases/hookaction or
// releases/approval is allowed in a terminating namespace. Such a POST creates no object, and skipping or approving a hook may be
// the only way to let the namespace finish terminating.
type skipForReleaseRequests struct {
	admission.MutationInterface
}

func (s skipForReleaseRequests) Admit(ctx context.Context, attrs admission.Attributes, objects admission.ObjectInterfaces) error {
	if slices.Contains([]string{"sync", "hookaction", "approval"}, attrs.GetSubresource()) {
		return nil
	}
	return s.MutationInterface.Admit(ctx, attrs, objects)
}

// permissionChecker asks the host cluster whether the user who sent a request has a permission. The authorization plugins embed
// it.
type permissionChecker struct {
	*admission.Handler
	authorizer authorizer.UnconditionalAuthorizer
}

var _ initializer.WantsUnconditionalAuthorizer = &permissionChecker{}

func newPermissionChecker() *permissionChecker {
	return &permissionChecker{Handler: admission.NewHandler(admission.Create, admission.Update)}
}

func (p *permissionChecker) SetUnconditionalAuthorizer(host authorizer.UnconditionalAuthorizer) {
	p.authorizer = host
}

func (p *permissionChecker) ValidateInitialization() error {
	if p.authorizer == nil {
		return errors.New("the admission plugin has no authorizer")
	}
	return nil
}

// require returns a Forbidden error unless the user who sent the request may use at least one of the verbs on the resource.
// reason is the beginning of the error message, and must end with the permission that is required.
func (p *permissionChecker) require(ctx context.Context, attrs admission.Attributes, resource authorizer.AttributesRecord, reason string, verbs ...string) error {
	resource.User, resource.ResourceRequest = attrs.GetUserInfo(), true
	for _, resource.Verb = range verbs {
		decision, _, err := p.authorizer.Authorize(ctx, resource)
		if decision == authorizer.DecisionAllow {
			return nil
		}
		if err != nil {
			return fmt.Errorf("checking the permissions of user %q: %w", resource.User.GetName(), err)
		}
	}
	return admission.NewForbidden(attrs,
		fmt.Errorf("%s, which user %q does not have; ask an administrator to grant it", reason, resource.User.GetName()))
}
