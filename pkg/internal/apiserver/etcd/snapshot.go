package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// dialTimeout is how long Save waits for a server that has locked its directory but does not respond.
const dialTimeout = time.Minute

// ErrDamaged is returned for input that is not a complete snapshot.
var ErrDamaged = errors.New("the input is damaged, truncated or not a snapshot: it does not end with a matching checksum")

// Save writes a snapshot of the store in dir to out, in etcd's own format. It works whether or not the server is running.
func Save(ctx context.Context, dir string, out io.Writer) error {
	if _, err := os.Stat(filepath.Join(dir, dataDir)); err != nil {
		return fmt.Errorf("there is no embedded store in %s; check --data-dir: %w", dir, err)
	}
	// While etcd sends a snapshot, a defragmentation has to wait, and the waiting defragmentation blocks all requests. So write
	// the snapshot to a temporary file first, in case out is slow.
	tempFile, err := os.CreateTemp(dir, "snapshot-")
	if err != nil {
		return err
	}
	defer tempFile.Close()
	if err := os.Remove(tempFile.Name()); err != nil {
		return err
	}
	if err := download(ctx, dir, tempFile); err != nil {
		return fmt.Errorf("taking a snapshot of %s: %w", dir, err)
	}
	if _, err := tempFile.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err = io.Copy(out, tempFile)
	return err
}

func download(ctx context.Context, dir string, out io.Writer) error {
	switch server, err := lockDir(dir); {
	case err == nil:
		defer server.Close()
		if err := server.start(ctx, Config{}); err != nil {
			return err
		}
	case !errors.Is(err, ErrInUse):
		return err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	socket, err := findSocket(dir)
	if err != nil {
		return err
	}
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{socket.endpoint()}, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	defer client.Close()
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if _, err := client.Status(dialing, socket.endpoint()); err != nil {
		return fmt.Errorf("the server that uses this directory does not respond: %w", err)
	}
	response, err := client.SnapshotWithVersion(ctx)
	if err != nil {
		return err
	}
	defer response.Snapshot.Close()
	return Verify(io.TeeReader(response.Snapshot, out))
}

// Verify reads a snapshot to its end, and checks the SHA-256 checksum that etcd appends to it.
func Verify(snapshot io.Reader) error {
	hash := sha256.New()
	body := &trailerWriter{count: sha256.Size, to: hash}
	size, err := io.Copy(body, snapshot)
	if err != nil {
		return err
	}
	if size <= sha256.Size || !bytes.Equal(hash.Sum(nil), body.last) {
		return fmt.Errorf("%w (%d bytes)", ErrDamaged, size)
	}
	return nil
}

// trailerWriter writes everything to another writer except the last count bytes, which it keeps in last.
type trailerWriter struct {
	count int
	to    io.Writer
	last  []byte
}

func (w *trailerWriter) Write(data []byte) (int, error) {
	w.last = append(w.last, data...)
	passed := max(len(w.last)-w.count, 0)
	_, err := w.to.Write(w.last[:passed])
	w.last = append(w.last[:0], w.last[passed:]...)
	return len(data), err
}
