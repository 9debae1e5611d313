package etcd

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
)

// maxSocketPath is the longest path that a Unix socket may have on macOS. Linux allows four bytes more.
const maxSocketPath = 103

// plainPath matches the paths that pass unchanged through a URL and a comma-separated flag.
var plainPath = regexp.MustCompile(`^[\w./-]+$`)

// socket is the Unix socket that a server listens on. etcd does not authenticate its clients, so the socket is in a directory
// that only its owner can access.
type socket struct {
	dir string
}

// findSocket returns the socket of the server that uses dataDir. The socket is inside dataDir if that path is short enough and
// has no special characters, and in a temporary directory otherwise.
func findSocket(dataDir string) (socket, error) {
	digest := sha256.Sum256([]byte(dataDir))
	name := fmt.Sprintf("convoy-etcd-%x", digest[:8])

	for _, dir := range []string{filepath.Join(dataDir, "run"), filepath.Join(os.TempDir(), name), "/tmp/" + name} {
		if s := (socket{dir: dir}); len(s.path()) <= maxSocketPath && plainPath.MatchString(dir) {
			return s, nil
		}
	}
	return socket{}, fmt.Errorf("cannot find a path of at most %d bytes for etcd's socket; use a shorter --data-dir", maxSocketPath)
}

// prepareSocket creates an empty directory for the socket, after removing anything that a killed server left there.
func prepareSocket(dataDir string) (socket, error) {
	s, err := findSocket(dataDir)
	if err != nil {
		return socket{}, err
	}
	if err := os.RemoveAll(s.dir); err != nil {
		return socket{}, err
	}
	// Unlike MkdirAll, Mkdir fails if another user has just created a directory with this name.
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		return socket{}, err
	}
	return s, nil
}

func (s socket) path() string {
	return filepath.Join(s.dir, "etcd.sock")
}

func (s socket) url() url.URL {
	return url.URL{Scheme: "unix", Path: s.path()}
}

func (s socket) endpoint() string {
	u := s.url()
	return u.String()
}

func (s socket) remove() {
	// Ignore errors, because the next start removes the directory again.
	_ = os.RemoveAll(s.dir)
}
