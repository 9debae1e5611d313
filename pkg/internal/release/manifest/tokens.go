package manifest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The API server accepts a service-account token Secret whose ServiceAccount does not exist, but Kubernetes then deletes the Secret
// at once. This file makes sure that the ServiceAccount is created first.

// accountOfToken returns the ServiceAccount of a token Secret, or the zero ID for any other object.
func accountOfToken(obj *unstructured.Unstructured) ID {
	if !RefOf(obj).Is(Secret) || stringAt(obj, "type") != string(corev1.SecretTypeServiceAccountToken) {
		return ID{}
	}
	return idOf(ServiceAccount, obj.GetNamespace(), stringAt(obj, "metadata", "annotations", corev1.ServiceAccountNameKey))
}

// moveAccountsToWavesOfTokens moves each ServiceAccount to the wave of its first token Secret, if that wave is earlier.
// A ServiceAccount that sets the strategy of its wave stays there, because the wave would otherwise no longer wait.
func moveAccountsToWavesOfTokens(objects []Object) {
	for _, token := range objects {
		if token.Tier != tierToken {
			continue
		}
		for i := range objects {
			account := &objects[i]
			setsStrategy := account.Entry != "" && !account.fromArgo
			if account.Wave > token.Wave && !setsStrategy && account.Is(ServiceAccount) && slices.Contains(token.Uses, account.ID()) {
				account.Wave, account.Entry, account.Timeout, account.fromArgo = token.Wave, token.Entry, token.Timeout, token.fromArgo
			}
		}
	}
}

// moveAccountsBeforeTokens moves each hook that is a ServiceAccount in front of its token Secrets of the same weight. The hooks must
// be sorted. Helm's hooks are sorted by name, so the Secret may have come first.
func moveAccountsBeforeTokens(hooks []Hook) {
	for i := range hooks {
		if !hooks[i].Is(Secret) {
			continue
		}
		secret, err := hooks[i].Decode()
		if err != nil {
			continue
		}
		wanted, rest := accountOfToken(secret), hooks[i:]
		if at := slices.IndexFunc(rest, func(hook Hook) bool { return hook.ID() == wanted && hook.Weight == rest[0].Weight }); at > 0 {
			account := rest[at]
			copy(rest[1:], rest[:at])
			rest[0] = account
		}
	}
}
