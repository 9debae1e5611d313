package git

import (
	"encoding/binary"
	"io"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

// deltaCacheSize is the memory that one reader may use to cache the base objects of deltas.
const deltaCacheSize = 8 * cache.MiByte

// pack is a Git packfile on disk, with its index in memory.
type pack struct {
	file  *os.File
	index *idxfile.MemoryIndex
	// commit is the commit that the pack was fetched for, and tree is the root directory of that commit.
	commit, tree  plumbing.Hash
	size, objects int64
	// subject and author describe the commit.
	subject, author string
}

// receivePack stores and indexes a pack. It returns an error if the unpacked objects would be larger than limit.
func receivePack(stream io.Reader, dir string, limit int64) (*pack, error) {
	file, err := filetree.NewUnlinkedFile(dir)
	if err != nil {
		return nil, err
	}
	p := &pack{file: file}
	if err := p.store(stream, limit); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *pack) store(stream io.Reader, limit int64) error {
	limited := &io.LimitedReader{R: stream, N: limit}
	stored := io.TeeReader(limited, p.file)
	objects, err := scanObjects(stored, limit)
	if err == nil {
		_, err = io.Copy(io.Discard, stored)
	}
	if limited.N == 0 {
		return upstream.TooLarge(limit)
	}
	if err != nil {
		return err
	}
	p.size, p.objects = limit-limited.N, objects

	if _, err := p.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	var indexer idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(p.file), &indexer)
	if err != nil {
		return err
	}
	if _, err := parser.Parse(); err != nil {
		return err
	}
	p.index, err = indexer.Index()
	return err
}

// scanObjects counts the objects of a pack as they arrive, and returns an error as soon as their total size exceeds limit. The
// parser of go-git cannot do this check, because it loads each object into memory first.
func scanObjects(stream io.Reader, limit int64) (int64, error) {
	scanner := packfile.NewScanner(stream)
	_, objects, err := scanner.Header()
	if err != nil {
		return 0, err
	}
	remaining := uint64(limit)
	for range objects {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return 0, err
		}
		size := max(uint64(header.Length), filetree.MinObjectSize)
		if size > remaining {
			return 0, upstream.TooLarge(limit)
		}
		var start deltaHeader
		if _, _, err := scanner.NextObject(&start); err != nil {
			return 0, err
		}
		if header.Type.IsDelta() {
			size = max(size, start.resultSize())
		}
		if size > remaining {
			return 0, upstream.TooLarge(limit)
		}
		remaining -= size
	}
	return int64(objects), nil
}

// deltaHeader is a writer that keeps only the first bytes written to it. In a delta, these bytes encode the size of the base
// object and the size of the result.
type deltaHeader struct {
	bytes  [2 * binary.MaxVarintLen64]byte
	length int
}

func (h *deltaHeader) Write(p []byte) (int, error) {
	h.length += copy(h.bytes[h.length:], p)
	return len(p), nil
}

func (h *deltaHeader) resultSize() uint64 {
	_, skip := binary.Uvarint(h.bytes[:])
	size, _ := binary.Uvarint(h.bytes[max(skip, 0):])
	return size
}

// find returns the commit in the pack whose hash starts with prefix. It returns an error unless exactly one commit matches.
func (p *pack) find(prefix string) (plumbing.Hash, error) {
	entries, err := p.index.Entries()
	if err != nil {
		return plumbing.ZeroHash, err
	}
	var found []plumbing.Hash
	for entry, err := entries.Next(); err == nil; entry, err = entries.Next() {
		if !strings.HasPrefix(entry.Hash.String(), prefix) {
			continue
		}
		if encoded, err := p.reader().Get(entry.Hash); err == nil && encoded.Type() == plumbing.CommitObject {
			found = append(found, entry.Hash)
		}
	}
	switch len(found) {
	case 0:
		return plumbing.ZeroHash, ErrNoCommit
	case 1:
		return found[0], nil
	}
	return plumbing.ZeroHash, upstream.SafeError("the abbreviated hash matches several commits; use a longer hash")
}

func (p *pack) Size() int64 { return p.size + p.objects*filetree.IndexEntrySize }

// reader returns a reader for the pack's objects. The reader does not need to be closed.
func (p *pack) reader() *packfile.Packfile {
	return packfile.NewPackfileWithCache(p.index, nil, p.view(), cache.NewObjectLRU(deltaCacheSize), 0)
}

func (p *pack) Close() {
	// The error can be ignored, because closing deletes the file anyway.
	_ = p.file.Close()
}

// view returns the pack's file with its own read position, so that several readers can use the pack concurrently.
func (p *pack) view() fileView {
	return fileView{p.file, io.NewSectionReader(p.file, 0, p.size)}
}

// fileView implements the file interface that go-git requires. Lock and Unlock do nothing, because no other process
// can open the file.
type fileView struct {
	*os.File
	section *io.SectionReader
}

func (v fileView) Read(data []byte) (int, error) { return v.section.Read(data) }
func (v fileView) Seek(offset int64, whence int) (int64, error) {
	return v.section.Seek(offset, whence)
}
func (fileView) Lock() error   { return nil }
func (fileView) Unlock() error { return nil }
