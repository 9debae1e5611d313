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

// socket is where a server listens. etcd does not authenticate its clients, so the socket has a private
// directory of its own.
type socket struct {
	dir string
}

// findSocket says where a directory's server listens: inside dataDir if that path will do, else among the temporary files.
func findSocket(dataDir string) (socket, error) {
	digest := sha256.Sum256([]byte(dataDir))
	name := fmt.Sprintf("convoy-etcd-%x", digest[:8])

	for _, dir := range []string{filepath.Join(dataDir, "run"), filepath.Join(os.TempDir(), name), "/tmp/" + name} {
		if s := (socket{dir: dir}); len(s.path()) <= maxSocketPath && plainPath.MatchString(dir) {
			return s, nil
		}
	}
	return socket{}, fmt.Errorf("no place for a socket whose path has at most %d bytes", maxSocketPath)
}

// prepareSocket makes an empty directory for the socket, clearing away what a killed server left.
func prepareSocket(dataDir string) (socket, error) {
	s, err := findSocket(dataDir)
	if err != nil {
		return socket{}, err
	}
	if err := os.RemoveAll(s.dir); err != nil {
		return socket{}, err
	}
	// Unlike MkdirAll, this fails if another user has just taken the name.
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
	// The next start tries again.
	_ = os.RemoveAll(s.dir)
}
