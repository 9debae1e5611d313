package source

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

func TestADependencyGetsTheCredentialsOfItsOwnSourceAlone(t *testing.T) {
	oci := func(name, url string) view {
		return viewOf(&source.OCIRegistry{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: source.OCIRegistrySpec{URL: url}})
	}
	registries := []view{
		viewOf(&source.HelmRegistry{ObjectMeta: metav1.ObjectMeta{Name: "charts"}, Spec: source.HelmRegistrySpec{URL: "https://ann:p@example.com/charts/"}}),
		oci("host", "oci://example.com"), oci("team", "oci://example.com/team"),
	}
	for name, test := range map[string]struct{ repository, want, wantBelow string }{
		"a URL may differ in its last slash":     {repository: "https://example.com/charts", want: "charts"},
		"an alias is a source's name":            {repository: "@team", want: "team"},
		"an alias has two spellings":             {repository: "alias:charts", want: "charts"},
		"the nearest registry serves":            {repository: "oci://example.com/team/charts", want: "team", wantBelow: "charts/"},
		"a prefix ends at a slash":               {repository: "oci://example.com/teams", want: "host", wantBelow: "teams/"},
		"a chart repository serves only its URL": {repository: "https://example.com/charts/old"},
		"another scheme is another source":       {repository: "http://example.com/charts"},
		"so is a host that begins alike":         {repository: "oci://example.com.example.org"},
		"so is a URL that cannot be read":        {repository: "charts"},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			src, below, found := sourceFor(test.repository, registries)
			if found {
				got = src.object.GetName()
			}
			assert.Equal(t, []string{test.want, test.wantBelow}, []string{got, below})
		})
	}
}
