package kubelet

import (
	"bytes"
	"embed"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"text/template"

	"golang.org/x/sys/unix"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/pki"
)

// The directories of the Config are mounted at these paths in the node's mount namespace. Fixed paths keep socket paths short.
// They also stay accessible if an original directory is under a path that the node mounts over, such as /run.
const (
	nodeDir = "/run/sandbox/node"
	binDir  = "/run/sandbox/bin"
	logDir  = "/run/sandbox/logs"

	etcDir   = nodeDir + "/etc"
	toolsDir = binDir + "/node"
)

// daemonEnv is the complete environment of the processes on the node.
var daemonEnv = []string{
	"PATH=" + toolsDir + "/bin:/usr/sbin:/usr/bin:/sbin:/bin",
	"LD_LIBRARY_PATH=" + toolsDir + "/lib",
	"XTABLES_LIBDIR=" + toolsDir + "/xtables",
}

//go:embed config
var configTemplates embed.FS

// configValues contains the values for the templates in config/.
type configValues struct {
	NodeIP, PodCIDR  string
	EtcDir, ToolsDir string
	PauseImage       string
	Snapshotter      string
	Cgroup           cgroup
	MaxOpenFiles     uint64
	EgressSocket     string
}

// writeFiles writes the daemons' configuration and credentials.
func writeFiles(config Config, authority *pki.Authority) error {
	etc := filepath.Join(config.Dir, "etc")
	for _, dir := range []string{etc, filepath.Join(config.Dir, "lib"), filepath.Join(config.Dir, "log")} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	var openFiles unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &openFiles); err != nil {
		return err
	}
	if err := writeConfig(etc, configValues{
		NodeIP:       NodeIP,
		PodCIDR:      PodCIDR,
		EtcDir:       etcDir,
		ToolsDir:     toolsDir,
		PauseImage:   pauseImage,
		Snapshotter:  snapshotterFor(config.Dir),
		Cgroup:       cgroupFor(config.Dir),
		MaxOpenFiles: openFiles.Max,
		// The path is relative, because the absolute path may be too long for a Unix socket.
		EgressSocket: filepath.Join(filepath.Base(config.Dir), egressSocket),
	}); err != nil {
		return err
	}

	cluster := pki.Cluster{URL: "https://" + net.JoinHostPort(NodeIP, strconv.Itoa(relayPort)), Authority: authority}
	node := pki.Subject{Name: "system:node:" + config.Name, Groups: []string{"system:nodes"}, Hosts: []string{NodeIP}}
	return errors.Join(
		os.WriteFile(filepath.Join(etc, "ca.crt"), authority.Cert, 0o600),
		authority.IssueFiles(filepath.Join(etc, kubelet), node),
		authority.IssueFiles(filepath.Join(etc, "kubelet-client"), pki.Administrator("kube-apiserver")),
		cluster.WriteCertificateKubeconfig(filepath.Join(etc, "kubelet.kubeconfig"), node),
		cluster.WriteCertificateKubeconfig(filepath.Join(etc, "kube-proxy.kubeconfig"), pki.Subject{Name: "system:kube-proxy"}),
		cluster.WriteCertificateKubeconfig(filepath.Join(etc, "coredns.kubeconfig"), pki.Administrator(coreDNS)),
	)
}

func writeConfig(dir string, values configValues) error {
	templates, err := template.ParseFS(configTemplates, "config/*")
	if err != nil {
		return err
	}
	for _, file := range templates.Templates() {
		var content bytes.Buffer
		if err := file.Execute(&content, values); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, file.Name()), content.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// snapshotterFor returns the containerd snapshotter for a directory. If the directory is on an overlay file system, as is usual
// inside a container, overlayfs cannot be used. The native snapshotter copies the images instead.
func snapshotterFor(dir string) string {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) == nil && fs.Type == unix.OVERLAYFS_SUPER_MAGIC {
		return "native"
	}
	return "overlayfs"
}
