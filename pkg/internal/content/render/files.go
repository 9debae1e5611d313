package render

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// Source opens the files of a source. It may have to download them first, so a render gives up its slot in the pool
// if the call is slow.
type Source func(ctx context.Context) (Files, error)

// Files reads a source that is on disk or in memory, like a filetree.Reader. For a path that does not exist, the methods return
// an error that matches fs.ErrNotExist. Any other error fails the render, and is returned to the caller unchanged.
type Files interface {
	IsDir(name string) (bool, error)
	List(ctx context.Context, name string) (filetree.Contents, error)
	Copy(to io.Writer, name string) error
	Sum(name string) (filetree.Sum, error)
}

// InMemory returns a Source of files that are keyed by their slash-separated paths.
func InMemory(files map[string][]byte) Source {
	return func(context.Context) (Files, error) { return memoryFiles(files), nil }
}

type memoryFiles map[string][]byte

func (m memoryFiles) IsDir(name string) (bool, error) {
	kind := engine.MemorySource(m).Stat(name)
	if kind == engine.PathMissing {
		return false, fmt.Errorf("path %q does not exist: %w", name, fs.ErrNotExist)
	}
	return kind == engine.PathDirectory, nil
}

func (m memoryFiles) List(_ context.Context, name string) (filetree.Contents, error) {
	return engine.MemorySource(m).List(name), nil
}

func (m memoryFiles) Copy(to io.Writer, name string) error {
	data, found := m[name]
	if !found {
		return fs.ErrNotExist
	}
	_, err := to.Write(data)
	return err
}

func (m memoryFiles) Sum(name string) (filetree.Sum, error) {
	data, found := m[name]
	if !found {
		return filetree.Sum{}, fs.ErrNotExist
	}
	return sha256.Sum256(data), nil
}
