package pki

import (
	"crypto/tls"
	"crypto/x509"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReloadedAuthorityKeepsItsCA(t *testing.T) {
	base := filepath.Join(t.TempDir(), "ca")
	first, err := LoadAuthority(base, "test")
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(first.Cert))

	second, err := LoadAuthority(base, "test")
	require.NoError(t, err)
	pair, err := second.Issue(Subject{Name: "server", Groups: []string{"servers"}, Hosts: []string{"127.0.0.1", "a.test"}})
	require.NoError(t, err)

	issued, err := tls.X509KeyPair(pair.Cert, pair.Key)
	require.NoError(t, err)
	assert.Equal(t, "CN=server,O=servers", issued.Leaf.Subject.String())
	for host, valid := range map[string]bool{"127.0.0.1": true, "a.test": true, "b.test": false} {
		_, err := issued.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		assert.Equal(t, valid, err == nil, "%s: %v", host, err)
	}
}
