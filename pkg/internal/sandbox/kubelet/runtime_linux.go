package kubelet

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/convoy-release/convoy/pkg/internal/sandbox/process"
)

const (
	pauseImage = "localhost/pause:sandbox"
	// busyboxImage is the name that the examples use. It holds whichever BusyBox the machine's distribution has.
	busyboxImage = "docker.io/library/busybox:1.38.0"
)

// startRuntime starts containerd, gives it its images, and tries what Pods will need of the kernel.
func (d *nodeInit) startRuntime(ctx context.Context, cgroup cgroup) error {
	if err := d.start(toolsDir+"/bin", containerd, "--config="+etcDir+"/containerd.toml"); err != nil {
		return err
	}
	images, err := baseImages(ctx)
	if err != nil {
		return err
	}
	if err := process.Await(ctx, containerd, func(context.Context) error {
		conn, err := net.Dial("unix", "/run/containerd/containerd.sock")
		if err != nil {
			return err
		}
		return conn.Close()
	}); err != nil {
		return err
	}

	snapshotter := "--snapshotter=" + snapshotterFor(nodeDir)
	if _, err := run(ctx, bytes.NewReader(images), "ctr", "--namespace=k8s.io", "images", "import", snapshotter, "-"); err != nil {
		return err
	}
	// A killed run may have left its own probe behind, so each has a new name.
	probe := "probe-" + rand.String(8)
	if _, err := run(ctx, nil, "ctr", "--namespace=k8s.io", "run", "--rm", snapshotter,
		fmt.Sprintf("--cgroup=/%s/%s", cgroup, probe), busyboxImage, probe, "true"); err != nil {
		return err
	}
	_, err = run(ctx, nil, "iptables", "--table=nat", "--list-rules")
	return err
}

// baseImages builds, from a static BusyBox, the images that a node with no registry needs.
func baseImages(ctx context.Context) ([]byte, error) {
	const path = toolsDir + "/busybox"
	busybox, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	applets, err := run(ctx, nil, path, "--list")
	if err != nil {
		return nil, err
	}
	layer, err := busyboxLayer(busybox, strings.Fields(applets))
	if err != nil {
		return nil, err
	}
	return imageArchive(layer,
		image{name: busyboxImage, command: []string{"sh"}},
		// The shell is process 1 of a Pod, so it gets no signal that it does not trap.
		image{name: pauseImage, command: []string{"sh", "-c", "trap 'exit 0' INT TERM; sleep 2147483647 & wait"}},
	)
}

func run(ctx context.Context, stdin io.Reader, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin = stdin
	output, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, bytes.TrimSpace(output))
	}
	return string(output), nil
}
