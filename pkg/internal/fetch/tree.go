package fetch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// maxLinks is how many symlinks one path may lead through, as on Linux.
const maxLinks = 40

var (
	errMissing = missing{}
	errEscape  = errors.New("leads out of the source through a symlink")
	errLoop    = errors.New("leads into a loop of symlinks")
)

// missing is fs.ErrNotExist, in words that follow a path.
type missing struct{}

func (missing) Error() string { return "does not exist" }
func (missing) Unwrap() error { return fs.ErrNotExist }

// cleanPaths gives each set of paths one spelling. A leading slash means the root of the source.
func cleanPaths(paths []string) ([]string, error) {
	var cleaned []string
	for _, given := range paths {
		name := path.Clean(strings.TrimLeft(given, "/"))
		if !fs.ValidPath(name) {
			return nil, fmt.Errorf("path %q leads out of the source", given)
		}
		cleaned = append(cleaned, name)
	}
	slices.Sort(cleaned)
	return slices.Compact(cleaned), nil
}

// node is a file, directory or symlink at its real place in the tree.
type node struct {
	object.TreeEntry
	parent   *node
	children []*node // sorted by name; nil until loaded
	// offset and size place a file in an archive.
	offset, size int64
	// entered is set while the directory is being collected. To meet it again is a loop.
	entered bool
}

func sortByName(nodes []*node) {
	slices.SortFunc(nodes, func(a, b *node) int { return strings.Compare(a.Name, b.Name) })
}

// tree is the files of a commit or of an archive.
type tree interface {
	// root also returns a snapshot of no files.
	root() (*node, Snapshot)
	// list fills in a directory's children.
	list(dir *node, spend budget) error
	// read returns a file's content, or a symlink's target.
	read(file *node, spend budget) ([]byte, error)
}

// budget is asked before bytes are read.
type budget func(size int64) error

// treeReader collects files from one tree.
type treeReader struct {
	tree     tree
	snapshot *Snapshot
	// Equal or linked content is stored once, so a small download can hold a huge tree, and the limit applies again here.
	size, limit int64
}

func readFiles(ctx context.Context, whole content, paths []string, limit int64) (*Snapshot, error) {
	opened, err := whole.open()
	if err != nil {
		return nil, err
	}
	root, snapshot := opened.root()
	snapshot.Files, snapshot.Executable = map[string][]byte{}, map[string]bool{}
	r := &treeReader{tree: opened, limit: limit, snapshot: &snapshot}
	for _, name := range paths {
		if err := r.collectPath(ctx, root, name); err != nil {
			return nil, err
		}
	}
	return r.snapshot, nil
}

func (r *treeReader) collectPath(ctx context.Context, root *node, name string) error {
	found, err := r.resolve(root, name, new(0))
	if err != nil {
		return pathError(name, err)
	}
	if found.Mode == filemode.Submodule {
		return fmt.Errorf("submodules are not fetched, and path %q is one", name)
	}
	return r.collect(ctx, found, name)
}

func pathError(name string, err error) error {
	if errors.Is(err, errMissing) || errors.Is(err, errEscape) || errors.Is(err, errLoop) {
		return fmt.Errorf("path %q %w", name, err)
	}
	return err
}

// collect adds the files at or under n, which is reached as name.
func (r *treeReader) collect(ctx context.Context, n *node, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := r.count(minObjectSize + int64(len(name))); err != nil {
		return err
	}
	var err error
	switch n.Mode {
	case filemode.Submodule:
	case filemode.Dir:
		err = r.collectDirectory(ctx, n, name)
	case filemode.Symlink:
		target, err := r.follow(n, new(0))
		if errors.Is(err, errMissing) {
			return nil
		}
		if err != nil {
			return pathError(name, err)
		}
		return r.collect(ctx, target, name)
	default:
		if _, seen := r.snapshot.Files[name]; !seen {
			r.snapshot.Files[name], err = r.tree.read(n, r.count)
		}
		if n.Mode == filemode.Executable {
			r.snapshot.Executable[name] = true
		}
	}
	return err
}

func (r *treeReader) collectDirectory(ctx context.Context, dir *node, name string) error {
	if dir.entered {
		return pathError(name, errLoop)
	}
	dir.entered = true
	defer func() { dir.entered = false }()
	if err := r.tree.list(dir, r.count); err != nil {
		return err
	}
	for _, child := range dir.children {
		if err := r.collect(ctx, child, path.Join(name, child.Name)); err != nil {
			return err
		}
	}
	return nil
}

// resolve walks from a directory along a relative path as a file system would. links counts the symlinks followed.
func (r *treeReader) resolve(at *node, name string, links *int) (*node, error) {
	for part := range strings.SplitSeq(name, "/") {
		var err error
		switch {
		case at.Mode != filemode.Dir:
			err = errMissing
		case part == "" || part == ".":
		case part == ".." && at.parent == nil:
			err = errEscape
		case part == "..":
			at = at.parent
		default:
			if at, err = r.child(at, part); err == nil && at.Mode == filemode.Symlink {
				at, err = r.follow(at, links)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return at, nil
}

func (r *treeReader) follow(link *node, links *int) (*node, error) {
	if *links++; *links > maxLinks {
		return nil, errLoop
	}
	target, err := r.tree.read(link, r.count)
	if err != nil {
		return nil, err
	}
	if path.IsAbs(string(target)) {
		return nil, errEscape
	}
	return r.resolve(link.parent, string(target), links)
}

func (r *treeReader) child(dir *node, name string) (*node, error) {
	if err := r.tree.list(dir, r.count); err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(dir.children, name, func(n *node, name string) int { return strings.Compare(n.Name, name) })
	if !found {
		return nil, errMissing
	}
	return dir.children[i], nil
}

func (r *treeReader) count(size int64) error {
	if r.size += size; r.size > r.limit {
		return tooLarge(r.limit)
	}
	return nil
}
