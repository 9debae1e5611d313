package git

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// sshServer runs git-upload-pack on a remote host. The SSH transport of go-git is not used, because it reads the SSH
// configuration of this process and cannot be cancelled while it connects.
type sshServer struct {
	hostPort, command string
	config            *ssh.ClientConfig
}

// NewOverSSH returns a client that authenticates with a private key, and checks the server against the known hosts.
func NewOverSSH(remote upstream.Remote, location *url.URL, options *upstream.Options) (*Repository, error) {
	if err := options.Hosts.Check(location); err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey([]byte(text.WithoutBOM(remote.SSHKey)))
	if _, hasPassphrase := errors.AsType[*ssh.PassphraseMissingError](err); hasPassphrase {
		return nil, errors.New("the SSH key has a passphrase, which is not supported; use a key without a passphrase")
	} else if err != nil {
		return nil, errors.New("the SSH key is not a private key in OpenSSH or PEM format; check the Secret in sshKeyRef")
	}
	path := location.Path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	if path == "" || path[0] == '-' {
		return nil, upstream.ErrURL
	}
	server := &sshServer{
		hostPort: net.JoinHostPort(location.Hostname(), address.Port(location)),
		command:  "git-upload-pack '" + strings.ReplaceAll(path, "'", `'\''`) + "'",
		config:   &ssh.ClientConfig{User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}},
	}
	if location.User != nil {
		server.config.User = location.User.Username()
	}
	if server.config.HostKeyCallback, err = readKnownHosts(remote.KnownHosts, options.Dir); err != nil {
		return nil, err
	}
	server.config.HostKeyAlgorithms = server.knownAlgorithms()
	return &Repository{connect: server.connect, options: options}, nil
}

// readKnownHosts parses the text of a known_hosts file. It writes the text to a temporary file, because the library
// can only read files.
func readKnownHosts(knownHosts, dir string) (ssh.HostKeyCallback, error) {
	file, err := os.CreateTemp(dir, "known-hosts-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text.Normalize(knownHosts))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	check, err := knownhosts.New(file.Name())
	if err != nil {
		return nil, errors.New("knownHostsRef does not refer to a valid known_hosts file; use the output of ssh-keyscan")
	}
	return check, nil
}

// knownAlgorithms returns the host key algorithms to offer, starting with the algorithms of the keys that known_hosts lists for
// this host. Otherwise a server that has several keys could present a key that is not listed.
func (s *sshServer) knownAlgorithms() []string {
	// The library has no way to list the keys of a host, but its error for a wrong key contains them. So check an all-zero key
	// that no host has. NewPublicKey cannot fail, because the key has the correct size.
	zeroKey, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	var algorithms []string
	if keyErr, ok := errors.AsType[*knownhosts.KeyError](s.config.HostKeyCallback(s.hostPort, &net.TCPAddr{}, zeroKey)); ok {
		for _, known := range keyErr.Want {
			if known.Key.Type() == ssh.KeyAlgoRSA {
				algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
			}
			algorithms = append(algorithms, known.Key.Type())
		}
	}
	return slices.Concat(algorithms, ssh.SupportedAlgorithms().HostKeys)
}

func (s *sshServer) connect(ctx context.Context) (gitSession, *packp.AdvRefs, error) {
	connection, err := (&net.Dialer{Timeout: upstream.DialTimeout}).DialContext(ctx, "tcp", s.hostPort)
	if err != nil {
		return nil, nil, err
	}
	session := &sshSession{connection: connection, stopCloseOnCancel: context.AfterFunc(ctx, func() { connection.Close() })}
	var advertised *packp.AdvRefs
	if err = session.start(s); err == nil {
		advertised, err = session.readAdvertisement()
	}
	if err != nil {
		session.Close()
		return nil, nil, err
	}
	return session, advertised, nil
}

// sshSession is one execution of git-upload-pack. Each session has its own connection.
type sshSession struct {
	connection        net.Conn
	stopCloseOnCancel func() bool
	input             io.WriteCloser
	output            io.Reader
}

func (s *sshSession) start(server *sshServer) error {
	connection, channels, requests, err := ssh.NewClientConn(s.connection, server.hostPort, server.config)
	if err != nil {
		return explainHandshake(err)
	}
	session, err := ssh.NewClient(connection, channels, requests).NewSession()
	if err != nil {
		return err
	}
	if s.input, err = session.StdinPipe(); err != nil {
		return err
	}
	if s.output, err = session.StdoutPipe(); err != nil {
		return err
	}
	return session.Start(server.command)
}

func explainHandshake(err error) error {
	unknown, isUnknown := errors.AsType[*knownhosts.KeyError](err)
	_, isRevoked := errors.AsType[*knownhosts.RevokedError](err)
	switch {
	case isUnknown && len(unknown.Want) == 0:
		return upstream.SafeError("the known hosts have no key for this host and port; add the output of ssh-keyscan to the ConfigMap in knownHostsRef")
	case isUnknown || isRevoked:
		return upstream.SafeError("the server's host key does not match the known hosts, or is revoked; check the ConfigMap in knownHostsRef")
	case strings.Contains(err.Error(), "unable to authenticate"):
		return upstream.ErrSSHKey
	}
	return err
}

func (s *sshSession) readAdvertisement() (*packp.AdvRefs, error) {
	advertised, limited := packp.NewAdvRefs(), &io.LimitedReader{R: s.output, N: maxAdvertisement}
	var start firstPacket
	err := advertised.Decode(io.TeeReader(limited, &start))
	_, isRejected := errors.AsType[*pktline.ErrorLine](err)
	switch {
	case limited.N == 0:
		return nil, errTooManyRefs
	case usesSHA256(start):
		return nil, errSHA256
	case isRejected || errors.Is(err, packp.ErrEmptyInput):
		return nil, upstream.SafeError("the repository was not found, or the SSH key has no permission to read it")
	case errors.Is(err, packp.ErrEmptyAdvRefs):
		return advertised, nil
	}
	return advertised, err
}

func (s *sshSession) UploadPack(_ context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	if err := request.UploadRequest.Encode(s.input); err != nil {
		return nil, err
	}
	// Ignore the write error. A server that rejects the request has already disconnected, and its response is more useful.
	_ = pktline.NewEncoder(s.input).EncodeString("done\n")
	body, err := checkAccepted(s.output)
	if err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(body))
}

func (s *sshSession) Close() error {
	defer s.stopCloseOnCancel()
	if s.input != nil {
		// A flush packet tells the server that the client wants nothing more, so that the server does not log an error.
		_ = pktline.NewEncoder(s.input).Flush()
	}
	return s.connection.Close()
}
