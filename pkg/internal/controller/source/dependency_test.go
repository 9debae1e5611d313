package source

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

func TestADependencyUsesOnlyTheSourceThatMatchesItsRepository(t *testing.T) {
	oci := func(name, url string) sourceInfo {
		return infoOf(&source.OCIRegistry{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: source.OCIRegistrySpec{URL: url}})
	}
	registries := []sourceInfo{
		infoOf(&source.HelmRegistry{ObjectMeta: metav1.ObjectMeta{Name: "charts"}, Spec: source.HelmRegistrySpec{URL: "https://ann:p@example.com/charts/"}}),
		oci("host", "oci://example.com"), oci("team", "oci://example.com/team"),
	}
	for name, test := range map[string]struct{ repository, want, wantSubpath string }{
		"a URL may differ in its trailing slash":     {repository: "https://example.com/charts", want: "charts"},
		"an alias is a source's name":                {repository: "@team", want: "team"},
		"an alias can be written as alias:name":      {repository: "alias:charts", want: "charts"},
		"the longest matching OCI URL is used":       {repository: "oci://example.com/team/charts", want: "team", wantSubpath: "charts/"},
		"a prefix ends at a slash":                   {repository: "oci://example.com/teams", want: "host", wantSubpath: "teams/"},
		"a HelmRegistry matches only its exact URL":  {repository: "https://example.com/charts/old"},
		"another scheme does not match":              {repository: "http://example.com/charts"},
		"a host with the same prefix does not match": {repository: "oci://example.com.example.org"},
		"an invalid URL does not match":              {repository: "charts"},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			src, subpath, found := sourceFor(test.repository, registries)
			if found {
				got = src.object.GetName()
			}
			assert.Equal(t, []string{test.want, test.wantSubpath}, []string{got, subpath})
		})
	}
}
