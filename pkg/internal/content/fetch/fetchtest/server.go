// Package fetchtest serves sources on loopback, for tests.
package fetchtest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Server is an HTTP server that records the requests that it receives.
type Server struct {
	*httptest.Server

	mutex    sync.Mutex
	requests []*http.Request
}

// Serve serves HTTP until the test ends.
func Serve(t *testing.T, handler http.Handler) *Server {
	s := newServer(t, handler)
	s.Start()
	return s
}

// ServeTLS serves HTTPS until the test ends. All such servers have the same certificate.
func ServeTLS(t *testing.T, handler http.Handler) *Server {
	s := newServer(t, handler)
	s.StartTLS()
	return s
}

func newServer(t *testing.T, handler http.Handler) *Server {
	s := &Server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		s.requests = append(s.requests, r.Clone(r.Context()))
		s.mutex.Unlock()
		handler.ServeHTTP(w, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	return s
}

// Host returns the server's host and port.
func (s *Server) Host() string {
	return s.Listener.Addr().String()
}

// CA returns the server's certificate in PEM.
func (s *Server) CA() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

// Requests returns the recorded requests whose paths contain partOfPath.
func (s *Server) Requests(partOfPath string) []*http.Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r *http.Request) bool { return !strings.Contains(r.URL.Path, partOfPath) })
}

// RequirePassword accepts only the given user and password. Its error response contains the credentials that the client sent, so
// that tests can check that the text of a server never appears in an error.
func RequirePassword(user, password string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if gotUser, gotPassword, _ := r.BasicAuth(); gotUser != user || gotPassword != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, `{"errors": [{"message": "who is `+gotUser+":"+gotPassword+`?"}]}`, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Tarball returns a gzipped tar archive of the files, with a prefix before each name. Content of the form "-> target" creates a
// symlink, and "=> target" creates a hard link.
func Tarball(t *testing.T, prefix string, files map[string]string) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content := files[name]
		header := &tar.Header{Name: prefix + name, Mode: 0o644}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			header.Typeflag, header.Linkname, content = tar.TypeSymlink, target, ""
		} else if target, ok := strings.CutPrefix(content, "=> "); ok {
			header.Typeflag, header.Linkname, content = tar.TypeLink, target, ""
		}
		header.Size = int64(len(content))
		require.NoError(t, archive.WriteHeader(header))
		_, err := io.WriteString(archive, content)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	return packed.Bytes()
}
