package sources

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPasswordInAURLGetsAWarningThatDoesNotQuoteIt(t *testing.T) {
	a := newApp(t)
	const warning = "Warning: spec.url contains a password"
	repository := strings.TrimPrefix(a.GitURL, "http://") + "/" + a.Namespace
	for _, kind := range []string{"GitRepository", "HelmRegistry"} {
		apply := func(user string) string {
			output, err := a.KubectlWithInput("---\n"+sourceManifest(kind, "private", `url: "http://`+user+repository+`"`), "apply", "--server-side", "--filename=-")
			require.NoError(t, err, output)
			assert.NotContains(t, output, secretMarker)
			return output
		}
		assert.Contains(t, apply("ann:"+secretMarker+"@"), warning, "creating a "+kind)
		assert.NotContains(t, apply("ann@"), "Warning", kind)
		assert.Contains(t, apply(":"+secretMarker+"@"), warning, "updating a "+kind)
		assert.NotContains(t, apply(""), "Warning", kind)
	}
}
