package renderer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
)

// download returns a version of a source, which stays on disk until ctx ends.
func (j *job) download(ctx context.Context, need source.Need) (*filetree.Download, error) {
	found := j.found[need]
	download, err := j.Fetcher.Download(ctx, found.Remote, found.Version)
	if err != nil {
		return nil, need.Blame(err)
	}
	return download, nil
}

// sourceOf returns the files of a download. name is what their errors call the source.
func sourceOf(download *filetree.Download, name string) render.Source {
	return func(context.Context) (render.Files, error) { return namedFiles{download.NewReader(), name}, nil }
}

// lazySource downloads a source only if the render asks for it.
func (j *job) lazySource(need source.Need) render.Source {
	return func(ctx context.Context) (render.Files, error) {
		download, err := j.download(ctx, need)
		if err != nil {
			return nil, err
		}
		return namedFiles{download.NewReader(), need.String()}, nil
	}
}

// namedFiles adds the name of a source to the errors of its files.
type namedFiles struct {
	reader *filetree.Reader
	name   string
}

// blame counts a broken symlink as an error of the render, and any other error as one of the source.
func (f namedFiles) blame(err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s: %w", f.name, err)
	if _, isBroken := errors.AsType[filetree.BrokenLink](err); isBroken {
		return err
	}
	return source.NotReady{Err: err}
}

func (f namedFiles) IsDir(name string) (bool, error) {
	isDir, err := f.reader.IsDir(name)
	return isDir, f.blame(err)
}

func (f namedFiles) List(ctx context.Context, name string) (filetree.Contents, error) {
	contents, err := f.reader.List(ctx, name)
	return contents, f.blame(err)
}

func (f namedFiles) Copy(to io.Writer, name string) error {
	return f.blame(f.reader.Copy(to, name))
}

func (f namedFiles) Sum(name string) (filetree.Sum, error) {
	sum, err := f.reader.Sum(name)
	return sum, f.blame(err)
}

// readText returns a file that is at most limit bytes long. It stops reading a longer file, and returns errTextTooLong.
func readText(files render.Files, name string, limit int) (string, error) {
	if isDir, err := files.IsDir(name); err != nil {
		return "", err
	} else if isDir {
		return "", fmt.Errorf("path %q is a directory, not a file", name)
	}
	text := &boundedText{limit: limit}
	err := files.Copy(text, name)
	if errors.Is(err, errTextTooLong) {
		return "", errTextTooLong
	}
	return text.content.String(), err
}

var errTextTooLong = errors.New("the text is too long")

type boundedText struct {
	content bytes.Buffer
	limit   int
}

func (t *boundedText) Write(data []byte) (int, error) {
	if t.content.Len()+len(data) > t.limit {
		return 0, errTextTooLong
	}
	return t.content.Write(data)
}
