package filetree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

// Download is one version of a source, on disk. It is safe for concurrent use.
type Download struct {
	Description
	// include lists the paths that the download contains, if it is only a part of a source.
	include []string

	content Content
	version upstream.Version
	limit   int64
	// sums maps a blobKey to its Sum, so that each file is hashed only once for all Releases that use the same version.
	sums sync.Map
}

// blobKey identifies the content of a file: by its object hash in a Git repository, or by its offset and size in an archive.
type blobKey struct {
	hash         plumbing.Hash
	offset, size int64
}

// NewDownload takes ownership of the content of a version. limit is the maximum number of bytes that one Reader may read.
func NewDownload(fetched Content, version upstream.Version, limit int64) *Download {
	return &Download{Description: fetched.Describe(), content: fetched, version: version, limit: limit}
}

// Close frees the download's disk space. The download cannot be read afterwards.
func (d *Download) Close() {
	d.content.Close()
}

// Size returns the approximate number of bytes of disk and memory that the download uses.
func (d *Download) Size() int64 {
	return d.content.Size()
}

// Reader reads the files of a Download. It does not keep their contents in memory, and it is not safe for concurrent use.
//
// Paths are slash-separated and relative to the root of the source, which is ".". For a path that does not exist, the methods
// return fs.ErrNotExist. For a path that is a broken symlink or passes through a broken symlink, they return a BrokenLink.
type Reader struct {
	download *Download
	resolver
	// copied contains the files whose size has already been charged to copyBudget.
	copied     sets.Set[string]
	copyBudget Budget
}

// NewReader returns a Reader. A Reader caches the directories that it has read, so it should not be kept for long.
func (d *Download) NewReader() *Reader {
	return &Reader{
		download: d, copied: sets.New[string](), copyBudget: Budget{limit: d.limit},
		resolver: resolver{tree: d.content.Open(), memory: Budget{limit: d.limit}, targets: map[*Node]string{}},
	}
}

// Contents lists the files and broken symlinks at or under a path. Each list is sorted by name.
type Contents struct {
	Files []string
	// Executable lists the Files that have the executable bit set.
	Executable  []string
	BrokenLinks []BrokenLink
}

// IsDir reports whether a path is a directory rather than a file.
func (r *Reader) IsDir(name string) (bool, error) {
	found, _, err := r.find(name)
	return err == nil && found.Mode == filemode.Dir, r.withVersion(err)
}

// List returns the files and broken symlinks at or under a path. It does not read the contents of any file.
func (r *Reader) List(ctx context.Context, name string) (Contents, error) {
	found, name, err := r.find(name)
	if err != nil {
		return Contents{}, r.withVersion(err)
	}
	if !IsIncluded(name, r.download.include) {
		return Contents{}, notIncludedError(name)
	}
	w := &walker{resolver: &r.resolver, names: Budget{limit: r.download.limit}, inProgress: sets.New[*Node]()}
	if err := w.walk(ctx, found, name); err != nil {
		return Contents{}, r.withVersion(err)
	}
	slices.Sort(w.contents.Files)
	slices.Sort(w.contents.Executable)
	slices.SortFunc(w.contents.BrokenLinks, func(a, b BrokenLink) int { return strings.Compare(a.Name, b.Name) })
	return w.contents, nil
}

// Copy writes the content of a file.
func (r *Reader) Copy(to io.Writer, name string) error {
	file, err := r.findFile(name)
	if err != nil {
		return r.withVersion(err)
	}
	if !r.copied.Has(name) {
		r.copied.Insert(name)
		to = io.MultiWriter(&r.copyBudget, to)
	}
	return r.withVersion(r.tree.Copy(to, file))
}

// Sum hashes the content of a file.
func (r *Reader) Sum(name string) (Sum, error) {
	file, err := r.findFile(name)
	if err != nil {
		return Sum{}, r.withVersion(err)
	}
	key := blobKey{file.Hash, file.offset, file.size}
	if known, found := r.download.sums.Load(key); found {
		return known.(Sum), nil
	}
	hash := sha256.New()
	if err := r.tree.Copy(hash, file); err != nil {
		return Sum{}, r.withVersion(err)
	}
	sum := Sum(hash.Sum(nil))
	r.download.sums.Store(key, sum)
	return sum, nil
}

func (r *Reader) findFile(name string) (*Node, error) {
	found, name, err := r.find(name)
	if err == nil && found.Mode == filemode.Dir {
		return nil, fmt.Errorf("path %q is a directory", name)
	}
	return found, err
}

// withVersion adds the version of the source to an error.
func (r *Reader) withVersion(err error) error {
	if _, isBroken := errors.AsType[BrokenLink](err); isBroken {
		return fmt.Errorf("in %s, %w", r.download.version, err)
	} else if err != nil {
		return fmt.Errorf("%w in %s", err, r.download.version)
	}
	return nil
}

// walker lists a directory recursively.
type walker struct {
	*resolver
	contents Contents
	names    Budget
	// inProgress contains the directories that are currently being listed. Reaching such a directory again means
	// that there is a symlink loop.
	inProgress sets.Set[*Node]
}

// walk adds the files and broken symlinks at or under n to w.contents. name is the path by which n was reached.
func (w *walker) walk(ctx context.Context, n *Node, name string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := w.names.Spend(MinObjectSize + int64(len(name))); err != nil {
		return err
	}
	target, err := w.follow(n, new(0))
	if err == nil && (w.inProgress.Has(target) || target.contains(n.Parent)) {
		err = LinkLoops
	}
	if problem, isBroken := errors.AsType[LinkProblem](err); isBroken {
		w.contents.BrokenLinks = append(w.contents.BrokenLinks, BrokenLink{name, problem})
		return nil
	} else if err != nil {
		return err
	}
	switch target.Mode {
	case filemode.Submodule:
	case filemode.Dir:
		return w.walkDirectory(ctx, target, name)
	case filemode.Executable:
		w.contents.Files, w.contents.Executable = append(w.contents.Files, name), append(w.contents.Executable, name)
	default:
		w.contents.Files = append(w.contents.Files, name)
	}
	return nil
}

func (w *walker) walkDirectory(ctx context.Context, dir *Node, name string) error {
	w.inProgress.Insert(dir)
	defer w.inProgress.Delete(dir)
	if err := w.tree.List(dir, &w.memory); err != nil {
		return err
	}
	for _, child := range dir.Children {
		if err := w.walk(ctx, child, path.Join(name, child.Name)); err != nil {
			return err
		}
	}
	return nil
}
