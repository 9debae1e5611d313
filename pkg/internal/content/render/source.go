package render

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
)

// source is all that an engine sees of the world. Its names are clean paths from its root, which is ".".
// To name a broken symlink, or a path through one, ends the job with an error.
type source interface {
	// read returns a file, if there is one.
	read(name string) ([]byte, bool)
	stat(name string) pathKind
	// list returns what lies at or under a path. The caller must not modify it.
	list(path string) filetree.Contents
}

// pathKind is what a path is in a source.
type pathKind int

const (
	pathMissing pathKind = iota
	pathFile
	pathDirectory
)

// memorySource holds files by their paths.
type memorySource map[string][]byte

func (m memorySource) read(name string) ([]byte, bool) {
	data, found := m[name]
	return data, found
}

func (m memorySource) stat(name string) pathKind {
	if _, found := m[name]; found {
		return pathFile
	}
	if name == "." || len(m.list(name).Files) > 0 {
		return pathDirectory
	}
	return pathMissing
}

func (m memorySource) list(path string) filetree.Contents {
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

func (p *parentSource) read(name string) ([]byte, bool) {
	file := p.ask(question{Verb: verbRead, Repository: p.repository, Path: name})
	if !file.Found || file.IsDir {
		return nil, false
	}
	p.used.Insert(name)
	return file.Data, true
}

func (p *parentSource) stat(name string) pathKind {
	switch found := p.ask(question{Verb: verbStat, Repository: p.repository, Path: name}); {
	case found.IsDir:
		return pathDirectory
	case found.Found:
		return pathFile
	}
	return pathMissing
}

func (p *parentSource) list(path string) filetree.Contents {
	contents, known := p.listed[path]
	if !known {
		contents = p.ask(question{Verb: verbList, Repository: p.repository, Path: path}).Contents
		p.listed[path] = contents
	}
	return contents
}

// keep counts all files at or under a path as used, without reading them.
func (p *parentSource) keep(path string) {
	p.used.Insert(p.list(path).Files...)
}

// cleanPath spells a path as a source does.
func cleanPath(given string) (string, error) {
	return resolvePath(".", given)
}

// resolvePath is like cleanPath, for a path that is relative to a directory unless it begins with a slash.
func resolvePath(dir, given string) (string, error) {
	if path.IsAbs(given) {
		dir = "."
	}
	name := path.Join(dir, given)
	if !fs.ValidPath(name) {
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
	for _, name := range src.list(dir).Files {
		if name != dir {
			names = append(names, relativeTo(dir, name))
		}
	}
	return names
}

func hasFile(src source, name string) bool {
	return src.stat(name) == pathFile
}

// checkDirectory refuses a path that holds no files. If it holds only broken symlinks, the error names the first.
func checkDirectory(src source, dir string) error {
	if len(filesUnder(src, dir)) > 0 {
		return nil
	}
	if links := src.list(dir).BrokenLinks; len(links) > 0 {
		return links[0]
	}
	return fmt.Errorf("path %q is not a directory of the source", dir)
}

// inWalkOrder compares paths as a walk of sorted directories meets them, which puts a/b before a.b.
func inWalkOrder(a, b string) int {
	return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
}
