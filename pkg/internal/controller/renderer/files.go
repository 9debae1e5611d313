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

// download downloads the resolved version of a source. The files stay on disk until ctx is cancelled.
func (j *job) download(ctx context.Context, query source.Query) (*filetree.Download, error) {
	if files := j.oneOff.replacements[query].Files; files != nil {
		return files, nil
	}
	resolved := j.versions[query]
	download, err := j.Fetcher.Download(ctx, resolved.Remote, resolved.Version)
	if err != nil {
		return nil, query.WrapError(err)
	}
	j.downloaded.Store(query, download.Description)
	return download, nil
}

// sourceOf returns the files of a download. name identifies the source in error messages.
func sourceOf(download *filetree.Download, name string) render.Source {
	return func(context.Context) (render.Files, error) { return namedFiles{download.NewReader(), name}, nil }
}

// lazySource returns a source that is downloaded only if the render reads from it.
func (j *job) lazySource(query source.Query) render.Source {
	return func(ctx context.Context) (render.Files, error) {
		download, err := j.download(ctx, query)
		if err != nil {
			return nil, err
		}
		return namedFiles{download.NewReader(), query.String()}, nil
	}
}

// namedFiles adds the name of a source to the errors of its files.
type namedFiles struct {
	reader *filetree.Reader
	name   string
}

// wrapError adds the source's name to an error. A broken symlink is reported as a render failure, and any other
// error as SourceNotReady.
func (f namedFiles) wrapError(err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s: %w", f.name, err)
	if _, isBroken := errors.AsType[filetree.BrokenLink](err); isBroken {
		return err
	}
	return source.NotReadyError{Err: err}
}

func (f namedFiles) IsDir(name string) (bool, error) {
	isDir, err := f.reader.IsDir(name)
	return isDir, f.wrapError(err)
}

func (f namedFiles) List(ctx context.Context, name string) (filetree.Contents, error) {
	contents, err := f.reader.List(ctx, name)
	return contents, f.wrapError(err)
}

func (f namedFiles) Copy(to io.Writer, name string) error {
	return f.wrapError(f.reader.Copy(to, name))
}

func (f namedFiles) Sum(name string) (filetree.Sum, error) {
	sum, err := f.reader.Sum(name)
	return sum, f.wrapError(err)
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
