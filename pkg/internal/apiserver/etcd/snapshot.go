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

// dialTimeout is how long Save waits for a server that holds its directory and does not answer.
const dialTimeout = time.Minute

// ErrDamaged is returned for what is no whole snapshot.
var ErrDamaged = errors.New("the snapshot is damaged or cut short, or is none: it does not end in its checksum")

// Save writes a snapshot, in etcd's own format, of the store in a directory. Its server may be running or not.
func Save(ctx context.Context, dir string, out io.Writer) error {
	if _, err := os.Stat(filepath.Join(dir, dataDir)); err != nil {
		return fmt.Errorf("there is no embedded store in %s: %w", dir, err)
	}
	// While etcd sends a snapshot, a defragmentation waits, and all requests wait for that. So a slow reader gets a copy.
	spool, err := os.CreateTemp(dir, "snapshot-")
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return err
	}
	if err := download(ctx, dir, spool); err != nil {
		return fmt.Errorf("taking a snapshot of %s: %w", dir, err)
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err = io.Copy(out, spool)
	return err
}

func download(ctx context.Context, dir string, out io.Writer) error {
	switch server, err := claim(dir); {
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
		return fmt.Errorf("its server does not answer: %w", err)
	}
	response, err := client.SnapshotWithVersion(ctx)
	if err != nil {
		return err
	}
	defer response.Snapshot.Close()
	return Verify(io.TeeReader(response.Snapshot, out))
}

// Verify reads a snapshot to its end, and checks that it is whole.
func Verify(snapshot io.Reader) error {
	hash := sha256.New()
	body := &allButLast{count: sha256.Size, to: hash}
	size, err := io.Copy(body, snapshot)
	if err != nil {
		return err
	}
	if size <= sha256.Size || !bytes.Equal(hash.Sum(nil), body.last) {
		return fmt.Errorf("%w (%d bytes)", ErrDamaged, size)
	}
	return nil
}

// allButLast passes on what it is given, and holds back the last bytes.
type allButLast struct {
	count int
	to    io.Writer
	last  []byte
}

func (w *allButLast) Write(data []byte) (int, error) {
	w.last = append(w.last, data...)
	passed := max(len(w.last)-w.count, 0)
	_, err := w.to.Write(w.last[:passed])
	w.last = append(w.last[:0], w.last[passed:]...)
	return len(data), err
}
