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

// chunkSize is how much of a file the parent holds at a time, while it sends the file to a child.
const chunkSize = 64 << 10

// oracle answers the questions of one job. It remembers what it had to wait for, so that a job that starts again
// waits for nothing twice. It keeps no file's content, because a child's memory limit does not cover the parent.
type oracle struct {
	limits     engine.Limits
	sources    map[int]Source
	lookup     Lookup
	namespaced func(schema.GroupVersionKind) (bool, error)

	opened      map[int]Files
	scopes      map[schema.GroupVersionKind]bool
	objects     map[engine.ObjectName]engine.Answer
	objectBytes int64
	chunks      *bufio.Writer
}

func newOracle(limits engine.Limits) *oracle {
	return &oracle{
		limits: limits, sources: map[int]Source{},
		opened: map[int]Files{}, scopes: map[schema.GroupVersionKind]bool{}, objects: map[engine.ObjectName]engine.Answer{},
	}
}

// isReady reports whether a question can be answered without waiting for a source or a cluster.
func (o *oracle) isReady(q engine.Question) (ready bool) {
	switch q.Verb {
	case engine.VerbLookup:
		_, ready = o.objects[q.Object]
		return ready || o.lookup == nil
	case engine.VerbScope:
		_, ready = o.scopes[q.Kind]
	default:
		_, ready = o.opened[q.Repository]
	}
	return ready
}

// await gets what a question needs from a source or a cluster.
func (o *oracle) await(ctx context.Context, q engine.Question) error {
	switch q.Verb {
	case engine.VerbLookup:
		return o.lookUp(ctx, q.Object)
	case engine.VerbScope:
		namespaced, err := o.namespaced(q.Kind)
		if err == nil {
			o.scopes[q.Kind] = namespaced
		}
		return err
	}
	_, err := o.open(ctx, q.Repository)
	return err
}

func (o *oracle) open(ctx context.Context, repository int) (Files, error) {
	source := o.sources[repository]
	if source == nil {
		return nil, fmt.Errorf("values[%d] has no repository to read from", repository)
	}
	files, err := source(ctx)
	if err == nil {
		o.opened[repository] = files
	}
	return files, err
}

func (o *oracle) lookUp(ctx context.Context, name engine.ObjectName) error {
	object, err := o.lookup(ctx, name.APIVersion, name.Kind, name.Namespace, name.Name)
	if err != nil {
		return err
	}
	data, err := json.Marshal(object)
	if err != nil {
		return err
	}
	if o.objectBytes += int64(len(data) + len(name.APIVersion) + len(name.Kind) + len(name.Namespace) + len(name.Name)); o.objectBytes > o.limits.Bytes {
		return fmt.Errorf("with what lookup returned, %w", o.limits.BytesError())
	}
	o.objects[name] = engine.Answer{Found: object != nil, Data: data}
	return nil
}

// answer answers a question that is ready. It sends the content of a file ahead of the answer.
func (o *oracle) answer(ctx context.Context, q engine.Question, send func(engine.Answer) error) (engine.Answer, error) {
	switch q.Verb {
	case engine.VerbLookup:
		return o.objects[q.Object], nil
	case engine.VerbScope:
		return engine.Answer{Namespaced: o.scopes[q.Kind]}, nil
	}
	if !filepath.IsLocal(q.Path) {
		return engine.Answer{}, nil
	}
	files := o.opened[q.Repository]
	isDir, err := files.IsDir(q.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return engine.Answer{}, nil
	} else if err != nil {
		return engine.Answer{}, err
	}
	a := engine.Answer{Found: true, IsDir: isDir}
	switch {
	case q.Verb == engine.VerbList:
		a.Contents, err = files.List(ctx, q.Path)
	case q.Verb == engine.VerbRead && !isDir:
		err = o.sendFile(files, q.Path, send)
	}
	return a, err
}

func (o *oracle) sendFile(files Files, name string, send func(engine.Answer) error) error {
	if o.chunks == nil {
		o.chunks = bufio.NewWriterSize(nil, chunkSize)
	}
	o.chunks.Reset(chunkWriter(send))
	if err := files.Copy(o.chunks, name); err != nil {
		return err
	}
	return o.chunks.Flush()
}

// chunkWriter sends what is written to it as chunks of an answer.
type chunkWriter func(engine.Answer) error

func (send chunkWriter) Write(data []byte) (int, error) {
	for sent := 0; sent < len(data); sent += chunkSize {
		if err := send(engine.Answer{IsChunk: true, Data: data[sent:min(sent+chunkSize, len(data))]}); err != nil {
			return sent, err
		}
	}
	return len(data), nil
}

// digest hashes files of the content's own source, one at a time.
func (o *oracle) digest(ctx context.Context, names []string) (string, error) {
	sums := make(map[string]filetree.Sum, len(names))
	for _, name := range names {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		var err error
		if sums[name], err = o.opened[engine.OwnSource].Sum(name); err != nil {
			return "", err
		}
	}
	return filetree.DigestOfSums(sums), nil
}
