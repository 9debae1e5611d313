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

// maxLinks is how many symlinks one path may lead through, as on Linux.
const maxLinks = 40

var errMissing = missing{}

// missing is fs.ErrNotExist, in words that follow a path.
type missing struct{}

func (missing) Error() string { return "does not exist" }
func (missing) Unwrap() error { return fs.ErrNotExist }

// Node is a file, directory or symlink at its real place in the tree.
type Node struct {
	object.TreeEntry
	Parent   *Node
	Children []*Node // sorted by name; nil until loaded
	// offset and size place a file in an archive.
	offset, size int64
}

// SortByName sorts a directory's children, as a Tree has to.
func SortByName(nodes []*Node) {
	slices.SortFunc(nodes, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
}

// contains reports whether other is n or lies below n.
func (n *Node) contains(other *Node) bool {
	for other != nil && other != n {
		other = other.Parent
	}
	return other == n
}

// Tree is the files of a commit or of an archive. One goroutine may use it at a time.
type Tree interface {
	Root() *Node
	// List fills in a directory's children, and charges the memory that they take to the budget.
	List(dir *Node, memory *Budget) error
	// Copy writes a file's content, or a symlink's target.
	Copy(to io.Writer, file *Node) error
}

// Budget applies the size limit of a source again while it is read. Equal or linked content is stored once,
// so a small download can hold a huge tree.
type Budget struct {
	spent, limit int64
}

// Spend returns an error once the limit is exceeded.
func (b *Budget) Spend(size int64) error {
	if b.spent += size; b.spent > b.limit {
		return upstream.TooLarge(b.limit)
	}
	return nil
}

// Write spends the length of data.
func (b *Budget) Write(data []byte) (int, error) {
	return len(data), b.Spend(int64(len(data)))
}

// resolver finds paths in a tree, and follows symlinks as a file system does.
type resolver struct {
	tree   Tree
	memory Budget
	// targets holds the text of each symlink that has been read.
	targets map[*Node]string
}

// find returns the file or directory at a path from the root. A leading slash also means the root.
func (r *resolver) find(given string) (found *Node, name string, err error) {
	// fs.ValidPath would also refuse a name that is not UTF-8, which Git allows.
	if name = path.Clean(strings.TrimLeft(given, "/")); !filepath.IsLocal(name) {
		return nil, "", fmt.Errorf("path %q leads out of the source", given)
	}
	found, walked, links := r.tree.Root(), ".", new(0)
	for part := range strings.SplitSeq(name, "/") {
		walked = path.Join(walked, part)
		found, err = r.step(found, part, links)
		if problem, isBroken := errors.AsType[LinkProblem](err); isBroken {
			return nil, "", BrokenLink{walked, problem}
		} else if errors.Is(err, errMissing) {
			return nil, "", fmt.Errorf("path %q %w", name, err)
		} else if err != nil {
			return nil, "", err
		}
	}
	if found.Mode == filemode.Submodule {
		return nil, "", fmt.Errorf("submodules are not fetched, and path %q is one", name)
	}
	return found, name, nil
}

// step goes from a directory along one element of a path. links counts the symlinks followed.
func (r *resolver) step(dir *Node, part string, links *int) (*Node, error) {
	switch {
	case dir.Mode != filemode.Dir:
		return nil, errMissing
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
		return nil, errMissing
	}
	return r.follow(dir.Children[i], links)
}

// follow returns the node that a symlink leads to, or a LinkProblem. It returns any other node as it is.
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
	at := link.Parent
	for part := range strings.SplitSeq(target, "/") {
		if at, err = r.step(at, part, links); errors.Is(err, errMissing) {
			return nil, LinkDangles
		} else if err != nil {
			return nil, err
		}
	}
	return at, nil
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
