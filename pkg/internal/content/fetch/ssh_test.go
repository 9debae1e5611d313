package fetch

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/git"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func overSSH(t *testing.T, repo *repository) upstream.Remote {
	s := fetchtest.ServeSSH(t, filepath.Dir(repo.dir))
	return upstream.Remote{Kind: upstream.GitRepository, URL: "ssh://git@" + s.Host + repo.dir, SSHKey: s.Key, KnownHosts: s.KnownHosts}
}

// listAndRead lists a source, resolves the selector, and reads all files of the resulting version.
func listAndRead(t *testing.T, c *Client, remote upstream.Remote, selector upstream.Selector) (*snapshot, error) {
	listing, err := c.List(t.Context(), remote, selector)
	if err != nil {
		return nil, err
	}
	version, err := listing.Resolve(selector)
	if err != nil {
		return nil, err
	}
	return readFiles(t.Context(), c, remote, version, ".")
}

func TestSSHChecksClientKeyAndHostKey(t *testing.T) {
	repo := newRepository(t)
	repo.commit(map[string]string{"a": "1"})
	good := overSSH(t, repo)
	host := strings.TrimSuffix(strings.TrimPrefix(good.URL, "ssh://git@"), repo.dir)
	otherKey, other := fetchtest.NewKey(t)
	withPassphrase, err := ssh.MarshalPrivateKeyWithPassphrase(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "", []byte(password))
	require.NoError(t, err)
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	_, hostKey, _ := strings.Cut(good.KnownHosts, " ")
	hashed := knownhosts.HashHostname(knownhosts.Normalize(host)) + " " + hostKey

	for name, test := range map[string]struct {
		change  func(*upstream.Remote)
		wantErr string
	}{
		"the client requests the known host key":       {change: func(*upstream.Remote) {}},
		"the user is git by default":                   {change: func(r *upstream.Remote) { r.URL = "ssh://" + host + repo.dir }},
		"a path can be relative to the home directory": {change: func(r *upstream.Remote) { r.URL = "ssh://" + host + "/~/repo" }},
		"the files can have a BOM and CRLF":            {change: func(r *upstream.Remote) { r.SSHKey, r.KnownHosts = windows(r.SSHKey), windows(r.KnownHosts) }},
		"hosts may be hashed":                          {change: func(r *upstream.Remote) { r.KnownHosts = hashed }},

		"a wrong private key is rejected":     {func(r *upstream.Remote) { r.SSHKey = otherKey }, "does not accept the SSH key"},
		"a key with a passphrase is rejected": {func(r *upstream.Remote) { r.SSHKey = string(pem.EncodeToMemory(withPassphrase)) }, "has a passphrase"},
		"an invalid key is not quoted":        {func(r *upstream.Remote) { r.SSHKey = password }, "is not a private key"},
		"an unknown host is rejected":         {func(r *upstream.Remote) { r.KnownHosts = "" }, "no key for this host and port"},
		"a changed host key is rejected":      {func(r *upstream.Remote) { r.KnownHosts = knownhosts.Line([]string{host}, other.PublicKey()) }, "does not match the known hosts"},
		"invalid known hosts are rejected":    {func(r *upstream.Remote) { r.KnownHosts = "text" }, "does not refer to a valid known_hosts file"},
		"a wrong path is an error":            {func(r *upstream.Remote) { r.URL += "x" }, "the repository was not found"},
		"a quote in the path is escaped":      {func(r *upstream.Remote) { r.URL += "'%20'" }, "the repository was not found"},
	} {
		t.Run(name, func(t *testing.T) {
			remote := good
			test.change(&remote)
			snapshot, err := listAndRead(t, newClient(t), remote, upstream.Selector{})
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				assert.NotContains(t, err.Error(), password)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, map[string]string{"a": "1"}, texts(snapshot))
		})
	}
}

func TestEachRevisionCanBeReadOverEachTransport(t *testing.T) {
	repo := newRepository(t)
	remotes := map[string]upstream.Remote{"http": serve(t, repo.backend()).remote(), "ssh": overSSH(t, repo)}
	for _, remote := range remotes {
		_, err := listAndRead(t, newClient(t), remote, upstream.Selector{})
		require.EqualError(t, err, "the repository is empty")
	}
	old, head := repo.commit(map[string]string{"a": "old"}), repo.commit(map[string]string{"a": "head"})
	proposed, blob := repo.commit(map[string]string{"a": "proposed"}), repo.git("rev-parse", old+":a")
	repo.git("update-ref", "refs/pull/1/head", proposed)
	repo.git("reset", "--hard", head)

	for transport, remote := range remotes {
		for revision, want := range map[string][2]string{
			"main": {head, "head"}, head[:7]: {head, "head"}, old: {old, "old"}, old[:7]: {old, "old"}, "refs/pull/1/head": {proposed, "proposed"},
		} {
			snapshot, err := listAndRead(t, newClient(t), remote, upstream.Selector{Ref: upstream.Ref{Revision: revision}})
			require.NoError(t, err, "%s over %s", revision, transport)
			assert.Equal(t, want, [2]string{snapshot.Revision, texts(snapshot)["a"]}, "%s over %s", revision, transport)
		}
		for _, revision := range []string{"0000000", blob[:7], strings.Repeat("1", 40)} {
			_, err := listAndRead(t, newClient(t), remote, upstream.Selector{Ref: upstream.Ref{Revision: revision}})
			require.ErrorIs(t, err, git.ErrNoCommit, "%s over %s", revision, transport)
		}
	}
}

func TestConnectingToUnresponsiveSSHServerCanBeCancelled(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		if connection, err := listener.Accept(); err == nil {
			context.AfterFunc(t.Context(), func() { connection.Close() })
		}
		cancel()
	}()
	key, _ := fetchtest.NewKey(t)
	_, err = newClient(t).List(ctx, upstream.Remote{Kind: upstream.GitRepository, URL: "ssh://" + listener.Addr().String() + "/repo", SSHKey: key})
	require.ErrorIs(t, err, context.Canceled)
}
