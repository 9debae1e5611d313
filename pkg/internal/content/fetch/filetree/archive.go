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
	ErrNotArchive upstream.SafeError = "the downloaded file is not a tar or tar.gz archive"
	// maxPath is Linux's limit on the length of a path.
	maxPath = 4096
)

var gzipMagic = []byte{0x1f, 0x8b}

// Archive is an unpacked chart or bundle. The directory tree is kept in memory and the contents of all files are stored in a
// single temporary file, so no name from the archive is ever used on a file system.
type Archive struct {
	file     *os.File
	revision string
	isChart  bool
	root     *Node
	// byPath is used only while unpacking.
	byPath map[string]*Node
	// stored is the length of the temporary file. counted is the number of bytes that count towards the limit.
	stored, counted, limit int64
	nodes                  int64
}

// Unpack creates an empty archive, calls fill to add the files, and returns the result. If isChart is true and the chart is in a
// top-level directory, that directory becomes the root.
func Unpack(options *upstream.Options, revision string, isChart bool, fill func(*Archive) error) (Content, error) {
	file, err := NewUnlinkedFile(options.Dir)
	if err != nil {
		return nil, err
	}
	a := &Archive{file: file, revision: revision, isChart: isChart, root: &Node{}, limit: options.MaxSize}
	a.root.Mode, a.byPath = filemode.Dir, map[string]*Node{".": a.root}
	if err := fill(a); err != nil {
		a.Close()
		return nil, err
	}
	for _, dir := range a.byPath {
		SortByName(dir.Children)
	}
	if charts := slices.DeleteFunc(slices.Clone(a.root.Children), isNotChart); isChart && isNotChart(a.root) && len(charts) == 1 {
		a.root, charts[0].Parent = charts[0], nil
	}
	a.byPath = nil
	return a, nil
}

func isNotChart(dir *Node) bool {
	return !slices.ContainsFunc(dir.Children, func(child *Node) bool { return child.Name == "Chart.yaml" })
}

// AddTar adds the entries of a tar archive, and reads the stream to its end.
func (a *Archive) AddTar(stream io.Reader) error {
	packed := &io.LimitedReader{R: stream, N: a.limit}
	buffered := bufio.NewReader(packed)
	unpacked := &io.LimitedReader{R: buffered, N: a.limit}
	// The error of Peek can be ignored, because the next read returns it again.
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

// addEntry adds a directory, a file or a link. It skips other types of entry, such as devices.
func (a *Archive) addEntry(header *tar.Header, body io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		_, err := a.ensureNode(header.Name, filemode.Dir)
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
			return entryError(header.Name, "is a hard link to a file that is not in the archive")
		}
		link, err := a.ensureNode(header.Name, original.Mode)
		if err == nil {
			link.offset, link.size = original.offset, original.size
		}
		return err
	}
	return nil
}

// AddFile adds a file, or a symlink whose target is the body.
func (a *Archive) AddFile(name string, mode filemode.FileMode, size int64, body io.Reader) error {
	if err := a.countBytes(size); err != nil {
		return err
	}
	file, err := a.ensureNode(name, mode)
	if err != nil {
		return err
	}
	file.offset, file.size = a.stored, size
	a.stored += size
	_, err = io.CopyN(a.file, body, size)
	return err
}

// ensureNode returns the node for a path, and creates the node and its parent directories if they do not exist. As in tar, a
// later file replaces an earlier file that has the same name.
func (a *Archive) ensureNode(given string, mode filemode.FileMode) (*Node, error) {
	// Old versions of Helm on Windows wrote backslashes.
	name := path.Clean(strings.ReplaceAll(given, `\`, "/"))
	if !fs.ValidPath(name) || len(name) > maxPath {
		return nil, entryError(given, "is not a path within the archive")
	}
	if existing := a.byPath[name]; existing != nil {
		if (existing.Mode == filemode.Dir) != (mode == filemode.Dir) {
			return nil, entryError(given, "is both a directory and a file or a link")
		}
		existing.Mode = mode
		return existing, nil
	}
	// Every node stays in memory, so each node counts as extra bytes. This limits the number of nodes as well as their size.
	if err := a.countBytes(IndexEntrySize + int64(len(name))); err != nil {
		return nil, err
	}
	parent, err := a.ensureNode(path.Dir(name), filemode.Dir)
	if err != nil {
		return nil, err
	}
	node := &Node{Parent: parent}
	node.Name, node.Mode = strings.Clone(path.Base(name)), mode
	parent.Children, a.byPath[name] = append(parent.Children, node), node
	a.nodes++
	return node, nil
}

func entryError(name, problem string) error {
	return upstream.SafeError(fmt.Sprintf("archive entry %q %s", text.TruncateTo(name, 200), problem))
}

// CheckSize returns an error if a packed stream of this size exceeds the limit. Callers use it to avoid downloading the stream.
func (a *Archive) CheckSize(size int64) error {
	if size > a.limit {
		return upstream.TooLarge(a.limit)
	}
	return nil
}

func (a *Archive) countBytes(size int64) error {
	if size < 0 || size > a.limit-a.counted {
		return upstream.TooLarge(a.limit)
	}
	a.counted += size
	return nil
}

// Describe returns the version, and whether the archive is a packaged chart.
func (a *Archive) Describe() Description {
	return Description{Revision: a.revision, Packaged: a.isChart}
}

// Open returns the archive itself, which never changes once it is unpacked.
func (a *Archive) Open() Tree { return a }

// Size returns the approximate number of bytes of disk and memory that the archive uses.
func (a *Archive) Size() int64 { return a.stored + a.nodes*IndexEntrySize }

// Close frees the archive's disk space.
func (a *Archive) Close() { a.file.Close() }

// Root returns the root directory.
func (a *Archive) Root() *Node { return a.root }

// List does nothing, because all directories are in memory.
func (*Archive) List(*Node, *Budget) error { return nil }

// Copy writes a file's content, or a symlink's target.
func (a *Archive) Copy(to io.Writer, file *Node) error {
	_, err := io.CopyN(to, io.NewSectionReader(a.file, file.offset, file.size), file.size)
	return err
}
