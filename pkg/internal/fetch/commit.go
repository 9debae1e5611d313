package fetch

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// commitTree is the tree of a commit, read from its pack as far as it is walked.
type commitTree struct {
	objects *packfile.Packfile
	commit  object.Commit
}

func (p *pack) open() (tree, error) {
	t := &commitTree{objects: p.reader()}
	encoded, err := t.objects.Get(p.commit)
	if err != nil {
		return nil, err
	}
	return t, t.commit.Decode(encoded)
}

func (t *commitTree) root() (*node, Snapshot) {
	return &node{TreeEntry: object.TreeEntry{Mode: filemode.Dir, Hash: t.commit.TreeHash}}, Snapshot{Revision: t.commit.Hash.String()}
}

func (t *commitTree) list(dir *node, spend budget) error {
	if dir.children != nil {
		return nil
	}
	encoded, err := t.object(dir, spend)
	if err != nil {
		return err
	}
	var listed object.Tree
	if err := listed.Decode(encoded); err != nil {
		return err
	}
	dir.children = make([]*node, len(listed.Entries))
	for i, entry := range listed.Entries {
		if entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") {
			return fmt.Errorf("%q is not a valid file name", entry.Name)
		}
		dir.children[i] = &node{TreeEntry: entry, parent: dir}
	}
	sortByName(dir.children)
	return nil
}

func (t *commitTree) read(file *node, spend budget) ([]byte, error) {
	encoded, err := t.object(file, spend)
	if err != nil {
		return nil, err
	}
	reader, err := encoded.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	data := make([]byte, encoded.Size())
	_, err = io.ReadFull(reader, data)
	return data, err
}

func (t *commitTree) object(n *node, spend budget) (plumbing.EncodedObject, error) {
	encoded, err := t.objects.Get(n.Hash)
	if err != nil {
		return nil, fmt.Errorf("reading %q: %w", n.Name, err)
	}
	return encoded, spend(encoded.Size())
}
