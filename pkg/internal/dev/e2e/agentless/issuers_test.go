package agentless

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	execv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
)

const (
	// remoteAudience is the audience that the second cluster expects in the host's tokens, and hostUserPrefix is what it puts
	// before the names of the host's users.
	remoteAudience = "second-cluster"
	hostUserPrefix = "host:"
	// pluginArgument makes the test program act as a credential plugin.
	pluginArgument = "credential-plugin"
	pluginLifetime = 6 * time.Second
)

var (
	// hostIssuer is the issuer of the host's tokens, and also the host's own audience.
	hostIssuer string
	// hostKeys is the host's JSON Web Key Set. A test sets it, because the second cluster starts before the host.
	hostKeys atomic.Pointer[[]byte]
)

const authenticationConfig = `
apiVersion: apiserver.config.k8s.io/v1
kind: AuthenticationConfiguration
jwt:
  - issuer: {url: %q, certificateAuthority: %q, audiences: [%q]}
    claimMappings:
      username: {claim: sub, prefix: %q}
`

const pluginConfig = `
- {name: cloud, protocol: execCredential, command: %[1]q, args: [%[2]q, %[3]q], namespaces: ["*"], hosts: [127.0.0.1]}
- {name: reserved, protocol: execCredential, command: %[1]q, args: [%[2]q, %[3]q], namespaces: [platform], hosts: [127.0.0.1]}
`

// setUpShortLivedCredentials returns the arguments with which the second cluster trusts the host's tokens, and the host has two
// credential plugins. The host's API server is not told about the plugins, so that the tests reach the controllers' own checks.
func setUpShortLivedCredentials() (hostArgs, remoteArgs []string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	if remote.Dir, err = os.MkdirTemp("", "convoy-e2e-"); err != nil {
		return nil, nil, err
	}
	issuer := httptest.NewTLSServer(http.HandlerFunc(serveIssuer))
	hostIssuer = issuer.URL
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})
	authentication, plugins := filepath.Join(remote.Dir, "authentication.yaml"), filepath.Join(remote.Dir, "plugins.yaml")
	hostArgs = []string{
		"--arg=kube-apiserver=--service-account-issuer=" + hostIssuer,
		"--arg=convoy-controller-manager=--credential-plugins=" + plugins, "--arg=convoy-hook-executor=--credential-plugins=" + plugins,
	}
	return hostArgs, []string{"--arg=kube-apiserver=--authentication-config=" + authentication}, errors.Join(
		os.WriteFile(authentication, fmt.Appendf(nil, authenticationConfig, hostIssuer, ca, remoteAudience, hostUserPrefix), 0o600),
		os.WriteFile(plugins, fmt.Appendf(nil, pluginConfig, self, pluginArgument, remote.Dir), 0o600))
}

// serveIssuer publishes the host's public keys, as a cloud provider does for a managed cluster.
func serveIssuer(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch keys := hostKeys.Load(); {
	case r.URL.Path == "/.well-known/openid-configuration":
		fmt.Fprintf(w, `{"issuer": "https://%[1]s", "jwks_uri": "https://%[1]s/keys", "id_token_signing_alg_values_supported": ["RS256"]}`, r.Host)
	case keys != nil:
		_, _ = w.Write(*keys)
	default:
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// statusFile returns the path of the file with the credential that the plugin returns for a server.
func statusFile(dir, server string) string {
	return filepath.Join(dir, url.QueryEscape(server))
}

// runPlugin implements client-go's exec protocol. It returns the credential that a test has stored for the server.
func runPlugin(dir string) {
	var credential execv1.ExecCredential
	if err := json.Unmarshal([]byte(os.Getenv("KUBERNETES_EXEC_INFO")), &credential); err != nil {
		log.Fatal(err)
	}
	status, err := os.ReadFile(statusFile(dir, credential.Spec.Cluster.Server))
	if err = errors.Join(err, json.Unmarshal(status, &credential.Status)); err != nil {
		log.Fatal(secretMarker, err)
	}
	credential.Status.ExpirationTimestamp = new(metav1.NewTime(time.Now().Add(pluginLifetime)))
	if err := json.NewEncoder(os.Stdout).Encode(credential); err != nil {
		log.Fatal(err)
	}
}
