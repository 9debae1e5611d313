package harness

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// InstallPreviews applies artifacts/examples/previews, adapted to the App's Git repository. In GitHub events, the name of that
// repository is example/NAMESPACE. InstallPreviews returns the commit that contains the chart.
func (a *App) InstallPreviews(secret string) string {
	a.T.Helper()
	example := Root("artifacts", "examples", "previews")
	require.NoError(a.T, os.CopyFS(filepath.Join(a.repository(), "chart"), os.DirFS(filepath.Join(example, "chart"))))
	commit := a.CommitWithoutPoll(nil)
	replacer := strings.NewReplacer("https://github.com/example/shop.git", a.GitURL+"/"+a.Namespace, "example/shop", "example/"+a.Namespace)
	a.MustKubectl("create", "secret", "generic", "shop-webhook", "--from-literal=secret="+secret)
	for _, name := range []string{"database.yaml", "template.yaml", "trigger.yaml"} {
		manifests, err := os.ReadFile(filepath.Join(example, name))
		require.NoError(a.T, err)
		output, err := a.KubectlWithInput(replacer.Replace(string(manifests)), "apply", "--filename=-")
		require.NoError(a.T, err, output)
	}
	return commit
}

// Sign returns the X-Hub-Signature-256 that GitHub would send with a body.
func Sign(body []byte, secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}
