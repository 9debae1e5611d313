package harness

import (
	"os"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// EncryptedPassword is the password in the files of SOPSFile.
const EncryptedPassword = "m4rker7Qzs3cret"

// SOPSFile returns a test key, or a file that the sops program has encrypted.
func (a *App) SOPSFile(name string) string {
	a.T.Helper()
	content, err := os.ReadFile(Root("pkg/internal/content/sops/testdata", name))
	require.NoError(a.T, err)
	return string(content)
}

// CreateKeys creates the Secret "keys" with the given test keys, and returns the spec.decryption that refers to it.
func (a *App) CreateKeys(names ...string) *core.Decryption {
	a.T.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "keys"}, StringData: map[string]string{}}
	for _, name := range names {
		secret.StringData[name] = a.SOPSFile(name)
	}
	a.Create(secret)
	return &core.Decryption{Provider: core.DecryptionSOPS, SecretRef: core.Reference{Name: secret.Name}}
}
