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

// cgroup is the name of the top-level cgroup that contains the containers of one node, and nothing else.
type cgroup string

// cgroupFor derives the name of the cgroup from the node's directory. Several nodes can therefore run at the same time, and a
// restarted node finds the cgroup that its previous run left behind.
func cgroupFor(dir string) cgroup {
	digest := sha256.Sum256([]byte(dir))
	return cgroup(fmt.Sprintf("convoy-sandbox-%x", digest[:6]))
}

// paths returns the cgroup's directory in each hierarchy: one with cgroup v2, and several with v1.
func (c cgroup) paths() []string {
	if isHierarchy(cgroupMount) {
		return []string{filepath.Join(cgroupMount, string(c))}
	}
	// The error is ignored: if no hierarchy is found, the first container fails with a more useful error.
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

// create creates the cgroup, after removing any cgroup with the same name.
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

// removeCgroupTree kills the processes in a cgroup and its descendants, and removes the cgroups. It returns only the error for
// the top cgroup, because that cgroup cannot be removed if removing a descendant failed.
func removeCgroupTree(path string) error {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.IsDir() {
			_ = removeCgroupTree(filepath.Join(path, entry.Name()))
		}
	}
	members, _ := os.ReadFile(filepath.Join(path, "cgroup.procs"))
	for member := range strings.FieldsSeq(string(members)) {
		// A process in another PID namespace is listed as 0. kill(2) would interpret 0 as the caller's own process group.
		if pid, _ := strconv.Atoi(member); pid > 0 {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.Remove(path)
}
