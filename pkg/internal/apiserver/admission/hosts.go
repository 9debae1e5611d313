package admission

import (
	"context"
	"io"

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/server/options"

	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// RegisterSourceHosts adds the plugin that rejects a source whose host is not allowed by --allowed-source-hosts.
func RegisterSourceHosts(chain *options.AdmissionOptions, hosts *address.Hosts) {
	chain.Plugins.Register("SourceHosts", func(io.Reader) (admission.Interface, error) {
		return sourceHosts{admission.NewHandler(admission.Create, admission.Update), hosts}, nil
	})
	chain.RecommendedPluginOrder = append(chain.RecommendedPluginOrder, "SourceHosts")
}

// sourceHosts only gives the user an early error. The controller manager opens the connections, and it enforces the list of
// allowed hosts.
type sourceHosts struct {
	*admission.Handler
	hosts *address.Hosts
}

var _ admission.ValidationInterface = sourceHosts{}

// Validate checks the URL only if it is new or has changed. A source that was created before its host was disallowed must stay
// writable, so that the controller can report the problem in the source's status.
func (s sourceHosts) Validate(_ context.Context, attrs admission.Attributes, _ admission.ObjectInterfaces) error {
	access, _ := identity.AccessOf(attrs.GetObject())
	if old, _ := identity.AccessOf(attrs.GetOldObject()); access.URL == old.URL {
		return nil
	}
	parsed, err := address.Parse(access.URL)
	if err == nil {
		err = s.hosts.Check(parsed)
	}
	if err != nil {
		return admission.NewForbidden(attrs, err)
	}
	return nil
}
