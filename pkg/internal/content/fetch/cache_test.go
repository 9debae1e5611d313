package fetch

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func TestReadsOfOneCommitShareOneFetch(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	files := map[string]string{}
	for i := range 50 {
		files[fmt.Sprint("app", i)] = fmt.Sprint(i)
	}
	commit, s := repo.commit(files), serve(t, repo.backend())

	var readers sync.WaitGroup
	for name, content := range files {
		readers.Go(func() {
			snapshot, err := readFiles(t.Context(), client, s.remote(), atCommit(commit), name)
			if assert.NoError(t, err) {
				assert.Equal(t, map[string]string{name: content}, texts(snapshot))
			}
		})
	}
	readers.Wait()
	assert.EqualValues(t, 1, s.fetches.Load())
}

func TestCacheIsNotSharedBetweenSourcesOrCredentials(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	commit, s := repo.commit(nil), serve(t, requirePassword(repo.backend()))
	read := func(key, password string) error {
		_, err := readFiles(t.Context(), client, upstream.Remote{Kind: upstream.GitRepository, Key: key, URL: s.remote().URL, Username: "ann", Password: password}, atCommit(commit), ".")
		return err
	}
	require.NoError(t, read("one", password))
	require.NoError(t, read("two", password))
	assert.EqualValues(t, 2, s.fetches.Load())
	require.ErrorContains(t, read("one", "changed"), "HTTP 401")

	client.Forget("two")
	awaitCached(t, client, 0)
}

// awaitCached waits until the cache has the wanted number of entries. Downloads are released asynchronously.
func awaitCached(t *testing.T, c *Client, want int) {
	t.Helper()
	require.Eventually(t, func() bool {
		c.downloads.mu.Lock()
		defer c.downloads.mu.Unlock()
		return len(c.downloads.entries) == want
	}, time.Minute, time.Millisecond)
}

func TestDownloadInUseStaysReadableAfterForget(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	commit, remote := repo.commit(map[string]string{"a": "1"}), serve(t, repo.backend()).remote()
	ctx, release := context.WithCancel(t.Context())
	defer release()
	download, err := client.Download(ctx, remote, atCommit(commit))
	require.NoError(t, err)
	client.Forget(remote.Key)
	require.NoError(t, download.NewReader().Copy(io.Discard, "a"))

	release()
	require.Eventually(t, func() bool { return download.NewReader().Copy(io.Discard, "a") != nil }, time.Minute, time.Millisecond)
}

func TestCacheEvictsDownloadsOverItsLimits(t *testing.T) {
	for name, shrink := range map[string]func(*downloadCache){
		"by number": func(c *downloadCache) { c.maxDownloads = 2 },
		"by size":   func(c *downloadCache) { c.maxBytes = 7 * filetree.IndexEntrySize },
	} {
		t.Run(name, func(t *testing.T) {
			repo, client := newRepository(t), newClient(t)
			shrink(client.downloads)
			remote := serve(t, repo.backend()).remote()
			var commits []string
			for i := range 4 {
				commits = append(commits, repo.commit(map[string]string{"a": fmt.Sprint(i)}))
			}
			for _, i := range []int{0, 1, 2, 3, 0} {
				snapshot, err := readFiles(t.Context(), client, remote, atCommit(commits[i]), ".")
				require.NoError(t, err)
				assert.Equal(t, map[string]string{"a": fmt.Sprint(i)}, texts(snapshot))
			}
			awaitCached(t, client, 2)
		})
	}
}

// stallingHandler sends the first half of the first pack. It then waits until resume is closed or the client disconnects.
type stallingHandler struct {
	next                          http.Handler
	used                          atomic.Bool
	reached, resume, disconnected chan struct{}
}

func newStallingHandler(next http.Handler) *stallingHandler {
	return &stallingHandler{next: next, reached: make(chan struct{}), resume: make(chan struct{}), disconnected: make(chan struct{})}
}

func (s *stallingHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || s.used.Swap(true) {
		s.next.ServeHTTP(w, r)
		return
	}
	recorded := httptest.NewRecorder()
	s.next.ServeHTTP(recorded, r)
	w.Header().Set("Content-Type", recorded.Header().Get("Content-Type"))
	_, _ = w.Write(recorded.Body.Next(recorded.Body.Len() / 2))
	_ = http.NewResponseController(w).Flush()
	close(s.reached)
	select {
	case <-s.resume:
		_, _ = io.Copy(w, recorded.Body)
	case <-r.Context().Done():
		close(s.disconnected)
	}
}

func readInBackground(ctx context.Context, client *Client, remote upstream.Remote, commit string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := readFiles(ctx, client, remote, atCommit(commit), ".")
		done <- err
	}()
	return done
}

func TestHangingFetchBlocksNoOtherFetchAndLeavesNoFiles(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	commit, stalled := repo.commit(map[string]string{"a": "1"}), newStallingHandler(repo.backend())
	slow := serve(t, stalled).remote()
	ctx, cancel := context.WithCancel(t.Context())
	done := readInBackground(ctx, client, slow, commit)
	<-stalled.reached

	_, err := readFiles(t.Context(), client, serve(t, repo.backend()).remote(), atCommit(commit), ".")
	require.NoError(t, err)
	cancel()
	require.ErrorIs(t, <-done, context.Canceled)
	<-stalled.disconnected

	_, err = readFiles(t.Context(), client, slow, atCommit(commit), ".")
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		names, err := os.ReadDir(client.options.Dir)
		require.NoError(c, err)
		assert.Empty(c, names, "cached packs must be unlinked, so that a crash leaves no files behind")
	}, time.Minute, time.Millisecond)
}

func TestFetchContinuesWhenItsFirstCallerCancels(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	commit, stalled := repo.commit(map[string]string{"a": "1"}), newStallingHandler(repo.backend())
	s := serve(t, stalled)
	ctx, cancel := context.WithCancel(t.Context())
	first := readInBackground(ctx, client, s.remote(), commit)
	<-stalled.reached
	second := readInBackground(t.Context(), client, s.remote(), commit)
	require.Eventually(t, func() bool {
		client.downloads.mu.Lock()
		defer client.downloads.mu.Unlock()
		return client.downloads.clock == 2
	}, time.Minute, time.Millisecond)

	cancel()
	require.ErrorIs(t, <-first, context.Canceled)
	close(stalled.resume)
	require.NoError(t, <-second)
	assert.EqualValues(t, 1, s.fetches.Load())
}
