// Package kubelet runs a real Kubernetes node, with containerd, in Linux namespaces of its own.
//
// The sandbox starts itself again inside the namespaces, where RunInit sets them up and supervises the node's daemons.
// No link joins the node's network to the machine's: the sandbox relays the connections between the node and
// kube-apiserver. So the machine's network stays as it is, and every node can use the same addresses.
package kubelet

import "github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"

// The cluster's network.
const (
	// NodeIP is also the Pods' gateway and name server.
	NodeIP      = "10.244.0.1"
	PodCIDR     = "10.244.0.0/24"
	ServiceCIDR = "10.96.0.0/16"
	// APIServerIP is the address of the Service "kubernetes".
	APIServerIP = "10.96.0.1"
)

// InitCommand is the argument with which the sandbox's executable must call RunInit.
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
	// Dir holds the node's state.
	Dir string
	// BinDir holds kubelet, kube-proxy and perhaps coredns, and in node/ the container runtime.
	BinDir string
	LogDir string
	// APIServerPort is where kube-apiserver listens, on the machine's loopback address.
	APIServerPort int
	// SharedPorts are further ports of that address, which Pods reach at NodeIP.
	SharedPorts []int
	// Images are archives for the container runtime to import.
	Images []string
	// Args holds further arguments for each of the Programs.
	Args map[string][]string
}

// Handlers hear of trouble on a node that has started.
type Handlers struct {
	// OnExit is called when a daemon ends. The node starts it again.
	OnExit func(process.Exit)
	// OnFailure is called when the node as a whole is lost.
	OnFailure func(error)
}
