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
	repo, g := newRepository(t), newClient(t)
	files := map[string]string{}
	for i := range 50 {
		files[fmt.Sprint("app", i)] = fmt.Sprint(i)
	}
	commit, s := repo.commit(files), serve(t, repo.backend())

	var readers sync.WaitGroup
	for name, content := range files {
		readers.Go(func() {
			snapshot, err := readFiles(t.Context(), g, s.remote(), at(commit), name)
			if assert.NoError(t, err) {
				assert.Equal(t, map[string]string{name: content}, texts(snapshot))
			}
		})
	}
	readers.Wait()
	assert.EqualValues(t, 1, s.fetches.Load())
}

func TestNothingCachedIsServedToAnotherIdentity(t *testing.T) {
	repo, g := newRepository(t), newClient(t)
	commit, s := repo.commit(nil), serve(t, requirePassword(repo.backend()))
	read := func(key, password string) error {
		_, err := readFiles(t.Context(), g, upstream.Remote{Kind: upstream.GitRepository, Key: key, URL: s.remote().URL, Username: "ann", Password: password}, at(commit), ".")
		return err
	}
	require.NoError(t, read("one", password))
	require.NoError(t, read("two", password))
	assert.EqualValues(t, 2, s.fetches.Load())
	require.ErrorContains(t, read("one", "changed"), "HTTP 401")

	g.Forget("two")
	awaitCached(t, g, 0)
}

// awaitCached waits because a download is given back in the background.
func awaitCached(t *testing.T, c *Client, want int) {
	t.Helper()
	require.Eventually(t, func() bool {
		c.contents.mu.Lock()
		defer c.contents.mu.Unlock()
		return len(c.contents.entries) == want
	}, time.Minute, time.Millisecond)
}

func TestADownloadThatIsHeldOutlivesItsSource(t *testing.T) {
	repo, g := newRepository(t), newClient(t)
	commit, remote := repo.commit(map[string]string{"a": "1"}), serve(t, repo.backend()).remote()
	ctx, release := context.WithCancel(t.Context())
	defer release()
	download, err := g.Download(ctx, remote, at(commit))
	require.NoError(t, err)
	g.Forget(remote.Key)
	require.NoError(t, download.NewReader().Copy(io.Discard, "a"))

	release()
	require.Eventually(t, func() bool { return download.NewReader().Copy(io.Discard, "a") != nil }, time.Minute, time.Millisecond)
}

func TestCachesAreBounded(t *testing.T) {
	for name, shrink := range map[string]func(*contentCache){
		"by number": func(c *contentCache) { c.maxContents = 2 },
		"by weight": func(c *contentCache) { c.maxWeight = 7 * filetree.IndexWeight },
	} {
		t.Run(name, func(t *testing.T) {
			repo, g := newRepository(t), newClient(t)
			shrink(g.contents)
			remote := serve(t, repo.backend()).remote()
			var commits []string
			for i := range 4 {
				commits = append(commits, repo.commit(map[string]string{"a": fmt.Sprint(i)}))
			}
			for _, i := range []int{0, 1, 2, 3, 0} {
				snapshot, err := readFiles(t.Context(), g, remote, at(commits[i]), ".")
				require.NoError(t, err)
				assert.Equal(t, map[string]string{"a": fmt.Sprint(i)}, texts(snapshot))
			}
			awaitCached(t, g, 2)
		})
	}
}

// stall sends half of the first pack and then waits, for resume or for the client to leave.
type stall struct {
	next                       http.Handler
	used                       atomic.Bool
	reached, resume, abandoned chan struct{}
}

func newStall(next http.Handler) *stall {
	return &stall{next: next, reached: make(chan struct{}), resume: make(chan struct{}), abandoned: make(chan struct{})}
}

func (s *stall) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || s.used.Swap(true) {
		s.next.ServeHTTP(w, r)
		return
	}
	whole := httptest.NewRecorder()
	s.next.ServeHTTP(whole, r)
	w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
	_, _ = w.Write(whole.Body.Next(whole.Body.Len() / 2))
	_ = http.NewResponseController(w).Flush()
	close(s.reached)
	select {
	case <-s.resume:
		_, _ = io.Copy(w, whole.Body)
	case <-r.Context().Done():
		close(s.abandoned)
	}
}

func readInBackground(ctx context.Context, g *Client, remote upstream.Remote, commit string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := readFiles(ctx, g, remote, at(commit), ".")
		done <- err
	}()
	return done
}

func TestAHangingFetchHoldsUpNothingAndLeavesNothing(t *testing.T) {
	repo, g := newRepository(t), newClient(t)
	commit, stalled := repo.commit(map[string]string{"a": "1"}), newStall(repo.backend())
	slow := serve(t, stalled).remote()
	ctx, cancel := context.WithCancel(t.Context())
	done := readInBackground(ctx, g, slow, commit)
	<-stalled.reached

	_, err := readFiles(t.Context(), g, serve(t, repo.backend()).remote(), at(commit), ".")
	require.NoError(t, err)
	cancel()
	require.ErrorIs(t, <-done, context.Canceled)
	<-stalled.abandoned

	_, err = readFiles(t.Context(), g, slow, at(commit), ".")
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		names, err := os.ReadDir(g.options.Dir)
		require.NoError(c, err)
		assert.Empty(c, names, "cached packs have no name that a crash could leave behind")
	}, time.Minute, time.Millisecond)
}

func TestAFetchOutlivesTheReadThatBeganIt(t *testing.T) {
	repo, g := newRepository(t), newClient(t)
	commit, stalled := repo.commit(map[string]string{"a": "1"}), newStall(repo.backend())
	s := serve(t, stalled)
	ctx, cancel := context.WithCancel(t.Context())
	first := readInBackground(ctx, g, s.remote(), commit)
	<-stalled.reached
	second := readInBackground(t.Context(), g, s.remote(), commit)
	require.Eventually(t, func() bool {
		g.contents.mu.Lock()
		defer g.contents.mu.Unlock()
		return g.contents.clock == 2
	}, time.Minute, time.Millisecond)

	cancel()
	require.ErrorIs(t, <-first, context.Canceled)
	close(stalled.resume)
	require.NoError(t, <-second)
	assert.EqualValues(t, 1, s.fetches.Load())
}
