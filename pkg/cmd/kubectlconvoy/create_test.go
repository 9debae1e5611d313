package kubectlconvoy

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCreateAndImportRejectFlagsThatWouldBeIgnored(t *testing.T) {
	t.Setenv("KUBECONFIG", os.DevNull)
	const create, importHelm = "release create a --repo=https://example.com --dry-run=client ", "import helm --repo=https://example.com "
	for line, want := range map[string]string{
		create + "--chart=a --wait":                  "--wait cannot be used with",
		create + "--chart=a --ref=main":              "--ref requires --path",
		create + "--chart=a --version=":              "--version must not be empty",
		create + "--chart=a --values=":               "--values must not be empty",
		create + "--path=a --version=1.0.0":          "[path version] were all set",
		importHelm:                                   "either the name of one Helm release or --all is required",
		importHelm + "a --all":                       "either the name of one Helm release or --all is required",
		importHelm + "a --accept-diff":               "--accept-diff requires --apply",
		importHelm + "a --repo=https://example.com/": "--repo must be one URL",
	} {
		cmd := NewCommand()
		cmd.SetArgs(strings.Fields(line))
		cmd.SetErr(io.Discard)
		require.ErrorContains(t, cmd.Execute(), want, line)
	}
}
