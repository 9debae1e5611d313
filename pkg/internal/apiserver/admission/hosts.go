package admission

import (
	"context"
	"io"

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/server/options"

	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// RegisterSourceHosts adds the plugin that refuses a source on a host that is not allowed.
func RegisterSourceHosts(chain *options.AdmissionOptions, hosts *address.Hosts) {
	chain.Plugins.Register("SourceHosts", func(io.Reader) (admission.Interface, error) {
		return sourceHosts{admission.NewHandler(admission.Create, admission.Update), hosts}, nil
	})
	chain.RecommendedPluginOrder = append(chain.RecommendedPluginOrder, "SourceHosts")
}

// sourceHosts only tells the writer early. The controller manager, which makes the connections, enforces the list.
type sourceHosts struct {
	*admission.Handler
	hosts *address.Hosts
}

var _ admission.ValidationInterface = sourceHosts{}

// Validate lets a source that is older than the list keep its URL, so that its status can say what is wrong.
func (s sourceHosts) Validate(_ context.Context, write admission.Attributes, _ admission.ObjectInterfaces) error {
	access, _ := identity.AccessOf(write.GetObject())
	if old, _ := identity.AccessOf(write.GetOldObject()); access.URL == old.URL {
		return nil
	}
	parsed, err := address.Parse(access.URL)
	if err == nil {
		err = s.hosts.Check(parsed)
	}
	if err != nil {
		return admission.NewForbidden(write, err)
	}
	return nil
}
