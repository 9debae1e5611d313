package pki

import (
	"os"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ContextName is the name of the only context, cluster and user in a kubeconfig.
const ContextName = "convoy-sandbox"

// Cluster writes kubeconfigs for an API server. The Authority has signed the server's certificate, and the server trusts the
// client certificates that the Authority signs. The kubeconfigs refer to no other file, so they can be copied or stored in a
// Secret.
type Cluster struct {
	URL       string
	Authority *Authority
}

// WriteCertificateKubeconfig writes a kubeconfig with a new client certificate for a user.
func (c Cluster) WriteCertificateKubeconfig(path string, user Subject) error {
	pair, err := c.Authority.Issue(user)
	if err != nil {
		return err
	}
	return c.write(path, "", &clientcmdapi.AuthInfo{ClientCertificateData: pair.Cert, ClientKeyData: pair.Key})
}

// WriteTokenKubeconfig writes a kubeconfig with a ServiceAccount token and a default namespace.
func (c Cluster) WriteTokenKubeconfig(path, namespace, token string) error {
	return c.write(path, namespace, &clientcmdapi.AuthInfo{Token: token})
}

func (c Cluster) write(path, namespace string, user *clientcmdapi.AuthInfo) error {
	config := clientcmdapi.NewConfig()
	config.Clusters[ContextName] = &clientcmdapi.Cluster{Server: c.URL, CertificateAuthorityData: c.Authority.Cert}
	config.AuthInfos[ContextName] = user
	config.Contexts[ContextName] = &clientcmdapi.Context{Cluster: ContextName, AuthInfo: ContextName, Namespace: namespace}
	config.CurrentContext = ContextName
	content, err := clientcmd.Write(*config)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
