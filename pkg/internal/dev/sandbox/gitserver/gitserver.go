// Package gitserver serves a directory of Git repositories, read-only, over Git's smart HTTP protocol. It also serves the
// Helm chart repositories in that directory.
package gitserver

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path"
)

// maxRequestBytes limits the body of a request. It is far larger than the list of commits that a client asks for.
const maxRequestBytes = 16 << 20

// NewHandler returns a handler that serves each repository under root, bare or not, at its path relative to root. It serves
// files named index.yaml or *.tgz as they are, so that a directory under root can be a Helm chart repository. The handler
// writes each request, and Git's error output, to logs.
func NewHandler(root string, logs io.Writer) (http.Handler, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("serving Git repositories: %w", err)
	}
	backend := &cgi.Handler{
		Path: git,
		Args: []string{
			"-c", "uploadpack.allowReachableSHA1InWant=true",
			"-c", "uploadpack.allowFilter=true",
			// Without this setting, a sandbox that runs as root could not serve repositories that belong to another user.
			"-c", "safe.directory=*",
			"http-backend",
		},
		Dir:    root,
		Env:    []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_SYSTEM=" + os.DevNull},
		Stderr: logs,
		Logger: log.New(logs, "", log.LstdFlags),
	}
	files := http.FileServer(http.Dir(root))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		backend.Logger.Printf("%s %q", r.Method, r.URL.Path)
		if path.Base(r.URL.Path) == "index.yaml" || path.Ext(r.URL.Path) == ".tgz" {
			files.ServeHTTP(w, r)
			return
		}
		// CGI needs the length of the body in advance, but clients send some requests with chunked encoding.
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r = r.Clone(r.Context())
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, r)
	}), nil
}
