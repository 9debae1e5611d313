package target

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// CredentialsError means that a Cluster's credentials or CA certificate are missing or invalid. It never quotes them.
type CredentialsError string

func (e CredentialsError) Error() string { return string(e) }

// settings contains everything that is needed to create the clients of an agentless Cluster.
type settings struct {
	server      string
	proxy       *url.URL
	tls         rest.TLSClientConfig
	token       string
	impersonate rest.ImpersonationConfig

	qps, burst int
	timeout    time.Duration

	// issued is the short-lived credential that token and tls contain, and issuedFor is what it was requested with. Both are empty
	// if the credentials are in a Secret.
	issued    credential.Cluster
	issuedFor core.ClusterAuth
}

// canShareSession reports whether the settings are equal, except for a renewed token. A new session would restart every watch and
// reconcile every Release of the Cluster, every few minutes.
func (s *settings) canShareSession(other *settings) bool {
	a, b := *s, *other
	if a.issued.Token != "" && b.issued.Token != "" {
		b.token, b.issued.Token = a.token, a.issued.Token
	}
	return reflect.DeepEqual(a, b)
}

// readSettings reads a Cluster's CA and credentials. issuer is nil if the credentials are in a Secret.
func readSettings(ctx context.Context, reader client.Reader, cluster *core.Cluster, issuer *issuer) (*settings, error) {
	var secrets [][]byte
	for _, ref := range identity.ClusterSecrets(cluster) {
		secret := &corev1.Secret{}
		value, err := readKey(ctx, reader, cluster.Namespace, ref, "Secret", secret, func() []byte { return secret.Data[ref.Key] })
		if err != nil {
			return nil, err
		}
		secrets = append(secrets, value)
	}
	var ca []byte
	if ref := cluster.Spec.Agentless.CAPublicCertRef; ref != nil {
		configMap := &corev1.ConfigMap{}
		var err error
		if ca, err = readKey(ctx, reader, cluster.Namespace, *ref, "ConfigMap", configMap, func() []byte { return []byte(configMap.Data[ref.Key]) }); err != nil {
			return nil, err
		}
	}
	if issuer == nil {
		return newSettings(cluster.Spec.Agentless, secrets, ca)
	}
	issued, err := issuer.credential(ctx, ca)
	if err != nil {
		return nil, err
	}
	return issuedSettings(cluster.Spec.Agentless, issued, ca)
}

// readKey reads one key of a Secret or a ConfigMap. It removes the byte-order mark and the trailing whitespace that
// an editor may have added.
func readKey(ctx context.Context, reader client.Reader, namespace string, ref core.KeyReference, kind string, into client.Object, value func() []byte) ([]byte, error) {
	err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, into)
	if apierrors.IsNotFound(err) {
		return nil, CredentialsError(fmt.Sprintf("there is no %s %q", kind, ref.Name))
	} else if err != nil {
		return nil, fmt.Errorf("reading %s %q: %w", kind, ref.Name, err)
	}
	found := bytes.TrimRight(text.WithoutBOM(value()), " \t\r\n")
	if len(found) == 0 {
		return nil, CredentialsError(fmt.Sprintf("the key %q of %s %q is missing or empty", ref.Key, kind, ref.Name))
	}
	return found, nil
}

// newSettings builds and validates the settings. secrets contains the values of the keys that
// identity.ClusterSecrets returns, in the same order.
func newSettings(spec *core.AgentlessConnection, secrets [][]byte, ca []byte) (*settings, error) {
	s := &settings{}
	switch spec.Auth.Type {
	case core.ClusterAuthToken:
		s.token = string(secrets[0])
	case core.ClusterAuthClientCert:
		s.tls.CertData, s.tls.KeyData = secrets[0], secrets[1]
	default:
		if err := s.loadKubeconfig(secrets[0]); err != nil {
			return nil, err
		}
	}
	return s, s.complete(spec, ca)
}

// issuedSettings builds and validates the settings for a short-lived credential.
func issuedSettings(spec *core.AgentlessConnection, issued credential.Cluster, ca []byte) (*settings, error) {
	s := &settings{token: issued.Token, issued: issued, issuedFor: spec.Auth}
	s.tls.CertData, s.tls.KeyData = []byte(issued.Certificate), []byte(issued.Key)
	return s, s.complete(spec, ca)
}

// complete adds everything except the credentials, and validates the result.
func (s *settings) complete(spec *core.AgentlessConnection, ca []byte) error {
	parameters := spec.ConnectionParameters
	s.qps, s.timeout = int(ptr.Deref(parameters.QPS, 0)), requestTimeout
	s.burst = cmp.Or(int(ptr.Deref(parameters.Burst, 0)), 2*s.qps)
	if parameters.Timeout != nil {
		s.timeout = parameters.Timeout.Duration
	}
	s.server, s.token = strings.TrimRight(cmp.Or(spec.Server, s.server), "/"), strings.TrimSpace(s.token)
	if ca != nil {
		s.tls.CAData, s.tls.Insecure = ca, false
	}
	return s.validate()
}

func (s *settings) validate() error {
	if err := identity.CheckServer(s.server); err != nil {
		return CredentialsError("the server " + err.Error())
	}
	_, pairErr := tls.X509KeyPair(s.tls.CertData, s.tls.KeyData)
	switch hasPair := len(s.tls.CertData)+len(s.tls.KeyData) > 0; {
	case len(s.tls.CAData) > 0 && !x509.NewCertPool().AppendCertsFromPEM(s.tls.CAData):
		return CredentialsError("the CA bundle contains no PEM-encoded certificate")
	case hasPair && pairErr != nil:
		return CredentialsError("the client certificate and key are not PEM-encoded, or do not match")
	case !hasPair && s.token == "":
		return CredentialsError("the kubeconfig's user has neither a token nor a client certificate")
	case strings.ContainsFunc(s.token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return CredentialsError("the token contains a space, a line break or a character that is not ASCII")
	default:
		return nil
	}
}

// loadKubeconfig copies only the kubeconfig fields that are known to be safe. client-go's own loader would run commands, read the
// controller's files, and fall back to the controller's identity.
func (s *settings) loadKubeconfig(data []byte) error {
	config, err := clientcmd.Load(data)
	if err != nil {
		return CredentialsError("the kubeconfig cannot be parsed")
	}
	if external := externalReference(config); external != "" {
		return CredentialsError("the kubeconfig is not allowed because it names " + external)
	}
	current := config.Contexts[config.CurrentContext]
	if config.CurrentContext == "" && len(config.Contexts) == 1 {
		for _, only := range config.Contexts {
			current = only
		}
	}
	if current == nil || config.Clusters[current.Cluster] == nil || config.AuthInfos[current.AuthInfo] == nil {
		return CredentialsError("the kubeconfig has no current-context with a cluster and a user")
	}
	cluster, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	s.server, s.token = cluster.Server, user.Token
	s.tls = rest.TLSClientConfig{
		CAData: cluster.CertificateAuthorityData, ServerName: cluster.TLSServerName, Insecure: cluster.InsecureSkipTLSVerify,
		CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
	}
	s.impersonate = rest.ImpersonationConfig{UserName: user.Impersonate, UID: user.ImpersonateUID, Groups: user.ImpersonateGroups, Extra: user.ImpersonateUserExtra}
	if cluster.ProxyURL != "" {
		if s.proxy, err = url.Parse(cluster.ProxyURL); err != nil || !slices.Contains([]string{"http", "https", "socks5"}, s.proxy.Scheme) {
			return CredentialsError("the kubeconfig's proxy-url must be an http, https or socks5 URL")
		}
	}
	return nil
}

// externalReference describes a file, command or auth provider that the kubeconfig refers to, and what to use instead. It returns
// an empty string if the kubeconfig is self-contained.
func externalReference(config *clientcmdapi.Config) string {
	const file = "a file; embed its certificates with: kubectl config view --minify --flatten"
	var found []string
	for _, cluster := range config.Clusters {
		if cluster.CertificateAuthority != "" {
			found = append(found, file)
		}
	}
	for _, user := range config.AuthInfos {
		switch {
		case user.Exec != nil:
			found = append(found, "a command; use a token, a client certificate or the auth type plugin")
		case user.AuthProvider != nil:
			found = append(found, "an auth provider; use a token or a client certificate")
		case cmp.Or(user.ClientCertificate, user.ClientKey, user.TokenFile) != "":
			found = append(found, file)
		}
	}
	// Sort, so that the same kubeconfig always produces the same message.
	slices.Sort(found)
	return cmp.Or(found...)
}
