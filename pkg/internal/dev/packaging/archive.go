// Package packaging writes archives and container images without external tools. The output is reproducible: the same files
// always produce the same bytes.
package packaging

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path"
	"time"
)

// modTime is the modification time of every entry. It is the earliest time that the zip format supports.
var modTime = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

// Entry is a file, a directory or a symbolic link in an archive. Its owner is root.
type Entry struct {
	header  tar.Header
	content []byte
}

// Directory returns a directory. The mode consists of Unix permission bits.
func Directory(name string, mode int64) Entry {
	return Entry{header: tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: mode}}
}

// File returns a regular file.
func File(name string, mode int64, content []byte) Entry {
	return Entry{header: tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode, Size: int64(len(content))}, content: content}
}

// Symlink returns a symbolic link.
func Symlink(name, target string) Entry {
	return Entry{header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}}
}

// ReadTree returns the files under dir, with dir replaced by prefix in their names. The mode is 0755 for an executable and 0644
// for any other file, so that the result does not depend on the umask.
func ReadTree(dir, prefix string) ([]Entry, error) {
	var entries []Entry
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := fs.Stat(tree, name)
		if err != nil {
			return err
		}
		mode := int64(0o644)
		if info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		content, err := fs.ReadFile(tree, name)
		entries = append(entries, File(path.Join(prefix, name), mode, content))
		return err
	})
	return entries, err
}

// Tar returns a tar archive.
func Tar(entries []Entry) ([]byte, error) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for _, entry := range entries {
		entry.header.ModTime = modTime
		if err := writer.WriteHeader(&entry.header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(entry.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return buffer.Bytes(), err
}

// TarGzip returns a compressed tar archive.
func TarGzip(entries []Entry) ([]byte, error) {
	archive, err := Tar(entries)
	if err != nil {
		return nil, err
	}
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, err = writer.Write(archive)
	err = errors.Join(err, writer.Close())
	return buffer.Bytes(), err
}

// Zip returns a zip archive of regular files.
func Zip(files []Entry) ([]byte, error) {
	var buffer bytes.Buffer
	writer := zip.NewWriter(&buffer)
	for _, file := range files {
		header := &zip.FileHeader{Name: file.header.Name, Method: zip.Deflate, Modified: modTime}
		header.SetMode(file.header.FileInfo().Mode())
		content, err := writer.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := content.Write(file.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return buffer.Bytes(), err
}
