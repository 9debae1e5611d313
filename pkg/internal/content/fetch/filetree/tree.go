package filetree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

// maxLinks is the maximum number of symlinks that are followed to resolve one path. Linux has the same limit.
const maxLinks = 40

var errNotExist = notExistError{}

// notExistError wraps fs.ErrNotExist. Its text continues a sentence that starts with a path.
type notExistError struct{}

func (notExistError) Error() string { return "does not exist" }
func (notExistError) Unwrap() error { return fs.ErrNotExist }

// Node is a file, directory or symlink. Parent is the directory that really contains it, even if it was reached
// through a symlink.
type Node struct {
	object.TreeEntry
	Parent   *Node
	Children []*Node // sorted by name; nil until loaded
	// offset and size give the position of a file's content in an Archive.
	offset, size int64
}

// SortByName sorts the children of a directory. Every implementation of Tree must keep children in this order.
func SortByName(nodes []*Node) {
	slices.SortFunc(nodes, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
}

// contains reports whether other is n or a descendant of n.
func (n *Node) contains(other *Node) bool {
	for other != nil && other != n {
		other = other.Parent
	}
	return other == n
}

// Tree is the file tree of a commit or an archive. It is not safe for concurrent use.
type Tree interface {
	Root() *Node
	// List loads the children of a directory, and charges the memory that they use to the budget.
	List(dir *Node, memory *Budget) error
	// Copy writes a file's content, or a symlink's target.
	Copy(to io.Writer, file *Node) error
}

// Budget enforces the size limit of a source a second time, while the source is read. This is needed because identical or linked
// content is stored only once, so a small download can expand to a huge tree.
type Budget struct {
	spent, limit int64
}

// Spend adds size to the total, and returns an error if the total exceeds the limit.
func (b *Budget) Spend(size int64) error {
	if b.spent += size; b.spent > b.limit {
		return upstream.TooLarge(b.limit)
	}
	return nil
}

// Write charges the length of data to the budget, and discards the data.
func (b *Budget) Write(data []byte) (int, error) {
	return len(data), b.Spend(int64(len(data)))
}

// resolver finds paths in a tree, and follows symlinks as a file system does.
type resolver struct {
	tree   Tree
	memory Budget
	// targets caches the target path of each symlink that has been read.
	targets map[*Node]string
}

// find returns the file or directory at a path, and the cleaned path. The path is relative to the root, even if it
// has a leading slash.
func (r *resolver) find(given string) (found *Node, name string, err error) {
	// fs.ValidPath is not used, because it rejects names that are not UTF-8, and Git allows such names.
	if name = path.Clean(strings.TrimLeft(given, "/")); !filepath.IsLocal(name) {
		return nil, "", fmt.Errorf("path %q is outside the source", given)
	}
	found, walked, links := r.tree.Root(), ".", new(0)
	for part := range strings.SplitSeq(name, "/") {
		walked = path.Join(walked, part)
		found, err = r.step(found, part, links)
		if problem, isBroken := errors.AsType[LinkProblem](err); isBroken {
			return nil, "", BrokenLink{walked, problem}
		} else if errors.Is(err, errNotExist) {
			return nil, "", fmt.Errorf("path %q %w", name, err)
		} else if err != nil {
			return nil, "", err
		}
	}
	if found.Mode == filemode.Submodule {
		return nil, "", fmt.Errorf("submodules are not supported, and path %q is a Git submodule", name)
	}
	return found, name, nil
}

// step resolves one element of a path, starting from dir. links counts the symlinks that have been followed.
func (r *resolver) step(dir *Node, part string, links *int) (*Node, error) {
	switch {
	case dir.Mode != filemode.Dir:
		return nil, errNotExist
	case part == "" || part == ".":
		return dir, nil
	case part == ".." && dir.Parent == nil:
		return nil, LinkEscapes
	case part == "..":
		return dir.Parent, nil
	}
	if err := r.tree.List(dir, &r.memory); err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(dir.Children, part, func(n *Node, name string) int { return strings.Compare(n.Name, name) })
	if !found {
		return nil, errNotExist
	}
	return r.follow(dir.Children[i], links)
}

// follow returns the node that a symlink points to, or a LinkProblem. A node that is not a symlink is returned unchanged.
func (r *resolver) follow(link *Node, links *int) (*Node, error) {
	if link.Mode != filemode.Symlink {
		return link, nil
	}
	if *links++; *links > maxLinks {
		return nil, LinkLoops
	}
	target, err := r.targetOf(link)
	if err != nil {
		return nil, err
	}
	if path.IsAbs(target) {
		return nil, LinkEscapes
	}
	current := link.Parent
	for part := range strings.SplitSeq(target, "/") {
		if current, err = r.step(current, part, links); errors.Is(err, errNotExist) {
			return nil, LinkDangles
		} else if err != nil {
			return nil, err
		}
	}
	return current, nil
}

func (r *resolver) targetOf(link *Node) (string, error) {
	if target, known := r.targets[link]; known {
		return target, nil
	}
	var target bytes.Buffer
	if err := r.tree.Copy(io.MultiWriter(&r.memory, &target), link); err != nil {
		return "", err
	}
	r.targets[link] = target.String()
	return r.targets[link], nil
}
