package fetch

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
)

type panickingProtocol struct{ protocol }

func (panickingProtocol) Download(context.Context, upstream.Version) (filetree.Content, error) {
	panic("a bug")
}

func TestPanicInDownloadFailsOnlyThatDownload(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	commit, remote := repo.commit(map[string]string{"a": "1"}), serve(t, repo.backend()).remote()
	src, err := client.source(remote)
	require.NoError(t, err)
	working := src.protocol

	src.protocol = panickingProtocol{}
	_, err = readFiles(t.Context(), client, remote, atCommit(commit), ".")
	require.ErrorIs(t, err, panics.ErrInternal)

	src.protocol = working
	_, err = readFiles(t.Context(), client, remote, atCommit(commit), ".")
	require.NoError(t, err)
}
