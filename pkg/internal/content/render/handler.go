package render

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// chunkSize is the number of bytes of a file that the parent keeps in memory while it sends the file to a child.
const chunkSize = 64 << 10

// requestHandler runs in the parent, and handles the requests that a child sends during one job: for files of a source, and for
// information from the target cluster. It caches everything that it had to wait for, so a restarted job never waits for the same
// thing twice. It does not cache the content of files, because the memory limit applies only to the child.
type requestHandler struct {
	limits     engine.Limits
	sources    map[int]Source
	lookup     Lookup
	namespaced func(schema.GroupVersionKind) (bool, error)

	opened      map[int]Files
	scopes      map[schema.GroupVersionKind]bool
	objects     map[engine.ObjectName]engine.Response
	objectBytes int64
	chunks      *bufio.Writer
}

func newRequestHandler(limits engine.Limits) *requestHandler {
	return &requestHandler{
		limits: limits, sources: map[int]Source{},
		opened: map[int]Files{}, scopes: map[schema.GroupVersionKind]bool{}, objects: map[engine.ObjectName]engine.Response{},
	}
}

// isReady reports whether a request can be handled without waiting for a source or the target cluster.
func (h *requestHandler) isReady(req engine.Request) (ready bool) {
	switch req.Verb {
	case engine.VerbLookup:
		_, ready = h.objects[req.Object]
		return ready || h.lookup == nil
	case engine.VerbScope:
		_, ready = h.scopes[req.Kind]
	default:
		_, ready = h.opened[req.Repository]
	}
	return ready
}

// load fetches what a request needs from a source or from the target cluster, and caches it.
func (h *requestHandler) load(ctx context.Context, req engine.Request) error {
	switch req.Verb {
	case engine.VerbLookup:
		return h.lookUp(ctx, req.Object)
	case engine.VerbScope:
		namespaced, err := h.namespaced(req.Kind)
		if err == nil {
			h.scopes[req.Kind] = namespaced
		}
		return err
	}
	_, err := h.openSource(ctx, req.Repository)
	return err
}

func (h *requestHandler) openSource(ctx context.Context, repository int) (Files, error) {
	source := h.sources[repository]
	if source == nil {
		return nil, fmt.Errorf("values[%d] has no repository to read from", repository)
	}
	files, err := source(ctx)
	if err == nil {
		h.opened[repository] = files
	}
	return files, err
}

func (h *requestHandler) lookUp(ctx context.Context, name engine.ObjectName) error {
	object, err := h.lookup(ctx, name.APIVersion, name.Kind, name.Namespace, name.Name)
	if err != nil {
		return err
	}
	data, err := json.Marshal(object)
	if err != nil {
		return err
	}
	if h.objectBytes += int64(len(data) + len(name.APIVersion) + len(name.Kind) + len(name.Namespace) + len(name.Name)); h.objectBytes > h.limits.Bytes {
		return fmt.Errorf("including the objects that the chart's lookup calls returned, %w", h.limits.BytesError())
	}
	h.objects[name] = engine.Response{Found: object != nil, Data: data}
	return nil
}

// respond returns the response to a request for which isReady is true. It passes the content of a file to send, in
// chunks, before it returns.
func (h *requestHandler) respond(ctx context.Context, req engine.Request, send func(engine.Response) error) (engine.Response, error) {
	switch req.Verb {
	case engine.VerbLookup:
		return h.objects[req.Object], nil
	case engine.VerbScope:
		return engine.Response{Namespaced: h.scopes[req.Kind]}, nil
	}
	if !filepath.IsLocal(req.Path) {
		return engine.Response{}, nil
	}
	files := h.opened[req.Repository]
	isDir, err := files.IsDir(req.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return engine.Response{}, nil
	} else if err != nil {
		return engine.Response{}, err
	}
	resp := engine.Response{Found: true, IsDir: isDir}
	switch {
	case req.Verb == engine.VerbList:
		resp.Contents, err = files.List(ctx, req.Path)
	case req.Verb == engine.VerbRead && !isDir:
		err = h.sendFile(files, req.Path, send)
	}
	return resp, err
}

func (h *requestHandler) sendFile(files Files, name string, send func(engine.Response) error) error {
	if h.chunks == nil {
		h.chunks = bufio.NewWriterSize(nil, chunkSize)
	}
	h.chunks.Reset(chunkWriter(send))
	if err := files.Copy(h.chunks, name); err != nil {
		return err
	}
	return h.chunks.Flush()
}

// chunkWriter is an io.Writer that sends the data to the child in chunks.
type chunkWriter func(engine.Response) error

func (send chunkWriter) Write(data []byte) (int, error) {
	for sent := 0; sent < len(data); sent += chunkSize {
		if err := send(engine.Response{IsChunk: true, Data: data[sent:min(sent+chunkSize, len(data))]}); err != nil {
			return sent, err
		}
	}
	return len(data), nil
}

// digest returns the digest of the named files in the content's own source. It reads one file at a time.
func (h *requestHandler) digest(ctx context.Context, names []string) (string, error) {
	sums := make(map[string]filetree.Sum, len(names))
	for _, name := range names {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		var err error
		if sums[name], err = h.opened[engine.OwnSource].Sum(name); err != nil {
			return "", err
		}
	}
	return filetree.DigestOfSums(sums), nil
}
