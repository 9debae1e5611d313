package fetchtest

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSHServer is an SSH server that runs git-shell for the user "git", as Git hosting services do.
type SSHServer struct {
	// Host has the form host:port.
	Host string
	// Key is the user's private key. KnownHosts lists only one of the server's two host keys: the key whose
	// algorithm clients do not choose by default.
	Key, KnownHosts string
}

// NewKey returns a new private key in the format that ssh-keygen writes, and a signer for the key.
func NewKey(t *testing.T) (string, ssh.Signer) {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(t, err)
	return string(pem.EncodeToMemory(block)), signerOf(t, key)
}

func signerOf(t *testing.T, key crypto.Signer) ssh.Signer {
	signer, err := ssh.NewSignerFromSigner(key)
	require.NoError(t, err)
	return signer
}

// ServeSSH runs an SSH server until the test ends. Relative repository paths are resolved against home.
func ServeSSH(t *testing.T, home string) SSHServer {
	key, user := NewKey(t)
	config := &ssh.ServerConfig{PublicKeyCallback: func(client ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if client.User() != "git" || !bytes.Equal(offered.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	preferred, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	_, known := NewKey(t)
	config.AddHostKey(signerOf(t, preferred))
	config.AddHostKey(known)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go serveConnection(connection, config, home)
		}
	}()
	host := listener.Addr().String()
	return SSHServer{Host: host, Key: key, KnownHosts: knownhosts.Line([]string{host}, known.PublicKey()) + "\n"}
}

func serveConnection(connection net.Conn, config *ssh.ServerConfig, home string) {
	defer connection.Close()
	_, channels, requests, err := ssh.NewServerConn(connection, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		var wanted struct{ Command string }
		if request := <-requests; request != nil && ssh.Unmarshal(request.Payload, &wanted) == nil && request.Reply(true, nil) == nil {
			runShell(channel, wanted.Command, home)
		}
		channel.Close()
	}
}

// runShell runs a command in git-shell. It ignores errors, because the client under test will notice them.
func runShell(channel ssh.Channel, command, home string) {
	shell := exec.Command("git", "shell", "-c", command)
	shell.Dir, shell.Env = home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
	shell.Stdout, shell.Stderr = channel, channel.Stderr()
	input, err := shell.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(input, channel)
		input.Close()
	}()
	_ = shell.Run()
}
