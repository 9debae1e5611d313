package simulated

import (
	"context"
	"net"
	"runtime"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
)

// heartbeatInterval is well below the 50 seconds without a heartbeat after which Kubernetes marks a node as unreachable.
const heartbeatInterval = 10 * time.Second

// heartbeat makes sure that the Node exists and is Ready.
func (n *Node) heartbeat(ctx context.Context) {
	nodes := n.Client.CoreV1().Nodes()
	options := metav1.ApplyOptions{FieldManager: "simulated-node", Force: true}

	node, err := nodes.Apply(ctx, applycorev1.Node(n.Name).WithLabels(map[string]string{
		corev1.LabelHostname:   n.Name,
		corev1.LabelOSStable:   "linux",
		corev1.LabelArchStable: runtime.GOARCH,
	}), options)
	if err == nil {
		_, err = nodes.ApplyStatus(ctx, applycorev1.Node(n.Name).WithStatus(readyStatus(node.CreationTimestamp, n.Listener.Addr().(*net.TCPAddr))), options)
	}
	if err != nil && ctx.Err() == nil {
		n.Log.Error("Failed to update the Node", "err", err)
	}
}

func readyStatus(since metav1.Time, address *net.TCPAddr) *applycorev1.NodeStatusApplyConfiguration {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("1k"),
		corev1.ResourceMemory: resource.MustParse("1Ti"),
		corev1.ResourcePods:   resource.MustParse("100k"),
	}
	return applycorev1.NodeStatus().
		WithAddresses(applycorev1.NodeAddress().WithType(corev1.NodeInternalIP).WithAddress(address.IP.String())).
		WithDaemonEndpoints(applycorev1.NodeDaemonEndpoints().WithKubeletEndpoint(applycorev1.DaemonEndpoint().WithPort(int32(address.Port)))).
		WithCapacity(capacity).
		WithAllocatable(capacity).
		WithNodeInfo(applycorev1.NodeSystemInfo().
			WithOperatingSystem("linux").
			WithArchitecture(runtime.GOARCH).
			WithKubeletVersion("simulated")).
		WithConditions(applycorev1.NodeCondition().
			WithType(corev1.NodeReady).
			WithStatus(corev1.ConditionTrue).
			WithReason("Simulated").
			WithMessage("This node runs no containers").
			WithLastTransitionTime(since).
			WithLastHeartbeatTime(metav1.Now()))
}
