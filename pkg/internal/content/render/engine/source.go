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

// source is the only way in which an engine reads files. Names are clean paths relative to the root, which is ".". Passing the
// name of a broken symlink, or a path through a broken symlink, fails the job.
type source interface {
	// Read returns the content of a file, and whether the file exists.
	Read(name string) ([]byte, bool)
	Stat(name string) PathKind
	// List returns the files and broken symlinks at or under a path. The caller must not modify the result.
	List(path string) filetree.Contents
}

// PathKind says whether a path in a source is a file, a directory or missing.
type PathKind int

const (
	PathMissing PathKind = iota
	PathFile
	PathDirectory
)

// MemorySource is a source in memory. It maps the path of each file to its content.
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

// parentSource is a source that requests files from the parent on demand. It records which files are used.
type parentSource struct {
	request    requestFunc
	repository int
	used       sets.Set[string]
	listed     map[string]filetree.Contents
}

func newParentSource(request requestFunc, repository int) *parentSource {
	return &parentSource{request, repository, sets.New[string](), map[string]filetree.Contents{}}
}

func (p *parentSource) Read(name string) ([]byte, bool) {
	file := p.request(Request{Verb: VerbRead, Repository: p.repository, Path: name})
	if !file.Found || file.IsDir {
		return nil, false
	}
	p.used.Insert(name)
	return file.Data, true
}

func (p *parentSource) Stat(name string) PathKind {
	switch found := p.request(Request{Verb: VerbStat, Repository: p.repository, Path: name}); {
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
		contents = p.request(Request{Verb: VerbList, Repository: p.repository, Path: path}).Contents
		p.listed[path] = contents
	}
	return contents
}

// markUsed records all files at or under a path as used, without reading them.
func (p *parentSource) markUsed(path string) {
	p.used.Insert(p.List(path).Files...)
}

// CleanPath converts a path from a Release to a clean path relative to the root of the source. It returns an error
// if the path is outside the source.
func CleanPath(given string) (string, error) {
	return resolvePath(".", given)
}

// resolvePath is like CleanPath, but the path is relative to dir unless it starts with a slash.
func resolvePath(dir, given string) (string, error) {
	if path.IsAbs(given) {
		dir = "."
	}
	name := path.Join(dir, given)
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("path %q is outside the source", given)
	}
	return name, nil
}

func isWithin(name, dir string) bool {
	rest, found := strings.CutPrefix(name, dir)
	return dir == "." || found && (rest == "" || rest[0] == '/')
}

// relativeTo returns the path of a file relative to a directory that contains it.
func relativeTo(dir, name string) string {
	return strings.TrimPrefix(name, dir+"/")
}

// filesUnder lists the files in a directory recursively. The paths are sorted, and relative to the directory.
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

// checkDirectory returns an error unless the path is a directory that contains files. If the directory contains only broken
// symlinks, the error names the first symlink.
func checkDirectory(src source, dir string) error {
	if len(filesUnder(src, dir)) > 0 {
		return nil
	}
	if links := src.List(dir).BrokenLinks; len(links) > 0 {
		return links[0]
	}
	return fmt.Errorf("path %q is not a directory in the source", dir)
}

// inWalkOrder compares paths in the order in which a walk of sorted directories visits them. For example, a/b comes before a.b.
func inWalkOrder(a, b string) int {
	return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
}
