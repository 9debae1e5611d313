package admission

import (
	"context"
	"io"

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/server/options"

	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
)

// RegisterCredentialPlugins adds the admission plugin that rejects a use of a credential plugin that the administrator has not
// allowed. file is the value of --credential-plugins. It is a pointer because it is read after the flags have been parsed.
func RegisterCredentialPlugins(chain *options.AdmissionOptions, file *string) {
	chain.Plugins.Register("CredentialPlugins", func(io.Reader) (admission.Interface, error) {
		plugins, err := credential.Load(*file)
		return credentialPlugins{admission.NewHandler(admission.Create, admission.Update), plugins}, err
	})
	chain.RecommendedPluginOrder = append(chain.RecommendedPluginOrder, "CredentialPlugins")
}

// credentialPlugins only gives the user an early error, and checks nothing if the API server knows of no plugins. The controllers
// run the commands, and they enforce the limits.
type credentialPlugins struct {
	*admission.Handler
	installed credential.Plugins
}

var _ admission.ValidationInterface = credentialPlugins{}

// Validate checks only a use that is new or has changed. An object must stay writable after its plugin has been removed, so that
// the controller can report the problem in the object's status.
func (c credentialPlugins) Validate(_ context.Context, attrs admission.Attributes, _ admission.ObjectInterfaces) error {
	use, usesPlugin := identity.PluginOf(attrs.GetObject(), attrs.GetNamespace())
	if old, _ := identity.PluginOf(attrs.GetOldObject(), attrs.GetNamespace()); !usesPlugin || use == old || len(c.installed) == 0 {
		return nil
	}
	if _, err := c.installed.Find(use); err != nil {
		return admission.NewForbidden(attrs, err)
	}
	return nil
}
