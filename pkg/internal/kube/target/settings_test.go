package target

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func kubeconfig(cluster, user string) string {
	return fmt.Sprintf("contexts: [{name: a, context: {cluster: a, user: a}}]\r\nclusters: [{name: a, cluster: {%s}}]\r\nusers: [{name: a, user: {%s}}]\r\n", cluster, user)
}

const server = "server: 'https://api.test/'"

func fromKubeconfig(spec core.AgentlessConnection, text string, ca []byte) (*settings, error) {
	spec.Auth.Type = core.ClusterAuthKubeconfig
	return newSettings(&spec, [][]byte{[]byte(text)}, ca)
}

func TestAnUnusableKubeconfigIsRejectedWithoutQuotingIt(t *testing.T) {
	marker := base64.StdEncoding.EncodeToString([]byte("MARKER"))
	for name, c := range map[string]struct{ text, want string }{
		"a command":                      {kubeconfig(server, "exec: {command: MARKER}"), "names a command"},
		"an auth provider":               {kubeconfig(server, "auth-provider: {name: MARKER}"), "names an auth provider"},
		"a token file beside a token":    {kubeconfig(server, "token: a, tokenFile: MARKER"), "names a file"},
		"a certificate file":             {kubeconfig(server, "client-certificate: MARKER"), "names a file"},
		"a key file":                     {kubeconfig(server, "client-key: MARKER"), "names a file"},
		"a CA file":                      {kubeconfig(server+", certificate-authority: MARKER", "token: a"), "names a file"},
		"a command of another user":      {kubeconfig(server, "token: a}}, {name: b, user: {exec: {command: MARKER}"), "names a command"},
		"invalid YAML":                   {"users: MARKER", "cannot be parsed"},
		"a context that does not exist":  {kubeconfig(server, "token: a") + "current-context: MARKER", "no current-context"},
		"a password alone":               {kubeconfig(server, "username: a, password: MARKER"), "neither a token nor a client certificate"},
		"no server":                      {kubeconfig("", "token: MARKER"), "the server must be a URL"},
		"no TLS":                         {kubeconfig("server: 'http://api.test'", "token: MARKER"), "the server must be a URL"},
		"a password in the server":       {kubeconfig("server: 'https://a:MARKER@api.test'", "token: a"), "no user, password"},
		"a proxy that is not a URL":      {kubeconfig(server+", proxy-url: 'a:MARKER@'", "token: a"), "proxy-url"},
		"a token of two lines":           {kubeconfig(server, `token: "MARKER\nb"`), "a line break"},
		"a CA that is not a certificate": {kubeconfig(server+", certificate-authority-data: "+marker, "token: a"), "contains no PEM-encoded certificate"},
		"a key without its certificate":  {kubeconfig(server, "client-key-data: "+marker), "not PEM-encoded, or do not match"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := fromKubeconfig(core.AgentlessConnection{}, c.text, nil)
			require.ErrorAs(t, err, new(CredentialsError))
			assert.Contains(t, err.Error(), c.want)
			assert.NotContains(t, err.Error(), "MARKER")
		})
	}
}

func TestTheSpecOverridesTheKubeconfig(t *testing.T) {
	text := kubeconfig(server+", insecure-skip-tls-verify: true", "token: a, as: ann")
	alone, err := fromKubeconfig(core.AgentlessConnection{}, text, nil)
	require.NoError(t, err)
	assert.Equal(t, []any{"https://api.test", true, "ann", 30 * time.Second}, []any{alone.server, alone.tls.Insecure, alone.impersonate.UserName, alone.timeout})

	ca, _, err := cert.GenerateSelfSignedCertKey("other.test", nil, nil)
	require.NoError(t, err)
	both, err := fromKubeconfig(core.AgentlessConnection{Server: "https://other.test", ConnectionParameters: core.ConnectionParameters{QPS: new(int32(5))}}, text, ca)
	require.NoError(t, err)
	assert.Equal(t, []any{"https://other.test", false, ca, 5, 10}, []any{both.server, both.tls.Insecure, both.tls.CAData, both.qps, both.burst})
}
