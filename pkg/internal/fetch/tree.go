package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// maxLinks is how many symlinks one path may lead through, as on Linux.
const maxLinks = 40

var (
	errMissing = errors.New("does not exist")
	errEscape  = errors.New("leads out of the repository through a symlink")
	errLoop    = errors.New("leads into a loop of symlinks")
)

// cleanPaths gives each set of paths one spelling. A leading slash means the root of the repository.
func cleanPaths(paths []string) ([]string, error) {
	var cleaned []string
	for _, given := range paths {
		name := path.Clean(strings.TrimLeft(given, "/"))
		if !fs.ValidPath(name) {
			return nil, fmt.Errorf("path %q leads out of the repository", given)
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
	// entered is set while the directory is being collected. To meet it again is a loop.
	entered bool
}

// treeReader collects files from one commit.
type treeReader struct {
	objects *packfile.Packfile
	files   map[string][]byte
	// Git stores equal content once, so a small pack can hold a huge tree, and the limit applies again here.
	size, limit int64
}

func readFiles(ctx context.Context, objects *packfile.Packfile, hash plumbing.Hash, paths []string, limit int64) (map[string][]byte, error) {
	var commit object.Commit
	encoded, err := objects.Get(hash)
	if err == nil {
		err = commit.Decode(encoded)
	}
	if err != nil {
		return nil, fmt.Errorf("reading commit %s: %w", hash, err)
	}
	root := &node{TreeEntry: object.TreeEntry{Mode: filemode.Dir, Hash: commit.TreeHash}}
	r := &treeReader{objects: objects, files: map[string][]byte{}, limit: limit}
	for _, name := range paths {
		if err := r.collectPath(ctx, root, name); err != nil {
			return nil, fmt.Errorf("%w in commit %s", err, hash)
		}
	}
	return r.files, nil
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
		if _, seen := r.files[name]; !seen {
			r.files[name], err = r.content(n)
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
	if err := r.load(dir); err != nil {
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
	target, err := r.content(link)
	if err != nil {
		return nil, err
	}
	if path.IsAbs(string(target)) {
		return nil, errEscape
	}
	return r.resolve(link.parent, string(target), links)
}

func (r *treeReader) child(dir *node, name string) (*node, error) {
	if err := r.load(dir); err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(dir.children, name, func(n *node, name string) int { return strings.Compare(n.Name, name) })
	if !found {
		return nil, errMissing
	}
	return dir.children[i], nil
}

func (r *treeReader) load(dir *node) error {
	if dir.children != nil {
		return nil
	}
	encoded, err := r.object(dir)
	if err != nil {
		return err
	}
	var tree object.Tree
	if err := tree.Decode(encoded); err != nil {
		return err
	}
	dir.children = make([]*node, len(tree.Entries))
	for i, entry := range tree.Entries {
		if entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") {
			return fmt.Errorf("%q is not a valid file name", entry.Name)
		}
		dir.children[i] = &node{TreeEntry: entry, parent: dir}
	}
	slices.SortFunc(dir.children, func(a, b *node) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func (r *treeReader) content(n *node) ([]byte, error) {
	encoded, err := r.object(n)
	if err != nil {
		return nil, err
	}
	reader, err := encoded.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	content := make([]byte, encoded.Size())
	_, err = io.ReadFull(reader, content)
	return content, err
}

func (r *treeReader) object(n *node) (plumbing.EncodedObject, error) {
	encoded, err := r.objects.Get(n.Hash)
	if err != nil {
		return nil, fmt.Errorf("reading %q: %w", n.Name, err)
	}
	return encoded, r.count(encoded.Size())
}

func (r *treeReader) count(size int64) error {
	if r.size += size; r.size > r.limit {
		return tooLarge(r.limit)
	}
	return nil
}
