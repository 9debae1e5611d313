// Package admission holds the admission plugins that keep a write to one resource from using rights on another.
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

// Register adds convoy's plugins to the standard chain. deployer is read when the chain is built, after the flags.
func Register(chain *options.AdmissionOptions, deployer *types.NamespacedName) {
	chain.Plugins.Register("LifecycleAuthorization", func(io.Reader) (admission.Interface, error) {
		return &lifecycleAuthorization{newRights()}, nil
	})
	chain.Plugins.Register("ReferenceAuthorization", func(io.Reader) (admission.Interface, error) {
		return &referenceAuthorization{newRights(), *deployer}, nil
	})
	chain.Plugins.Register("SyncAuthorization", func(io.Reader) (admission.Interface, error) {
		return &syncAuthorization{newRights()}, nil
	})
	chain.RecommendedPluginOrder = append(chain.RecommendedPluginOrder, "LifecycleAuthorization", "ReferenceAuthorization", "SyncAuthorization")
	chain.Decorators = append(chain.Decorators, admission.DecoratorFunc(func(plugin admission.Interface, name string) admission.Interface {
		if name == lifecycle.PluginName {
			return exceptRequests{plugin.(admission.MutationInterface)}
		}
		return plugin
	}))
}

// exceptRequests lets a post to a Release's subresource into a terminating namespace. It creates nothing,
// and skipping a hook may be the only way for that namespace to go.
type exceptRequests struct {
	admission.MutationInterface
}

func (e exceptRequests) Admit(ctx context.Context, write admission.Attributes, objects admission.ObjectInterfaces) error {
	if slices.Contains([]string{"sync", "hookaction"}, write.GetSubresource()) {
		return nil
	}
	return e.MutationInterface.Admit(ctx, write, objects)
}

// rights asks the host what the writer may do.
type rights struct {
	*admission.Handler
	authorizer authorizer.UnconditionalAuthorizer
}

var _ initializer.WantsUnconditionalAuthorizer = &rights{}

func newRights() *rights {
	return &rights{Handler: admission.NewHandler(admission.Create, admission.Update)}
}

func (r *rights) SetUnconditionalAuthorizer(host authorizer.UnconditionalAuthorizer) {
	r.authorizer = host
}

func (r *rights) ValidateInitialization() error {
	if r.authorizer == nil {
		return errors.New("no authorizer")
	}
	return nil
}

// require refuses the write, with the reason given, unless its user may use one of the verbs on the resource.
func (r *rights) require(ctx context.Context, write admission.Attributes, resource authorizer.AttributesRecord, reason string, verbs ...string) error {
	resource.User, resource.ResourceRequest = write.GetUserInfo(), true
	for _, resource.Verb = range verbs {
		decision, _, err := r.authorizer.Authorize(ctx, resource)
		if decision == authorizer.DecisionAllow {
			return nil
		}
		if err != nil {
			return fmt.Errorf("checking the rights of user %q: %w", resource.User.GetName(), err)
		}
	}
	return admission.NewForbidden(write, fmt.Errorf("%s, which user %q lacks", reason, resource.User.GetName()))
}
