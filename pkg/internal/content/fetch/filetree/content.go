// Package filetree reads the files of a downloaded source. It follows symlinks within the source, applies the size limit,
// and unpacks tar archives without writing their names to a file system.
package filetree

import (
	"os"
)

const (
	// IndexWeight is added to a content's weight for each file, so that the cache's limit also bounds the indexes in memory.
	IndexWeight = 2 << 10
	// MinObjectSize is the least that a file or directory counts for, which bounds their number too.
	MinObjectSize = 512
)

// Content is all the files of one version of a source, on disk. Several trees can read it at once.
type Content interface {
	Describe() (revision string, packaged bool)
	Open() Tree
	// Weight is what it counts for in the cache.
	Weight() int64
	Close()
}

// NamelessFile returns a file that lasts as long as it is open, so that a crash leaves nothing to repair.
func NamelessFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "content-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
