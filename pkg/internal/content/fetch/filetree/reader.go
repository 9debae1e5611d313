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
	// Revision is that of the Version, with an abbreviated hash in full.
	Revision string
	// Packaged reports whether the source is a chart that came as an archive.
	Packaged bool

	content Content
	version upstream.Version
	limit   int64
	// sums maps a blobKey to its Sum, so that the Releases of one commit hash each file once.
	sums sync.Map
}

// blobKey identifies the content of a file: by its hash in Git, and by its place in an archive.
type blobKey struct {
	hash         plumbing.Hash
	offset, size int64
}

// NewDownload takes over the content of a version. limit is the most bytes that one Reader may read from it.
func NewDownload(fetched Content, version upstream.Version, limit int64) *Download {
	download := &Download{content: fetched, version: version, limit: limit}
	download.Revision, download.Packaged = fetched.Describe()
	return download
}

// Close frees the download's disk space. It cannot be read afterwards.
func (d *Download) Close() {
	d.content.Close()
}

// Size is about the bytes of disk and memory that the download takes.
func (d *Download) Size() int64 {
	return d.content.Weight()
}

// Reader reads the files of a Download, and keeps the content of none of them. One goroutine may use it at a time.
//
// Paths are slash-separated, and begin at the root of the source, which is ".". A path that is not there gives
// fs.ErrNotExist. A path that is a broken symlink, or leads through one, gives a BrokenLink.
type Reader struct {
	download *Download
	resolver
	// copied holds the files that have been charged to copyBudget.
	copied     sets.Set[string]
	copyBudget Budget
}

// NewReader returns a Reader. A Reader remembers the directories that it has seen, so it should not be kept for long.
func (d *Download) NewReader() *Reader {
	return &Reader{
		download: d, copied: sets.New[string](), copyBudget: Budget{limit: d.limit},
		resolver: resolver{tree: d.content.Open(), memory: Budget{limit: d.limit}, targets: map[*Node]string{}},
	}
}

// Contents is what lies at or under a path. Each list is sorted by name.
type Contents struct {
	Files []string
	// Executable are the Files that have that mode.
	Executable  []string
	BrokenLinks []BrokenLink
}

// IsDir reports whether a path is a directory rather than a file.
func (r *Reader) IsDir(name string) (bool, error) {
	found, _, err := r.find(name)
	return err == nil && found.Mode == filemode.Dir, r.locate(err)
}

// List returns what lies at or under a path, without reading any file.
func (r *Reader) List(ctx context.Context, name string) (Contents, error) {
	found, name, err := r.find(name)
	if err != nil {
		return Contents{}, r.locate(err)
	}
	w := &walker{resolver: &r.resolver, names: Budget{limit: r.download.limit}, entered: sets.New[*Node]()}
	if err := w.walk(ctx, found, name); err != nil {
		return Contents{}, r.locate(err)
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
		return r.locate(err)
	}
	if !r.copied.Has(name) {
		r.copied.Insert(name)
		to = io.MultiWriter(&r.copyBudget, to)
	}
	return r.locate(r.tree.Copy(to, file))
}

// Sum hashes the content of a file.
func (r *Reader) Sum(name string) (Sum, error) {
	file, err := r.findFile(name)
	if err != nil {
		return Sum{}, r.locate(err)
	}
	key := blobKey{file.Hash, file.offset, file.size}
	if known, found := r.download.sums.Load(key); found {
		return known.(Sum), nil
	}
	hash := sha256.New()
	if err := r.tree.Copy(hash, file); err != nil {
		return Sum{}, r.locate(err)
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

// locate adds the version to an error.
func (r *Reader) locate(err error) error {
	if _, isBroken := errors.AsType[BrokenLink](err); isBroken {
		return fmt.Errorf("in %s, %w", r.download.version, err)
	} else if err != nil {
		return fmt.Errorf("%w in %s", err, r.download.version)
	}
	return nil
}

// walker lists a directory to any depth.
type walker struct {
	*resolver
	contents Contents
	names    Budget
	// entered holds the directories that are being listed. To meet one of them again is a loop.
	entered sets.Set[*Node]
}

// walk adds what lies at or under n, which is reached as name.
func (w *walker) walk(ctx context.Context, n *Node, name string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := w.names.Spend(MinObjectSize + int64(len(name))); err != nil {
		return err
	}
	target, err := w.follow(n, new(0))
	if err == nil && (w.entered.Has(target) || target.contains(n.Parent)) {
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
	w.entered.Insert(dir)
	defer w.entered.Delete(dir)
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
