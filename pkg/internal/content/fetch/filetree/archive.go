package filetree

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	ErrNotArchive upstream.Refusal = "it is not a tar archive, plain or gzipped"
	// maxPath is Linux's limit on the length of a path.
	maxPath = 4096
)

var gzipMagic = []byte{0x1f, 0x8b}

// Archive is an unpacked chart or bundle. Its tree is in memory and all its bytes in one file, so no name in it ever reaches a file system.
type Archive struct {
	file     *os.File
	revision string
	isChart  bool
	top      *Node
	// byPath serves the unpacking only.
	byPath map[string]*Node
	// stored is the length of the file. counted is what counts against the limit.
	stored, counted, limit int64
	nodes                  int64
}

// Unpack returns the archive that fill adds to. A chart's one directory becomes its root.
func Unpack(options *upstream.Options, revision string, isChart bool, fill func(*Archive) error) (Content, error) {
	file, err := NamelessFile(options.Dir)
	if err != nil {
		return nil, err
	}
	a := &Archive{file: file, revision: revision, isChart: isChart, top: &Node{}, limit: options.MaxSize}
	a.top.Mode, a.byPath = filemode.Dir, map[string]*Node{".": a.top}
	if err := fill(a); err != nil {
		a.Close()
		return nil, err
	}
	for _, dir := range a.byPath {
		SortByName(dir.Children)
	}
	if charts := slices.DeleteFunc(slices.Clone(a.top.Children), isNoChart); isChart && isNoChart(a.top) && len(charts) == 1 {
		a.top, charts[0].Parent = charts[0], nil
	}
	a.byPath = nil
	return a, nil
}

func isNoChart(dir *Node) bool {
	return !slices.ContainsFunc(dir.Children, func(child *Node) bool { return child.Name == "Chart.yaml" })
}

// AddTar adds the entries of a tar archive, and reads the stream to its end.
func (a *Archive) AddTar(stream io.Reader) error {
	packed := &io.LimitedReader{R: stream, N: a.limit}
	buffered := bufio.NewReader(packed)
	unpacked := &io.LimitedReader{R: buffered, N: a.limit}
	// An error comes again with the next read.
	if magic, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(magic, gzipMagic) {
		var err error
		if unpacked.R, err = gzip.NewReader(buffered); err != nil {
			return ErrNotArchive
		}
	}
	err := a.addEntries(tar.NewReader(unpacked))
	if err == nil {
		_, err = io.Copy(io.Discard, buffered)
	}
	switch {
	case packed.N == 0 || unpacked.N == 0:
		return upstream.TooLarge(a.limit)
	case errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF) && a.nodes == 0:
		return ErrNotArchive
	}
	return err
}

func (a *Archive) addEntries(entries *tar.Reader) error {
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = a.addEntry(header, entries)
		}
		if err != nil {
			return err
		}
	}
}

// addEntry passes by devices and the like.
func (a *Archive) addEntry(header *tar.Header, body io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		_, err := a.place(header.Name, filemode.Dir)
		return err
	case tar.TypeReg, tar.TypeGNUSparse:
		mode := filemode.Regular
		if header.Mode&0o100 != 0 {
			mode = filemode.Executable
		}
		return a.AddFile(header.Name, mode, header.Size, body)
	case tar.TypeSymlink:
		return a.AddFile(header.Name, filemode.Symlink, int64(len(header.Linkname)), strings.NewReader(header.Linkname))
	case tar.TypeLink:
		original := a.byPath[path.Clean(header.Linkname)]
		if original == nil || original.Mode == filemode.Dir {
			return badEntry(header.Name, "is a hard link to no file of the archive")
		}
		link, err := a.place(header.Name, original.Mode)
		if err == nil {
			link.offset, link.size = original.offset, original.size
		}
		return err
	}
	return nil
}

// AddFile adds a file, or a symlink whose target is the body.
func (a *Archive) AddFile(name string, mode filemode.FileMode, size int64, body io.Reader) error {
	if err := a.count(size); err != nil {
		return err
	}
	file, err := a.place(name, mode)
	if err != nil {
		return err
	}
	file.offset, file.size = a.stored, size
	a.stored += size
	_, err = io.CopyN(a.file, body, size)
	return err
}

// place returns the node of a path, and makes the directories above it. As in tar, a later file replaces an earlier one.
func (a *Archive) place(given string, mode filemode.FileMode) (*Node, error) {
	// Helm on Windows once wrote backslashes.
	name := path.Clean(strings.ReplaceAll(given, `\`, "/"))
	if !fs.ValidPath(name) || len(name) > maxPath {
		return nil, badEntry(given, "is not a path within the archive")
	}
	if existing := a.byPath[name]; existing != nil {
		if (existing.Mode == filemode.Dir) != (mode == filemode.Dir) {
			return nil, badEntry(given, "is both a directory and a file or a link")
		}
		existing.Mode = mode
		return existing, nil
	}
	// Each node stays in memory, so their number is bounded more tightly than their bytes.
	if err := a.count(IndexWeight + int64(len(name))); err != nil {
		return nil, err
	}
	parent, err := a.place(path.Dir(name), filemode.Dir)
	if err != nil {
		return nil, err
	}
	placed := &Node{Parent: parent}
	placed.Name, placed.Mode = strings.Clone(path.Base(name)), mode
	parent.Children, a.byPath[name] = append(parent.Children, placed), placed
	a.nodes++
	return placed, nil
}

func badEntry(name, problem string) error {
	return upstream.Refusal(fmt.Sprintf("its entry %q %s", text.ClipTo(name, 200), problem))
}

// CheckSize returns an error if a packed stream of this size is above the limit, so that it need not be downloaded.
func (a *Archive) CheckSize(size int64) error {
	if size > a.limit {
		return upstream.TooLarge(a.limit)
	}
	return nil
}

func (a *Archive) count(size int64) error {
	if size < 0 || size > a.limit-a.counted {
		return upstream.TooLarge(a.limit)
	}
	a.counted += size
	return nil
}

// Describe returns the version, and whether the archive is a packaged chart.
func (a *Archive) Describe() (revision string, packaged bool) { return a.revision, a.isChart }

// Open returns the archive itself, which never changes once it is unpacked.
func (a *Archive) Open() Tree { return a }

// Weight is about the bytes of disk and memory that the archive takes.
func (a *Archive) Weight() int64 { return a.stored + a.nodes*IndexWeight }

// Close frees the archive's disk space.
func (a *Archive) Close() { a.file.Close() }

// Root returns the top directory.
func (a *Archive) Root() *Node { return a.top }

// List does nothing, because all directories are in memory.
func (*Archive) List(*Node, *Budget) error { return nil }

// Copy writes a file's content, or a symlink's target.
func (a *Archive) Copy(to io.Writer, file *Node) error {
	_, err := io.CopyN(to, io.NewSectionReader(a.file, file.offset, file.size), file.size)
	return err
}
