package commands

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAPullRequestWithSOPSFilesIsCheckedWithoutKeys(t *testing.T) {
	const warning = "app/secret.yaml is encrypted with SOPS, and this render has no keys"
	a := newApp(t)
	allowDiffs(a, "ci")
	files := harness.Files{"app/secret.yaml": a.SOPSFile("secret.yaml"), "app/config.yaml": harness.ConfigMap("config", "one")}
	a.Commit(files)
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Decryption = a.CreateKeys("test.agekey")
	a.Create(release)
	a.AwaitReady(1)

	files["release.yaml"] = a.MustKubectl("get", "release", a.Name, "--output=yaml")
	files["app/secret.yaml"] = a.SOPSFile("pgp.yaml")
	dir := writeFiles(t, t.TempDir(), files)
	result := diffResult(a, 1, "--local="+dir, asCI)
	assert.Equal(t, []string{"Update db"}, changesOf(result))
	assert.Equal(t, 1, strings.Count(strings.Join(result.Warnings, "\n"), warning), result.Warnings)
	assert.NotContains(t, exits(a, 2, "diff", "--revision=absent", asCI), "keys")

	output, err := a.Kubectl("convoy", "render", "--filename="+filepath.Join(dir, "release.yaml"), "--source="+harness.RepositoryName+"="+dir)
	require.NoError(t, err, output)
	assert.Contains(t, output, warning)
	assert.NotContains(t, output, `Secret "keys"`)
}
