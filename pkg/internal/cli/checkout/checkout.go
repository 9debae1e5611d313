// Package checkout packs a local directory, so that it can take the place of a source.
package checkout

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
)

// ErrTooLarge means that the archive would exceed its limit.
var ErrTooLarge = errors.New("the archive is too large")

// Pack returns the files of a directory as a tar.gz archive of at most limit bytes. If include is not empty, the archive contains
// only those paths. Symlinks are packed as symlinks, as in a commit, so no file from outside the directory gets in.
func Pack(ctx context.Context, dir string, include []string, limit int) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names, err := list(ctx, root)
	if err != nil {
		return nil, err
	}
	for _, included := range include {
		if !slices.ContainsFunc(names, func(name string) bool { return filetree.IsIncluded(name, []string{included}) }) {
			return nil, fmt.Errorf("--include %q matches no file in %s; give a path that is relative to that directory", included, dir)
		}
	}
	packed := &boundedBuffer{limit: limit}
	zipped := gzip.NewWriter(packed)
	archive := tar.NewWriter(zipped)
	for _, name := range names {
		if !filetree.IsIncluded(name, include) {
			continue
		}
		if err := add(archive, root, name); err != nil {
			return nil, err
		}
	}
	err = errors.Join(archive.Close(), zipped.Close())
	return packed.data.Bytes(), err
}

// list returns the paths that a commit of all changes would contain. Ignored files must be left out: they are never deployed, and
// they often contain credentials.
func list(ctx context.Context, root *os.Root) (names []string, err error) {
	if isInGit(ctx, root) {
		command := exec.CommandContext(ctx, "git", "-C", root.Name(), "ls-files", "-z", "--cached", "--others", "--exclude-standard")
		var message bytes.Buffer
		command.Stderr = &message
		output, err := command.Output()
		if err != nil {
			return nil, fmt.Errorf("%s is a Git checkout, but git cannot list its files: %w: %s", root.Name(), err, strings.TrimSpace(message.String()))
		}
		names = strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 })
		// A file with a merge conflict is listed several times.
		return slices.Compact(slices.Sorted(slices.Values(names))), nil
	}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path.Base(name) == ".git" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// isInGit reports whether a directory is a Git checkout, or a part of a checkout that Git does not ignore.
func isInGit(ctx context.Context, root *os.Root) bool {
	if _, err := root.Lstat(".git"); err == nil {
		return true
	}
	// The exit status is 0 for an ignored path, 1 for any other path in a checkout, and 128 outside a checkout.
	exit, hasFailed := errors.AsType[*exec.ExitError](exec.CommandContext(ctx, "git", "-C", root.Name(), "check-ignore", "--quiet", ".").Run())
	return hasFailed && exit.ExitCode() == 1
}

func add(archive *tar.Writer, root *os.Root, name string) error {
	local := filepath.FromSlash(name)
	info, err := root.Lstat(local)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// Git lists a deleted file until the deletion is staged.
		return nil
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(local)
		if err != nil {
			return err
		}
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: filepath.ToSlash(target)})
	case !info.Mode().IsRegular():
		// This is a submodule, which convoy does not read from a commit either, or a special file.
		return nil
	}
	file, err := root.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: int64(info.Mode().Perm()), Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

type boundedBuffer struct {
	data  bytes.Buffer
	limit int
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.data.Len()+len(data) > b.limit {
		return 0, ErrTooLarge
	}
	return b.data.Write(data)
}

// Counterpart returns the path that a file in one checkout has in another checkout. It returns the file itself if the file is not
// in from, or if it is already in to. One checkout may be inside the other.
func Counterpart(file, from, to string) string {
	inFrom, isInFrom := relative(file, from)
	inTo, isInTo := relative(file, to)
	if !isInFrom || isInTo && len(inTo) <= len(inFrom) {
		return file
	}
	return filepath.Join(to, inFrom)
}

func relative(file, dir string) (string, bool) {
	file, fileErr := filepath.Abs(file)
	dir, dirErr := filepath.Abs(dir)
	name, err := filepath.Rel(dir, file)
	return name, errors.Join(fileErr, dirErr, err) == nil && filepath.IsLocal(name)
}
