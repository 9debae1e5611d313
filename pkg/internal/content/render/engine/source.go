package engine

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
)

// source is all that an engine sees of the world. Its names are clean paths from its root, which is ".".
// To name a broken symlink, or a path through one, ends the job with an error.
type source interface {
	// Read returns a file, if there is one.
	Read(name string) ([]byte, bool)
	Stat(name string) PathKind
	// List returns what lies at or under a path. The caller must not modify it.
	List(path string) filetree.Contents
}

// PathKind is what a path is in a source.
type PathKind int

const (
	PathMissing PathKind = iota
	PathFile
	PathDirectory
)

// MemorySource holds files by their paths.
type MemorySource map[string][]byte

// Read returns a file, and whether it exists.
func (m MemorySource) Read(name string) ([]byte, bool) {
	data, found := m[name]
	return data, found
}

// Stat says whether a path is a file, a directory or missing.
func (m MemorySource) Stat(name string) PathKind {
	if _, found := m[name]; found {
		return PathFile
	}
	if name == "." || len(m.List(name).Files) > 0 {
		return PathDirectory
	}
	return PathMissing
}

// List returns the files at or under a path.
func (m MemorySource) List(path string) filetree.Contents {
	var names []string
	for name := range m {
		if isWithin(name, path) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return filetree.Contents{Files: names}
}

// parentSource is a source that the parent reads on demand. It notes the files that are used.
type parentSource struct {
	ask        asker
	repository int
	used       sets.Set[string]
	listed     map[string]filetree.Contents
}

func newParentSource(ask asker, repository int) *parentSource {
	return &parentSource{ask, repository, sets.New[string](), map[string]filetree.Contents{}}
}

func (p *parentSource) Read(name string) ([]byte, bool) {
	file := p.ask(Question{Verb: VerbRead, Repository: p.repository, Path: name})
	if !file.Found || file.IsDir {
		return nil, false
	}
	p.used.Insert(name)
	return file.Data, true
}

func (p *parentSource) Stat(name string) PathKind {
	switch found := p.ask(Question{Verb: VerbStat, Repository: p.repository, Path: name}); {
	case found.IsDir:
		return PathDirectory
	case found.Found:
		return PathFile
	}
	return PathMissing
}

func (p *parentSource) List(path string) filetree.Contents {
	contents, known := p.listed[path]
	if !known {
		contents = p.ask(Question{Verb: VerbList, Repository: p.repository, Path: path}).Contents
		p.listed[path] = contents
	}
	return contents
}

// keep counts all files at or under a path as used, without reading them.
func (p *parentSource) keep(path string) {
	p.used.Insert(p.List(path).Files...)
}

// CleanPath spells a path as a source does.
func CleanPath(given string) (string, error) {
	return resolvePath(".", given)
}

// resolvePath is like cleanPath, for a path that is relative to a directory unless it begins with a slash.
func resolvePath(dir, given string) (string, error) {
	if path.IsAbs(given) {
		dir = "."
	}
	name := path.Join(dir, given)
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("path %q leads out of the source", given)
	}
	return name, nil
}

func isWithin(name, dir string) bool {
	rest, found := strings.CutPrefix(name, dir)
	return dir == "." || found && (rest == "" || rest[0] == '/')
}

// relativeTo returns the path of a file below a directory that holds it.
func relativeTo(dir, name string) string {
	return strings.TrimPrefix(name, dir+"/")
}

// filesUnder lists the files at any depth of a directory, sorted and relative to it.
func filesUnder(src source, dir string) []string {
	var names []string
	for _, name := range src.List(dir).Files {
		if name != dir {
			names = append(names, relativeTo(dir, name))
		}
	}
	return names
}

func hasFile(src source, name string) bool {
	return src.Stat(name) == PathFile
}

// checkDirectory refuses a path that holds no files. If it holds only broken symlinks, the error names the first.
func checkDirectory(src source, dir string) error {
	if len(filesUnder(src, dir)) > 0 {
		return nil
	}
	if links := src.List(dir).BrokenLinks; len(links) > 0 {
		return links[0]
	}
	return fmt.Errorf("path %q is not a directory of the source", dir)
}

// inWalkOrder compares paths as a walk of sorted directories meets them, which puts a/b before a.b.
func inWalkOrder(a, b string) int {
	return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
}
