package git

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// The subject and the author are repeated several times in the status of each Release that uses the commit.
const (
	maxSubjectBytes = 200
	maxAuthorBytes  = 100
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
	p.tree, p.subject, p.author = commit.TreeHash, firstLine(commit.Message, maxSubjectBytes), firstLine(commit.Author.Name, maxAuthorBytes)
	return err
}

// firstLine returns the first line of a commit's text that is not blank, as valid UTF-8 without control characters. Git allows
// any bytes and any length there.
func firstLine(raw string, maxBytes int) string {
	line, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(raw, "\uFEFF")), "\n")
	line = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, line)
	// The copy lets the rest of the message be freed.
	return strings.Clone(text.TruncateTo(strings.TrimSpace(line), maxBytes))
}

func (p *pack) Describe() filetree.Description {
	return filetree.Description{Revision: p.commit.String(), Subject: p.subject, Author: p.author}
}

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
