package identity

import (
	"errors"
	"net/url"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// ClusterSecrets returns the Secret keys that contain a Cluster's credentials.
func ClusterSecrets(cluster *core.Cluster) []core.KeyReference {
	if cluster.Spec.Agentless == nil {
		return nil
	}
	switch auth := cluster.Spec.Agentless.Auth; {
	case auth.Kubeconfig != nil:
		return []core.KeyReference{auth.Kubeconfig.SecretRef}
	case auth.Token != nil:
		return []core.KeyReference{auth.Token.TokenRef}
	case auth.ClientCert != nil:
		return []core.KeyReference{auth.ClientCert.CertRef, auth.ClientCert.KeyRef}
	default:
		return nil
	}
}

// CheckServer returns an error if it is not safe to send a cluster's credentials to the URL. The error does not quote the URL,
// which may contain a password.
func CheckServer(server string) error {
	parsed, err := url.Parse(server)
	switch {
	case err != nil || parsed.Scheme != "https" || parsed.Hostname() == "":
		return errors.New("must be a URL such as https://host:6443")
	case parsed.User != nil || strings.ContainsAny(server, "?#"):
		return errors.New("must have no user, password, query or fragment")
	default:
		return nil
	}
}
