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

// deltaCacheSize is the memory that one read may use for the bases of deltas.
const deltaCacheSize = 8 * cache.MiByte

// pack is a Git packfile on disk, with its index in memory.
type pack struct {
	file  *os.File
	index *idxfile.MemoryIndex
	// commit is the one that the pack was fetched for, and tree is its root directory.
	commit, tree  plumbing.Hash
	size, objects int64
}

// receivePack stores and indexes a pack, unless it would unpack to more than limit.
func receivePack(stream io.Reader, dir string, limit int64) (*pack, error) {
	file, err := filetree.NamelessFile(dir)
	if err != nil {
		return nil, err
	}
	p := &pack{file: file}
	if err := p.fill(stream, limit); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *pack) fill(stream io.Reader, limit int64) error {
	limited := &io.LimitedReader{R: stream, N: limit}
	stored := io.TeeReader(limited, p.file)
	objects, err := measure(stored, limit)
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

// measure counts a pack's objects as they arrive, and stops at the one that
// takes their size past limit. go-git's parser would hold it in memory first.
func measure(stream io.Reader, limit int64) (int64, error) {
	scanner := packfile.NewScanner(stream)
	_, objects, err := scanner.Header()
	if err != nil {
		return 0, err
	}
	left := uint64(limit)
	for range objects {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return 0, err
		}
		size := max(uint64(header.Length), filetree.MinObjectSize)
		if size > left {
			return 0, upstream.TooLarge(limit)
		}
		var start deltaHeader
		if _, _, err := scanner.NextObject(&start); err != nil {
			return 0, err
		}
		if header.Type.IsDelta() {
			size = max(size, start.resultSize())
		}
		if size > left {
			return 0, upstream.TooLarge(limit)
		}
		left -= size
	}
	return int64(objects), nil
}

// deltaHeader keeps the start of what is written to it. In a delta, that is the size of the base and of the result.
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

// find returns the one commit in the pack whose hash begins with prefix.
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
	return plumbing.ZeroHash, upstream.Refusal("several commits begin so; give more of the hash")
}

func (p *pack) Weight() int64 { return p.size + p.objects*filetree.IndexWeight }

// reader returns a reader of the pack's objects. It needs no closing.
func (p *pack) reader() *packfile.Packfile {
	return packfile.NewPackfileWithCache(p.index, nil, p.view(), cache.NewObjectLRU(deltaCacheSize), 0)
}

func (p *pack) Close() {
	// Closing discards the file, so a failure loses nothing.
	_ = p.file.Close()
}

// view returns the pack's file with a position of its own, so that several readers can use the pack at once.
func (p *pack) view() fileView {
	return fileView{p.file, io.NewSectionReader(p.file, 0, p.size)}
}

// fileView is a file as go-git wants it. No other process can open it, so it needs no lock.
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
