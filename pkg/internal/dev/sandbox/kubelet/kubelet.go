// Package kubelet runs a real Kubernetes node, with containerd, in separate Linux namespaces.
//
// The sandbox runs its own executable again inside the namespaces. That process, called init, runs RunInit, which sets up the
// namespaces and supervises the node's daemons. No network device connects the node to the host. Instead, the sandbox relays
// the connections between the node and kube-apiserver. The host's network configuration therefore does not change, and every
// node can use the same addresses.
package kubelet

import "github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"

// These addresses define the cluster's network.
const (
	// NodeIP is the address of the node. It is also the gateway and the name server of the Pods.
	NodeIP      = "10.244.0.1"
	PodCIDR     = "10.244.0.0/24"
	ServiceCIDR = "10.96.0.0/16"
	// APIServerIP is the address of the Service "kubernetes".
	APIServerIP = "10.96.0.1"
)

// InitCommand is the subcommand for which the sandbox's executable must call RunInit.
const InitCommand = "node-init"

const (
	containerd = "containerd"
	kubelet    = "kubelet"
	kubeProxy  = "kube-proxy"
	coreDNS    = "coredns"
)

// Programs are the daemons that run on the node.
var Programs = []string{containerd, kubelet, kubeProxy, coreDNS}

// Config describes a node. Its paths are absolute.
type Config struct {
	Name string
	// Dir is the directory for the node's state.
	Dir string
	// BinDir contains kubelet, kube-proxy and optionally coredns. Its subdirectory node/ contains the container runtime.
	BinDir string
	LogDir string
	// APIServerPort is the port on which kube-apiserver listens, on the host's loopback address.
	APIServerPort int
	// SharedPorts are other ports on the host's loopback address that Pods can reach at NodeIP.
	SharedPorts []int
	// Images are the paths of image archives to import into the container runtime.
	Images []string
	// Args contains extra arguments for each of the Programs.
	Args map[string][]string
}

// Handlers are called for failures that happen after the node has started.
type Handlers struct {
	// OnExit is called when a daemon exits. The node restarts the daemon.
	OnExit func(process.Exit)
	// OnFailure is called when the whole node has stopped.
	OnFailure func(error)
}
