package kubelet

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// hostSysctls are the sysctls that the kubelet always sets. They are not namespaced, so a change would affect the whole host.
var hostSysctls = []string{
	"kernel/keys/root_maxbytes",
	"kernel/keys/root_maxkeys",
	"kernel/panic",
	"kernel/panic_on_oops",
	"vm/overcommit_memory",
	"vm/panic_on_oom",
}

// isolate sets up the mounts, host name and network of the new namespaces, so that the fixed paths and addresses that the
// daemons use do not affect the host.
func isolate(config Config) error {
	if err := mountDirectories(config); err != nil {
		return err
	}
	if err := shadowSysctls(); err != nil {
		return err
	}
	// The kubelet's volumes need shared mounts. mountDirectories made all mounts private first, so nothing propagates to the
	// host.
	if err := mount("", "/", "", unix.MS_REC|unix.MS_SHARED); err != nil {
		return err
	}
	if err := unix.Sethostname([]byte(config.Name)); err != nil {
		return fmt.Errorf("setting the host name: %w", err)
	}
	return configureNetwork()
}

func mountDirectories(config Config) error {
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE); err != nil {
		return err
	}
	if err := mount("proc", "/proc", "proc", 0); err != nil {
		return err
	}

	// The source directories are opened first, because they may be under /run, which is mounted over below.
	sources := map[string]*os.File{}
	for target, source := range map[string]string{nodeDir: config.Dir, binDir: config.BinDir, logDir: config.LogDir} {
		dir, err := os.Open(source)
		if err != nil {
			return err
		}
		defer dir.Close()
		sources[target] = dir
	}
	if err := mount("tmpfs", "/run", "tmpfs", 0); err != nil {
		return err
	}
	for target, source := range sources {
		if err := os.MkdirAll(target, 0o700); err != nil {
			return err
		}
		if err := mount(fdPath(source), target, "", unix.MS_BIND); err != nil {
			return err
		}
	}
	return errors.Join(
		mount(nodeDir+"/lib", "/var/lib", "", unix.MS_BIND),
		mount(nodeDir+"/log", "/var/log", "", unix.MS_BIND),
	)
}

// shadowSysctls mounts a regular file over each of the hostSysctls, so that the kubelet writes to that file instead.
func shadowSysctls() error {
	for _, name := range hostSysctls {
		setting, shadow := filepath.Join("/proc/sys", name), filepath.Join("/run/sandbox", filepath.Base(name))
		value, err := os.ReadFile(setting)
		if err != nil {
			return err
		}
		if err := os.WriteFile(shadow, value, 0o600); err != nil {
			return err
		}
		if err := mount(shadow, setting, "", unix.MS_BIND); err != nil {
			return err
		}
	}
	return nil
}

func mount(source, target, fsType string, flags uintptr) error {
	if err := unix.Mount(source, target, fsType, flags, ""); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

// fdPath returns a short path to an open file. The path keeps working after a mount hides the file's original path.
func fdPath(file *os.File) string {
	return fmt.Sprintf("/proc/self/fd/%d", file.Fd())
}

// configureNetwork adds the node's address to the loopback device, which is the only device that every kernel provides. It also
// adds the Service CIDR, because a connection from the node needs a route before kube-proxy's rules can redirect it.
func configureNetwork() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)

	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo); err != nil {
		return fmt.Errorf("bringing up the loopback device: %w", err)
	}
	return errors.Join(
		addAddress(socket, "lo:node", netip.MustParsePrefix(NodeIP+"/32")),
		addAddress(socket, "lo:services", netip.MustParsePrefix(ServiceCIDR)),
	)
}

func addAddress(socket int, label string, prefix netip.Prefix) error {
	set := func(operation uint, value []byte) error {
		request, err := unix.NewIfreq(label)
		if err != nil {
			return err
		}
		if err := request.SetInet4Addr(value); err != nil {
			return err
		}
		if err := unix.IoctlIfreq(socket, operation, request); err != nil {
			return fmt.Errorf("adding the address %s: %w", prefix, err)
		}
		return nil
	}
	if err := set(unix.SIOCSIFADDR, prefix.Addr().AsSlice()); err != nil {
		return err
	}
	return set(unix.SIOCSIFNETMASK, net.CIDRMask(prefix.Bits(), 32))
}
