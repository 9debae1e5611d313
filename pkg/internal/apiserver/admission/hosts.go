package admission

import (
	"cmp"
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

// Validate checks a URL only if it is new or has changed. A source that was created before its host was disallowed must stay
// writable, so that the controller can report the problem in the source's status.
func (s sourceHosts) Validate(_ context.Context, attrs admission.Attributes, _ admission.ObjectInterfaces) error {
	access, _ := identity.AccessOf(attrs.GetObject())
	old, _ := identity.AccessOf(attrs.GetOldObject())
	if err := cmp.Or(s.check(access.URL, old.URL), s.check(identity.GitHubAPI(access.Auth), identity.GitHubAPI(old.Auth))); err != nil {
		return admission.NewForbidden(attrs, err)
	}
	return nil
}

func (s sourceHosts) check(url, oldURL string) error {
	if url == "" || url == oldURL {
		return nil
	}
	parsed, err := address.Parse(url)
	if err != nil {
		return err
	}
	return s.hosts.Check(parsed)
}
