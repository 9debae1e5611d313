package fetch

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
)

type panicking struct{ protocol }

func (panicking) Download(context.Context, upstream.Version) (filetree.Content, error) {
	panic("a bug")
}

func TestAPanicInADownloadFailsOnlyThatDownload(t *testing.T) {
	repo, g := newRepository(t), newClient(t)
	commit, remote := repo.commit(map[string]string{"a": "1"}), serve(t, repo.backend()).remote()
	src, err := g.source(remote)
	require.NoError(t, err)
	working := src.protocol

	src.protocol = panicking{}
	_, err = readFiles(t.Context(), g, remote, at(commit), ".")
	require.ErrorIs(t, err, panics.ErrInternal)

	src.protocol = working
	_, err = readFiles(t.Context(), g, remote, at(commit), ".")
	require.NoError(t, err)
}
