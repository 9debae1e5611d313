package git

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
)

// commitTree is the file tree of a commit. A directory is read from the pack only when it is first needed.
type commitTree struct {
	pack    *pack
	root    *filetree.Node
	objects *packfile.Packfile
	// scanner streams the content of a file. Reading the file through objects would load all of it into memory.
	scanner *packfile.Scanner
}

// selectCommit finds the commit whose hash starts with prefix, and makes it the commit whose files Open returns.
func (p *pack) selectCommit(prefix string) error {
	var err error
	if p.commit, err = p.find(prefix); err != nil {
		return err
	}
	encoded, err := p.reader().Get(p.commit)
	if err != nil {
		return err
	}
	var commit object.Commit
	err = commit.Decode(encoded)
	p.tree = commit.TreeHash
	return err
}

func (p *pack) Describe() (revision string, packaged bool) { return p.commit.String(), false }

func (p *pack) Open() filetree.Tree {
	root := &filetree.Node{TreeEntry: object.TreeEntry{Mode: filemode.Dir, Hash: p.tree}}
	return &commitTree{pack: p, root: root, objects: p.reader(), scanner: packfile.NewScanner(p.view())}
}

func (t *commitTree) Root() *filetree.Node { return t.root }

func (t *commitTree) List(dir *filetree.Node, memory *filetree.Budget) error {
	if dir.Children != nil {
		return nil
	}
	encoded, err := t.objects.Get(dir.Hash)
	if err != nil {
		return fmt.Errorf("reading %q: %w", dir.Name, err)
	}
	var listed object.Tree
	if err := listed.Decode(encoded); err != nil {
		return err
	}
	if err := memory.Spend(max(encoded.Size(), int64(len(listed.Entries))*filetree.MinObjectSize)); err != nil {
		return err
	}
	children := make([]*filetree.Node, len(listed.Entries))
	for i, entry := range listed.Entries {
		if entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") {
			return fmt.Errorf("%q is not a valid file name", entry.Name)
		}
		children[i] = &filetree.Node{TreeEntry: entry, Parent: dir}
	}
	filetree.SortByName(children)
	dir.Children = children
	return nil
}

func (t *commitTree) Copy(to io.Writer, file *filetree.Node) error {
	offset, err := t.pack.index.FindOffset(file.Hash)
	if err != nil {
		return fmt.Errorf("reading %q: %w", file.Name, err)
	}
	header, err := t.scanner.SeekObjectHeader(offset)
	if err != nil {
		return fmt.Errorf("reading %q: %w", file.Name, err)
	}
	if !header.Type.IsDelta() {
		_, _, err := t.scanner.NextObject(to)
		return err
	}
	// An object that is stored as a delta cannot be streamed, because go-git applies the delta in memory.
	encoded, err := t.objects.Get(file.Hash)
	if err != nil {
		return fmt.Errorf("reading %q: %w", file.Name, err)
	}
	reader, err := encoded.Reader()
	if err != nil {
		return err
	}
	defer reader.Close()
	_, err = io.Copy(to, reader)
	return err
}
