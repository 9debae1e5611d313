package kubelet

import (
	"context"
	"os"
	"runtime"
	"strings"

	"github.com/convoy-release/convoy/pkg/internal/dev/packaging"
)

const (
	pauseImage = "localhost/pause:sandbox"
	// busyboxImage is the image name that the examples use. Despite its tag, the image contains the BusyBox version of the
	// host's Linux distribution.
	busyboxImage = "docker.io/library/busybox:1.38.0"
)

// baseImages builds the pause and BusyBox images from a static BusyBox binary, because the node cannot reach a registry.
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
	image := func(name string, command ...string) packaging.Image {
		return packaging.Image{Name: name, Architecture: runtime.GOARCH, Env: []string{"PATH=/bin"}, Cmd: command}
	}
	return packaging.ImageArchive(busyboxRoot(busybox, strings.Fields(applets)),
		image(busyboxImage, "sh"),
		// The shell is PID 1 in the Pod, so it ignores every signal for which it has no trap.
		image(pauseImage, "sh", "-c", "trap 'exit 0' INT TERM; sleep 2147483647 & wait"),
	)
}

// busyboxRoot returns a root file system that contains BusyBox, and a symbolic link to BusyBox for each applet.
func busyboxRoot(busybox []byte, applets []string) []packaging.Entry {
	entries := []packaging.Entry{
		packaging.Directory("bin", 0o755),
		packaging.Directory("etc", 0o755),
		packaging.Directory("root", 0o700),
		packaging.Directory("tmp", 0o1777),
		packaging.Directory("usr", 0o755),
		packaging.Symlink("usr/bin", "../bin"),
		packaging.File("bin/busybox", 0o755, busybox),
		packaging.File("etc/passwd", 0o644, []byte("root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n")),
		packaging.File("etc/group", 0o644, []byte("root:x:0:\nnogroup:x:65534:\n")),
	}
	for _, applet := range applets {
		if applet != "busybox" {
			entries = append(entries, packaging.Symlink("bin/"+applet, "busybox"))
		}
	}
	return entries
}
