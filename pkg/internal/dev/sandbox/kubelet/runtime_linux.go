package kubelet

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

// startRuntime starts containerd and imports the images. It then runs a test container and iptables, to check that the kernel
// has the features that Pods need.
func (d *nodeInit) startRuntime(ctx context.Context, cgroup cgroup, archives []io.Reader) error {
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
	for _, archive := range append([]io.Reader{bytes.NewReader(images)}, archives...) {
		if _, err := run(ctx, archive, "ctr", "--namespace=k8s.io", "images", "import", snapshotter, "-"); err != nil {
			return err
		}
	}
	// A sandbox that was killed may have left its test container behind, so each test container gets a new name.
	probe := "probe-" + rand.String(8)
	if _, err := run(ctx, nil, "ctr", "--namespace=k8s.io", "run", "--rm", snapshotter,
		fmt.Sprintf("--cgroup=/%s/%s", cgroup, probe), busyboxImage, probe, "true"); err != nil {
		return err
	}
	_, err = run(ctx, nil, "iptables", "--table=nat", "--list-rules")
	return err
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
