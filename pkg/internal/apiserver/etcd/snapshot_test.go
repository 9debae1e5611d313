package etcd

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

func save(t *testing.T, dir string) []byte {
	t.Helper()
	var snapshot bytes.Buffer
	require.NoError(t, Save(t.Context(), dir, &snapshot))
	return snapshot.Bytes()
}

// startWithOlderSnapshot returns a running server whose key has the value "after", and a snapshot in which the key has the value
// "before".
func startWithOlderSnapshot(t *testing.T) (server *Server, dir string, snapshot []byte) {
	t.Helper()
	dir = t.TempDir()
	server = start(t, dir)
	put(t, server.Endpoint(), "before")
	snapshot = save(t, dir)
	put(t, server.Endpoint(), "after")
	return server, dir, snapshot
}

func TestRaisingTheRevisionKeepsTheDataAndTheRestoreID(t *testing.T) {
	t.Parallel()
	source, dir := t.TempDir(), t.TempDir()
	server, _ := startSmall(t, source, smallQuota)
	put(t, server.Endpoint(), "saved")
	require.NoError(t, Restore(dir, bytes.NewReader(save(t, source))))
	server, _ = startSmall(t, dir, smallQuota)
	put(t, server.Endpoint(), "written last")
	restoreID, wanted := server.RestoreID(), 2*server.Usage().revision

	require.ErrorIs(t, RaiseRevision(dir, wanted), ErrInUse)
	server.Close()
	require.NoError(t, RaiseRevision(dir, wanted))

	server, _ = startSmall(t, dir, smallQuota)
	assert.GreaterOrEqual(t, server.Usage().revision, wanted)
	assert.Equal(t, "written last", get(t, server.Endpoint()))
	assert.Equal(t, restoreID, server.RestoreID())
}

func TestARestoreTakesEffectAtTheNextStartAndKeepsWhatItReplaces(t *testing.T) {
	server, dir, snapshot := startWithOlderSnapshot(t)
	assert.Empty(t, server.RestoreID())

	require.NoError(t, Restore(dir, bytes.NewReader(snapshot)))
	assert.True(t, server.WaitForPendingRestore(t.Context()))
	assert.Equal(t, "after", get(t, server.Endpoint()))
	require.ErrorContains(t, Restore(dir, bytes.NewReader(snapshot)), "an earlier restore is still pending")
	server.Close()

	server = start(t, dir)
	assert.Equal(t, "before", get(t, server.Endpoint()))
	assert.NotEmpty(t, server.RestoreID())

	kept, err := filepath.Glob(filepath.Join(dir, replacedDir, "*"))
	require.NoError(t, err)
	require.Len(t, kept, 1)
	elsewhere := filepath.Join(t.TempDir(), "new")
	require.NoError(t, Restore(elsewhere, bytes.NewReader(save(t, kept[0]))))
	assert.Equal(t, "after", get(t, start(t, elsewhere).Endpoint()))
}

func TestEachRestoreRaisesTheRevisionAboveEveryWatcher(t *testing.T) {
	server, dir, snapshot := startWithOlderSnapshot(t)
	for range 2 {
		seen, earlierID := server.Usage().revision, server.RestoreID()
		server.Close()
		require.NoError(t, Restore(dir, bytes.NewReader(snapshot)))
		server = start(t, dir)

		assert.Greater(t, server.Usage().revision, seen)
		assert.NotEqual(t, earlierID, server.RestoreID())
		client := connect(t, server.Endpoint())
		response := <-client.Watch(t.Context(), "key", clientv3.WithRev(seen+1))
		require.ErrorIs(t, response.Err(), rpctypes.ErrCompacted)
		require.NoError(t, client.Close())
		put(t, server.Endpoint(), "later")
	}

	revision, id := server.Usage().revision, server.RestoreID()
	server.Close()
	server = start(t, dir)
	assert.Equal(t, revision, server.Usage().revision)
	assert.Equal(t, id, server.RestoreID())
	assert.Equal(t, "later", get(t, server.Endpoint()))
}

func TestRestoringAnInvalidSnapshotChangesNothing(t *testing.T) {
	server, dir, snapshot := startWithOlderSnapshot(t)
	flipped := slices.Clone(snapshot)
	flipped[len(flipped)/2] ^= 1
	for name, content := range map[string][]byte{
		"empty input":                          nil,
		"an error message":                     []byte("Error from server (NotFound): pods \"convoy-apiserver\" not found\n"),
		"the first half of a snapshot":         snapshot[:len(snapshot)/2],
		"the last byte is missing":             snapshot[:len(snapshot)-1],
		"a flipped bit":                        flipped,
		"a line of output before the snapshot": append([]byte("Defaulted container\n"), snapshot...),
	} {
		require.ErrorIs(t, Restore(dir, bytes.NewReader(content)), ErrDamaged, name)
	}
	noise := bytes.Repeat([]byte("noise..."), 4096)
	sum := sha256.Sum256(noise)
	require.ErrorContains(t, Restore(dir, bytes.NewReader(append(noise, sum[:]...))), "reading the snapshot")
	require.ErrorIs(t, Restore(dir, io.MultiReader(bytes.NewReader(snapshot[:100]), iotest.ErrReader(io.ErrClosedPipe))), io.ErrClosedPipe)
	require.NoError(t, Verify(iotest.OneByteReader(bytes.NewReader(snapshot))))

	server.Close()
	assert.Equal(t, "after", get(t, start(t, dir).Endpoint()))
	assert.NoDirExists(t, filepath.Join(dir, workDir))
	assert.NoDirExists(t, filepath.Join(dir, replacedDir))
}

func TestARestoreSurvivesACrash(t *testing.T) {
	server, dir, snapshot := startWithOlderSnapshot(t)
	server.Close()
	// Simulate two crashes: an earlier restore crashed while it was being built, and the server crashed between the two renames
	// in activatePendingRestore.
	require.NoError(t, os.MkdirAll(filepath.Join(dir, workDir, dataDir, "member"), 0o700))
	require.NoError(t, Restore(dir, bytes.NewReader(snapshot)))
	require.NoError(t, os.Rename(filepath.Join(dir, dataDir), filepath.Join(dir, "moved")))

	server = start(t, dir)
	assert.Equal(t, "before", get(t, server.Endpoint()))
	assert.NotEmpty(t, server.RestoreID())
}

func TestAClockThatIsBehindCannotLowerTheRevision(t *testing.T) {
	_, _, snapshot := startWithOlderSnapshot(t)
	file := filepath.Join(t.TempDir(), "snapshot")
	require.NoError(t, os.WriteFile(file, snapshot, 0o600))

	assert.ErrorContains(t, unpack(file, t.TempDir(), 1, ""), "ahead of the clock")
}

func TestSaveFailsForADirectoryWithoutAStore(t *testing.T) {
	assert.ErrorContains(t, Save(t.Context(), t.TempDir(), io.Discard), "there is no embedded store")
}
