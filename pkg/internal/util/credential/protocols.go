package credential

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	execv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// assumedLifetime applies to a credential whose plugin does not say when it expires. Docker's protocol has no field for that.
	assumedLifetime = 10 * time.Minute

	execKind = "ExecCredential"
	// A credential helper returns identityTokenUser as the user name if its secret is an OAuth refresh token, and prints
	// helperNotFound if it has no credentials for a server.
	identityTokenUser = "<token>"
	helperNotFound    = "credentials not found in native keychain"
)

// execVersions are the accepted versions of an ExecCredential, which have the same fields. convoy asks for the first version, but
// some commands always print the second.
var execVersions = []string{"client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"}

// Cluster is a credential for a Kubernetes API server: a bearer token, a PEM-encoded client certificate with its key, or both.
type Cluster struct {
	Token, Certificate, Key string
}

// Password is a credential for a source. It has either a user name and a password, or an OAuth refresh token.
type Password struct {
	Username, Password, RefreshToken string
}

// ForCluster runs a plugin that has the protocol ExecCredential. client-go's own implementation has no timeout, copies the
// command's standard error to the log, and keeps every credential for the life of the process.
func (p *Plugin) ForCluster(ctx context.Context, server string, ca []byte) (Cluster, time.Time, error) {
	request, err := json.Marshal(execv1.ExecCredential{
		TypeMeta: metav1.TypeMeta{APIVersion: execVersions[0], Kind: execKind},
		Spec:     execv1.ExecCredentialSpec{Cluster: &execv1.Cluster{Server: server, CertificateAuthorityData: ca}},
	})
	if err != nil {
		return Cluster{}, time.Time{}, err
	}
	output, err := p.run(ctx, "", nil, []string{"KUBERNETES_EXEC_INFO=" + string(request)})
	if err != nil {
		return Cluster{}, time.Time{}, err
	}
	var response execv1.ExecCredential
	// The decoder's error is dropped because it may quote the output.
	isValid := json.Unmarshal(text.WithoutBOM(output), &response) == nil && response.Kind == execKind && slices.Contains(execVersions, response.APIVersion)
	status := response.Status
	if !isValid || status == nil || status.Token+status.ClientCertificateData == "" {
		return Cluster{}, time.Time{}, p.errorf("did not print an ExecCredential with a token or a client certificate; ask an administrator to check its command")
	}
	expiresAt := time.Now().Add(assumedLifetime)
	if !status.ExpirationTimestamp.IsZero() {
		expiresAt = status.ExpirationTimestamp.Time
	}
	return Cluster{status.Token, status.ClientCertificateData, status.ClientKeyData}, expiresAt, nil
}

// ForRegistry runs a plugin that has the protocol DockerCredentialHelper.
func (p *Plugin) ForRegistry(ctx context.Context, server string) (Password, time.Time, error) {
	output, err := p.run(ctx, server, []string{"get"}, nil)
	if string(bytes.TrimSpace(output)) == helperNotFound {
		err = p.errorf("has no credentials for %s; ask an administrator to check the plugin's identity", server)
	}
	if err != nil {
		return Password{}, time.Time{}, err
	}
	var response struct{ Username, Secret string }
	if json.Unmarshal(text.WithoutBOM(output), &response) != nil || response.Username == "" || response.Secret == "" {
		return Password{}, time.Time{}, p.errorf("did not print JSON with a Username and a Secret; ask an administrator to check its command")
	}
	password := Password{Username: response.Username, Password: response.Secret}
	if response.Username == identityTokenUser {
		password = Password{RefreshToken: response.Secret}
	}
	return password, time.Now().Add(assumedLifetime), nil
}
