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

// machineSysctls are the settings that the kubelet insists on, and that no namespace confines.
var machineSysctls = []string{
	"kernel/keys/root_maxbytes",
	"kernel/keys/root_maxkeys",
	"kernel/panic",
	"kernel/panic_on_oops",
	"vm/overcommit_memory",
	"vm/panic_on_oom",
}

// isolate furnishes the new namespaces, so that the daemons' fixed paths and addresses lead nowhere on the machine.
func isolate(config Config) error {
	if err := mountDirectories(config); err != nil {
		return err
	}
	if err := shadowSysctls(); err != nil {
		return err
	}
	// The kubelet's volumes need shared mounts. Having been made private first, these share nothing with the machine.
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

	// The sources are opened first, because they may lie under /run.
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
		if err := mount(pathOf(source), target, "", unix.MS_BIND); err != nil {
			return err
		}
	}
	return errors.Join(
		mount(nodeDir+"/lib", "/var/lib", "", unix.MS_BIND),
		mount(nodeDir+"/log", "/var/log", "", unix.MS_BIND),
	)
}

// shadowSysctls covers each of the machine's settings with a plain file, for the kubelet to write to instead.
func shadowSysctls() error {
	for _, name := range machineSysctls {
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

// pathOf returns a short path to an open file, which works wherever the file's name leads now.
func pathOf(file *os.File) string {
	return fmt.Sprintf("/proc/self/fd/%d", file.Fd())
}

// configureNetwork puts the node's address on the loopback device, the only one that every kernel has. The range of
// the Services goes there too: a connection from the node needs some route before kube-proxy's rules can redirect it.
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
