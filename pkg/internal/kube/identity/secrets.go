package identity

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

// Access contains the fields of a source that determine which credentials are sent, and to which server.
type Access struct {
	URL                        string
	TLS                        source.TLS
	Auth                       source.Auth
	PassCredentials, PlainHTTP bool
}

// AccessOf returns the Access of a source. It returns false if the object is not a source.
func AccessOf(obj runtime.Object) (Access, bool) {
	switch obj := obj.(type) {
	case *source.GitRepository:
		return Access{URL: obj.Spec.URL, TLS: obj.Spec.TLS, Auth: obj.Spec.Auth}, true
	case *source.HelmRegistry:
		return Access{URL: obj.Spec.URL, TLS: obj.Spec.TLS, Auth: obj.Spec.Auth, PassCredentials: obj.Spec.PassCredentials}, true
	case *source.OCIRegistry:
		return Access{URL: obj.Spec.URL, TLS: obj.Spec.TLS, Auth: obj.Spec.Auth, PlainHTTP: obj.Spec.PlainHTTP}, true
	default:
		return Access{}, false
	}
}

// Credential returns the Secret key that contains a source's credential, or nil if the source has none.
func Credential(auth source.Auth) *source.KeyReference {
	switch {
	case auth.Basic != nil:
		return &auth.Basic.PasswordRef
	case auth.Token != nil:
		return &auth.Token.TokenRef
	case auth.SSHKey != nil:
		return &auth.SSHKey.SSHKeyRef
	case auth.DockerConfig != nil:
		return &auth.DockerConfig.SecretRef
	case auth.GithubApp != nil:
		return cmp.Or(auth.GithubApp.PrivateKeyRef, auth.GithubApp.PrivateKey)
	default:
		return nil
	}
}

// SecretKey is a key of a Secret in a Release's namespace. An empty Key stands for the private keys that decrypt files.
type SecretKey struct {
	Name, Key string
}

// ValuesKey returns the ConfigMap or Secret key that an entry of helm.values reads.
func ValuesKey(values *core.ValuesKey) string {
	return cmp.Or(values.Key, "values.yaml")
}

// VariablesKey stands for all keys of an object that postBuild reads. It is not a valid key, so using one key of a Secret, or using
// the Secret for another purpose, does not allow a Release's editors to read the whole Secret as variables.
const VariablesKey = "(variables)"

// VariablesOf returns the ConfigMaps and Secrets from which a content reads variables.
func VariablesOf(content core.Content) []core.VariablesReference {
	if content.Kustomize == nil || content.Kustomize.PostBuild == nil {
		return nil
	}
	return content.Kustomize.PostBuild.SubstituteFrom
}

// SecretsOf returns the Secret keys that the contents read. A render can reveal their values, so the user who references a Secret
// must have permission to get it.
func SecretsOf(contents []core.SourceContent) []SecretKey {
	var keys []SecretKey
	for _, entry := range contents {
		for _, from := range VariablesOf(entry.Content) {
			if from.Kind == core.VariablesFromSecret {
				keys = append(keys, SecretKey{from.Name, VariablesKey})
			}
		}
		if entry.Content.Helm == nil {
			continue
		}
		for _, values := range entry.Content.Helm.Values {
			if values.Secret != nil {
				keys = append(keys, SecretKey{values.Secret.Name, ValuesKey(values.Secret)})
			}
		}
	}
	return keys
}

// SecretsOfRelease returns the Secret keys that a Release's contents, mutations and decryption read.
func SecretsOfRelease(release *core.Release) []SecretKey {
	keys := SecretsOf(append([]core.SourceContent{{Content: release.Spec.Content}}, release.Spec.Additional...))
	if decryption := release.Spec.Decryption; decryption != nil {
		keys = append(keys, SecretKey{Name: decryption.SecretRef.Name})
	}
	for _, mutation := range release.Mutations {
		if from := mutation.From; from != nil && from.Kind == core.MutationFromSecret {
			keys = append(keys, SecretKey{from.Name, from.Path})
		}
	}
	return keys
}
