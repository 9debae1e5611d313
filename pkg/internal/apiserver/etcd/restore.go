package etcd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

// What a server's directory holds. A restore goes from each of these to the next by a rename, so a crash leaves none half made.
const (
	// workDir is where a restore is built.
	workDir = "restoring"
	// restoredDir is a restore that waits for the server's next start.
	restoredDir = "restored"
	dataDir     = "data"
	// replacedDir keeps the data that each restore took the place of, laid out as a server's directory.
	replacedDir = "replaced"

	// restoreIDFile names, inside the data, the restore that it came from.
	restoreIDFile = "restore-id"
)

// Restore makes a snapshot the data with which the directory's server next starts. One that is running is not disturbed.
func Restore(dir string, in io.Reader) error {
	return withWorkDir(dir, func(dir, work string) error {
		file, data := filepath.Join(work, "snapshot"), filepath.Join(work, dataDir)
		if err := receive(in, file); err != nil {
			return err
		}
		now := time.Now()
		// Adding a fixed number would repeat the revisions of an earlier restore of the same snapshot.
		if err := unpack(file, data, now.UnixMicro(), now.UTC().Format(time.RFC3339Nano)); err != nil {
			return err
		}
		return rename(data, filepath.Join(dir, restoredDir))
	})
}

// RaiseRevision rebuilds the data of a server that was closed, with the same content and at least the given revision.
func RaiseRevision(dir string, revision int64) error {
	server, err := claim(dir)
	if err != nil {
		return err
	}
	defer server.Close()
	return withWorkDir(dir, func(dir, work string) error {
		old, data := filepath.Join(dir, dataDir), filepath.Join(work, dataDir)
		restoreID, err := readRestoreID(old)
		if err != nil {
			return err
		}
		if err := unpack(datadir.ToBackendFileName(old), data, max(revision, time.Now().UnixMicro()), restoreID); err != nil {
			return err
		}
		if err := rename(data, filepath.Join(dir, restoredDir)); err != nil {
			return err
		}
		// The old data holds nothing that the new data lacks, so it is deleted with the work directory.
		return rename(old, filepath.Join(work, replacedDir))
	})
}

// withWorkDir calls build with the absolute paths of a server's directory, and of an empty directory to build a restore in.
func withWorkDir(dir string, build func(dir, work string) error) error {
	dir, err := makeDir(dir)
	if err != nil {
		return err
	}
	lock, err := lockRestore(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	work, restored := filepath.Join(dir, workDir), filepath.Join(dir, restoredDir)
	if fileutil.Exist(restored) {
		return fmt.Errorf("an earlier restore waits in %s: start the server, or remove it", restored)
	}
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	return build(dir, work)
}

func lockRestore(dir string) (io.Closer, error) {
	return tryLock(filepath.Join(dir, "restore-lock"), errors.New("another restore is under way"))
}

func receive(in io.Reader, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(Verify(io.TeeReader(in, file)), file.Close())
}

// unpack builds a data directory from a database file. Its revision is the given one, which is the time in microseconds or more,
// and all before that is compacted, so that every watcher has to list again.
func unpack(file, data string, revision int64, restoreID string) error {
	tool := snapshot.NewV3(NewLogger("etcd", zap.DebugLevel))
	status, err := tool.Status(file)
	if err != nil {
		return fmt.Errorf("reading the snapshot: %w", err)
	}
	if status.Revision >= revision {
		return fmt.Errorf("the snapshot's revision, %d, is ahead of the clock, which says %s", status.Revision, time.Now().Format(time.RFC3339))
	}
	if err := tool.Restore(snapshot.RestoreConfig{
		SnapshotPath: file, OutputDataDir: data,
		Name: memberName, PeerURLs: []string{peerURL.String()}, InitialCluster: memberName + "=" + peerURL.String(),
		RevisionBump: uint64(revision - status.Revision), MarkCompacted: true,
		// A snapshot's checksum was verified when it was received, and a server's own database has none.
		SkipHashCheck: true,
	}); err != nil {
		return fmt.Errorf("unpacking the snapshot: %w", err)
	}
	if err := os.WriteFile(filepath.Join(data, restoreIDFile), []byte(restoreID), 0o600); err != nil {
		return err
	}
	return filepath.WalkDir(data, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return flush(path)
	})
}

// adoptRestored puts a waiting restore in the place of the data, which it keeps.
func (s *Server) adoptRestored() error {
	data, restored := filepath.Join(s.dir, dataDir), filepath.Join(s.dir, restoredDir)
	if fileutil.Exist(restored) {
		if fileutil.Exist(data) {
			kept := filepath.Join(s.dir, replacedDir, time.Now().UTC().Format("20060102T150405.000Z"))
			if err := os.MkdirAll(kept, 0o700); err != nil {
				return err
			}
			if err := rename(data, filepath.Join(kept, dataDir)); err != nil {
				return err
			}
			klog.InfoS("A restored snapshot takes the place of the embedded etcd's data", "keptIn", kept)
		}
		if err := rename(restored, data); err != nil {
			return err
		}
	}
	var err error
	s.restoreID, err = readRestoreID(data)
	return err
}

func readRestoreID(data string) (string, error) {
	id, err := os.ReadFile(filepath.Join(data, restoreIDFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(id), err
}

// RestoreID names the restore that the data came from, however long ago. It is empty if there was none.
func (s *Server) RestoreID() string {
	return s.restoreID
}

// AwaitRestore returns true once a restore waits for the server's next start, and false if the context ends first.
func (s *Server) AwaitRestore(ctx context.Context) bool {
	return wait.PollUntilContextCancel(ctx, lookPause, false, func(context.Context) (bool, error) {
		if !fileutil.Exist(filepath.Join(s.dir, restoredDir)) {
			return false, nil
		}
		// In a container, the server's exit would kill a restore that is still cleaning up.
		lock, err := lockRestore(s.dir)
		return err == nil && lock.Close() == nil, nil
	}) == nil
}

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(flush(filepath.Dir(to)), flush(filepath.Dir(from)))
}

// flush has a file or a directory survive a crash of the machine.
func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
