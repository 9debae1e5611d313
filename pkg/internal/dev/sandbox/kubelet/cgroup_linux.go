package kubelet

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const cgroupMount = "/sys/fs/cgroup"

// cgroup is the name of the top-level cgroup that holds a node's containers, and nothing else.
type cgroup string

// cgroupFor gives each directory its own cgroup, so that nodes can run side by side and each finds what it left.
func cgroupFor(dir string) cgroup {
	digest := sha256.Sum256([]byte(dir))
	return cgroup(fmt.Sprintf("convoy-sandbox-%x", digest[:6]))
}

// paths returns the cgroup's directory in each hierarchy: one with cgroup v2, and several with v1.
func (c cgroup) paths() []string {
	if isHierarchy(cgroupMount) {
		return []string{filepath.Join(cgroupMount, string(c))}
	}
	// With no hierarchy to be found, the first container fails and says why.
	entries, _ := os.ReadDir(cgroupMount)
	var paths []string
	for _, entry := range entries {
		if hierarchy := filepath.Join(cgroupMount, entry.Name()); entry.IsDir() && isHierarchy(hierarchy) {
			paths = append(paths, filepath.Join(hierarchy, string(c)))
		}
	}
	return paths
}

func isHierarchy(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "cgroup.procs"))
	return err == nil
}

// create makes the cgroup anew.
func (c cgroup) create() error {
	if err := c.remove(); err != nil {
		return err
	}
	for _, path := range c.paths() {
		if err := os.Mkdir(path, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// remove kills the containers in the cgroup and removes it.
func (c cgroup) remove() error {
	deadline := time.Now().Add(5 * time.Second)
	for {
		var errs []error
		for _, path := range c.paths() {
			errs = append(errs, removeCgroupTree(path))
		}
		// A cgroup stays busy until its last process has exited.
		if err := errors.Join(errs...); !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// removeCgroupTree reports only the failure to remove the top, which any failure further down leads to.
func removeCgroupTree(path string) error {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.IsDir() {
			_ = removeCgroupTree(filepath.Join(path, entry.Name()))
		}
	}
	members, _ := os.ReadFile(filepath.Join(path, "cgroup.procs"))
	for member := range strings.FieldsSeq(string(members)) {
		// A process of another PID namespace is listed as 0, which to kill(2) means our own process group.
		if pid, _ := strconv.Atoi(member); pid > 0 {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.Remove(path)
}
