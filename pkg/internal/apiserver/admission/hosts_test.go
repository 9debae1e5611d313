package admission

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/server/options"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

func TestAllowedSourceHosts(t *testing.T) {
	git := func(url string) *source.GitRepository {
		return &source.GitRepository{Spec: source.GitRepositorySpec{URL: url}}
	}
	allowed, other := git("https://git.example/app"), git("https://other.example/app")
	for name, c := range map[string]struct {
		hosts         string
		request       request
		wantForbidden bool
	}{
		"every host is allowed by default":      {"", create(other), false},
		"a listed host is allowed":              {"git.example", create(allowed), false},
		"another host is forbidden":             {"git.example", create(other), true},
		"another host is forbidden for SSH":     {"git.example", create(git("git@other.example:app")), true},
		"another host is forbidden for Helm":    {"git.example", create(&source.HelmRegistry{Spec: source.HelmRegistrySpec{URL: other.Spec.URL}}), true},
		"another host is forbidden for OCI":     {"git.example", create(&source.OCIRegistry{Spec: source.OCIRegistrySpec{URL: "oci://other.example"}}), true},
		"moving to another host is forbidden":   {"git.example", request{obj: other, old: allowed}, true},
		"an existing source may keep its URL":   {"git.example", update(other).to("status"), false},
		"a new path on such a host is checked":  {"git.example", request{obj: git("https://other.example/new"), old: other}, true},
		"an object that is not a source passes": {"git.example", create(newRelease()), false},
	} {
		t.Run(name, func(t *testing.T) {
			var hosts address.Hosts
			require.NoError(t, hosts.Set(c.hosts))
			registered := &options.AdmissionOptions{Plugins: admission.NewPlugins()}
			RegisterSourceHosts(registered, &hosts)

			err := admit(t, registered, &fakeAuthorizer{}, c.request)

			if c.wantForbidden {
				assert.True(t, apierrors.IsForbidden(err), "%v", err)
			} else {
				assert.NoError(t, err)
			}
		})
	}
}
