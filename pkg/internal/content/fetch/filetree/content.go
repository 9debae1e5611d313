// Package filetree reads the files of a downloaded source. It follows symlinks within the source, applies the size limit,
// and unpacks tar archives without writing their names to a file system.
package filetree

import (
	"os"
)

const (
	// IndexEntrySize is added to the size of a Content for each file, so that the size limit of the cache also limits the memory
	// that the file indexes use.
	IndexEntrySize = 2 << 10
	// MinObjectSize is the minimum size that a file or directory counts as, so that the size limit also limits their number.
	MinObjectSize = 512
)

// Description is what is known about a version of a source, apart from its files.
type Description struct {
	// Revision is the revision of the Version. An abbreviated commit hash is expanded to the full hash.
	Revision string
	// Packaged reports whether the source is a chart that was downloaded as an archive.
	Packaged bool
	// Subject and Author are set for a Git commit. Each is one short line of valid UTF-8.
	Subject, Author string
}

// Content is all files of one version of a source, stored on disk. Several Trees can read it concurrently.
type Content interface {
	Describe() Description
	Open() Tree
	// Size returns the number of bytes that count towards the size limit of the cache.
	Size() int64
	Close()
}

// NewUnlinkedFile creates a temporary file in dir and unlinks it. The file exists only while it is open, so a crash
// leaves nothing to clean up.
func NewUnlinkedFile(dir string) (*os.File, error) {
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
