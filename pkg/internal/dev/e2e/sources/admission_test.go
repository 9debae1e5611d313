package sources

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnInvalidSourceIsRejected(t *testing.T) {
	a := newApp(t)
	for _, test := range []struct{ kind, spec, want string }{
		{"GitRepository", `url: "https://ann:` + secretMarker + `@localhost/a"`, `host "localhost" is not allowed`},
		{"HelmRegistry", `url: "oci://127.0.0.1/charts"`, "for an oci URL, create an OCIRegistry instead"},
		{"OCIRegistry", `url: "oci://ann:` + secretMarker + `@127.0.0.1"`, "with no credentials"},
	} {
		output, _ := a.KubectlWithInput("---\n"+sourceManifest(test.kind, "bad", test.spec), "create", "--dry-run=server", "--validate=false", "--filename=-")
		assert.Contains(t, output, test.want)
		assert.NotContains(t, output, secretMarker)
	}
}
