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

// sshServer runs git-upload-pack on a host. go-git's own transport reads the process's SSH configuration, and cannot be cancelled while it connects.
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
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, errors.New("the SSH key has a passphrase; give one without")
	} else if err != nil {
		return nil, errors.New("the SSH key is not a private key in OpenSSH's format or in PEM")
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

// readKnownHosts goes by way of a file, which is all that the library reads.
func readKnownHosts(knownHosts, dir string) (ssh.HostKeyCallback, error) {
	file, err := os.CreateTemp(dir, "known-hosts-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text.Plain(knownHosts))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	check, err := knownhosts.New(file.Name())
	if err != nil {
		return nil, errors.New("the known hosts are not lines of a known_hosts file, such as ssh-keyscan prints")
	}
	return check, nil
}

// knownAlgorithms puts the kinds of key that are known for the host first. Else a server with several could show one that is not.
func (s *sshServer) knownAlgorithms() []string {
	// The refusal of a key that no host has lists the known ones. The key's size is right, so there is no error.
	stranger, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	var algorithms []string
	if refused, ok := errors.AsType[*knownhosts.KeyError](s.config.HostKeyCallback(s.hostPort, &net.TCPAddr{}, stranger)); ok {
		for _, known := range refused.Want {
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
	session := &sshSession{connection: connection, keepOpen: context.AfterFunc(ctx, func() { connection.Close() })}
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

// sshSession is one run of git-upload-pack, on a connection of its own.
type sshSession struct {
	connection net.Conn
	keepOpen   func() bool
	input      io.WriteCloser
	output     io.Reader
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
		return upstream.Refusal("the known hosts have no key for this host and port")
	case isUnknown || isRevoked:
		return upstream.Refusal("the server's key is not the one in the known hosts, or is revoked there")
	case strings.Contains(err.Error(), "unable to authenticate"):
		return upstream.Refusal("authentication failed: the server does not accept the SSH key for this user")
	}
	return err
}

func (s *sshSession) readAdvertisement() (*packp.AdvRefs, error) {
	advertised, limited := packp.NewAdvRefs(), &io.LimitedReader{R: s.output, N: maxAdvertisement}
	err := advertised.Decode(limited)
	_, refused := errors.AsType[*pktline.ErrorLine](err)
	switch {
	case limited.N == 0:
		return nil, errTooManyRefs
	case refused || errors.Is(err, packp.ErrEmptyInput):
		return nil, upstream.Refusal("the repository was not found, or the SSH key may not read it")
	case errors.Is(err, packp.ErrEmptyAdvRefs):
		return advertised, nil
	}
	return advertised, err
}

func (s *sshSession) UploadPack(_ context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	if err := request.UploadRequest.Encode(s.input); err != nil {
		return nil, err
	}
	// A server that declines has gone by now, and what it said matters more than a failed write.
	_ = pktline.NewEncoder(s.input).EncodeString("done\n")
	answer, err := checkAccepted(s.output)
	if err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(answer))
}

func (s *sshSession) Close() error {
	defer s.keepOpen()
	if s.input != nil {
		// This tells Git that nothing is wanted, so that it logs no error.
		_ = pktline.NewEncoder(s.input).Flush()
	}
	return s.connection.Close()
}
