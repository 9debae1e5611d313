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

// These are the entries of a server's directory. Restored data moves from each of the four directories to the next by an atomic
// rename, so a crash never leaves incomplete data in use.
const (
	// workDir is where a restore is built.
	workDir = "restoring"
	// restoredDir contains a pending restore, which takes effect when the server next starts.
	restoredDir = "restored"
	dataDir     = "data"
	// replacedDir keeps the data that each restore replaced. Each of its subdirectories has the layout of a server's directory.
	replacedDir = "replaced"

	// restoreIDFile is a file in dataDir that contains the ID of the restore that the data came from.
	restoreIDFile = "restore-id"
)

// Restore unpacks a snapshot into a server's directory, so that the server uses it from its next start. It does not change the
// data of a running server.
func Restore(dir string, in io.Reader) error {
	return withWorkDir(dir, func(dir, work string) error {
		file, data := filepath.Join(work, "snapshot"), filepath.Join(work, dataDir)
		if err := writeVerified(in, file); err != nil {
			return err
		}
		now := time.Now()
		// Use the time as the new revision. Adding a fixed number would repeat the revisions of an earlier restore of the same
		// snapshot.
		if err := unpack(file, data, now.UnixMicro(), now.UTC().Format(time.RFC3339Nano)); err != nil {
			return err
		}
		return rename(data, filepath.Join(dir, restoredDir))
	})
}

// RaiseRevision rebuilds the data of a stopped server, with the same content and at least the given revision.
func RaiseRevision(dir string, revision int64) error {
	server, err := lockDir(dir)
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
		// The new data contains everything that the old data does, so the old data is deleted with the work directory.
		return rename(old, filepath.Join(work, replacedDir))
	})
}

// withWorkDir takes the restore lock and calls build with two absolute paths: the server's directory, and an empty directory in
// which to build a restore.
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
		return fmt.Errorf("an earlier restore is still pending in %s; start the server to apply it, or remove that directory", restored)
	}
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	return build(dir, work)
}

func lockRestore(dir string) (io.Closer, error) {
	return tryLock(filepath.Join(dir, "restore-lock"), errors.New("another restore is in progress; wait for it to finish"))
}

func writeVerified(in io.Reader, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(Verify(io.TeeReader(in, file)), file.Close())
}

// unpack builds a data directory from a database file. The data gets the given revision, which is at least the current time in
// microseconds. All earlier revisions are marked as compacted, so that every watcher has to list again.
func unpack(file, data string, revision int64, restoreID string) error {
	tool := snapshot.NewV3(NewLogger("etcd", zap.DebugLevel))
	status, err := tool.Status(file)
	if err != nil {
		return fmt.Errorf("reading the snapshot: %w", err)
	}
	if status.Revision >= revision {
		return fmt.Errorf("the snapshot's revision (%d) is ahead of the clock (%s), from which the new revision is derived; "+
			"check this machine's clock", status.Revision, time.Now().Format(time.RFC3339))
	}
	if err := tool.Restore(snapshot.RestoreConfig{
		SnapshotPath: file, OutputDataDir: data,
		Name: memberName, PeerURLs: []string{peerURL.String()}, InitialCluster: memberName + "=" + peerURL.String(),
		RevisionBump: uint64(revision - status.Revision), MarkCompacted: true,
		// A snapshot's checksum was verified when it was received, and a server's own database file has no checksum.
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
		return fsync(path)
	})
}

// activatePendingRestore replaces the data with a pending restore, if there is one, and keeps the old data in replacedDir. It
// then reads the restore ID of the current data.
func (s *Server) activatePendingRestore() error {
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
			klog.InfoS("Replacing the embedded etcd's data with a restored snapshot, and keeping the old data", "keptIn", kept)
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

// RestoreID returns the ID of the restore that the data came from, no matter how long ago that was. It is empty if the data has
// never been restored.
func (s *Server) RestoreID() string {
	return s.restoreID
}

// WaitForPendingRestore blocks until a restore is pending, and then returns true. It returns false if the context ends first.
func (s *Server) WaitForPendingRestore(ctx context.Context) bool {
	return wait.PollUntilContextCancel(ctx, pollInterval, false, func(context.Context) (bool, error) {
		if !fileutil.Exist(filepath.Join(s.dir, restoredDir)) {
			return false, nil
		}
		// Wait until the restore command has released its lock. In a container, the server's exit would kill the command while it
		// is still cleaning up.
		lock, err := lockRestore(s.dir)
		return err == nil && lock.Close() == nil, nil
	}) == nil
}

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(fsync(filepath.Dir(to)), fsync(filepath.Dir(from)))
}

// fsync writes a file or a directory to disk, so that it survives a crash of the machine.
func fsync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
