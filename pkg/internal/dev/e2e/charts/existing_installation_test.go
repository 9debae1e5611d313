package charts

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// helmRecord returns the object in which Helm stores revision 1 of a release.
func helmRecord(kind, release, status string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata: {name: sh.helm.release.v1.%s.v1, labels: {owner: helm, name: %[2]s, status: %s, version: '1'} }\n",
		kind, release, status)
}

func TestAFirstSyncOverAHelmReleaseWithoutWorkloadsIsAnUpgrade(t *testing.T) {
	t.Parallel()
	const deployedByHelm = "meta.helm.sh/release-name: app"
	for name, test := range map[string]struct {
		existing string
		want     core.SyncKind
	}{
		"a record in a Secret":              {helmRecord("Secret", "app", "deployed"), core.SyncUpgrade},
		"a record in a ConfigMap":           {helmRecord("ConfigMap", "app", "deployed"), core.SyncUpgrade},
		"an object that Helm deployed":      {serviceAccount("db", deployedByHelm), core.SyncUpgrade},
		"no sign of an installation exists": {helmRecord("Secret", "app", "uninstalled") + helmRecord("Secret", "other", "deployed") + serviceAccount("db"), core.SyncInstall},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			password := func(value string) string {
				return object("v1", "Secret", "password", "stringData: {password: '"+value+"'}", helm("pre-install"))
			}
			output, err := a.KubectlWithInput(test.existing+password("original"), "create", "--filename=-")
			require.NoError(t, err, output)

			a.install(password("{{ randAlpha 16 }}"), serviceAccount("db"), version("upgrade {{ .Release.IsUpgrade }}"))
			assert.Equal(t, test.want, a.AwaitReady(1).Status.LastSuccessful.Kind)
			isUpgrade := test.want == core.SyncUpgrade
			assert.Equal(t, fmt.Sprint("upgrade ", isUpgrade), a.ConfigMapValue("version"))
			var secret corev1.Secret
			require.True(t, a.Exists("password", &secret))
			assert.Equal(t, isUpgrade, string(secret.Data["password"]) == "original", "whether the password was kept")
		})
	}
}
