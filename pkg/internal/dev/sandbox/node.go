package sandbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/kubelet"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/simulated"
)

// nodeName is the same for every kind of node, so that a sandbox can be resumed with a different kind and keep its Pods.
const nodeName = "sandbox"

var nodeDescriptions = map[NodeKind]string{
	NodeKubelet:   "Pods run in real containers",
	NodeSimulated: "Pods report success, but their containers do not run",
	NodeNone:      "Pods stay pending",
}

// chooseNode decides which kind of node to use. It runs before kube-apiserver starts, because the flags of kube-apiserver
// depend on the kind. The only way to know whether a machine can run containers is to run a container, so chooseNode also
// starts the container runtime.
func (s *sandbox) chooseNode(ctx context.Context) error {
	s.node = s.config.Node
	if s.node == NodeAuto || s.node == NodeKubelet {
		switch err := s.startContainerRuntime(ctx); {
		case err == nil:
			s.node = NodeKubelet
		case s.node == NodeKubelet || ctx.Err() != nil:
			return fmt.Errorf("cannot run a kubelet: %w", err)
		default:
			s.out.Printf("Cannot run a kubelet: %v", err)
			s.node = NodeSimulated
		}
	}
	s.out.Printf("Node: %s (%s)", s.node, nodeDescriptions[s.node])
	if s.kubelet != nil && !s.kubelet.HasDNS() {
		s.out.Printf("Cluster DNS is disabled, because coredns is not in %s. Pods can find Services only through environment variables.", s.config.BinDir)
	}
	return nil
}

func (s *sandbox) startContainerRuntime(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(s.config.BinDir, kubeScheduler)); err != nil {
		return err
	}
	var sharedPorts []int
	if s.config.WithoutConvoy {
		sharedPorts = []int{int(s.ports.Git)}
	}
	node, err := kubelet.Start(ctx, kubelet.Config{
		Name:          nodeName,
		Dir:           s.dir.path("node"),
		BinDir:        s.config.BinDir,
		LogDir:        s.dir.path("logs"),
		APIServerPort: int(s.ports.KubeAPIServer),
		SharedPorts:   sharedPorts,
		Images:        s.config.Images,
		Args:          s.config.Args,
	}, s.cluster.Authority, kubelet.Handlers{OnExit: s.handleExit, OnFailure: s.fail})
	if err != nil {
		return err
	}
	s.kubelet = node
	s.onStop(func() {
		if err := node.Stop(); err != nil {
			s.out.Printf("Failed to clean up after the node: %v", err)
		}
	})
	return nil
}

func (s *sandbox) startNode(ctx context.Context) error {
	// The Node object of an earlier run would still have the condition Ready.
	if err := s.client.CoreV1().Nodes().Delete(ctx, nodeName, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	switch s.node {
	case NodeKubelet:
		if err := s.kubelet.Join(ctx, s.client); err != nil {
			return err
		}
		return s.run(kubeScheduler, slices.Concat(highRateLimitArgs, []string{
			"--kubeconfig=" + s.dir.kubeconfig(kubeScheduler), "--secure-port=0", "--leader-elect=false",
		})...)
	case NodeSimulated:
		return s.startSimulatedNode(ctx)
	default:
		return nil
	}
}

func (s *sandbox) startSimulatedNode(ctx context.Context) error {
	logs, err := s.openLog("node")
	if err != nil {
		return err
	}
	listener, err := s.cluster.Authority.Listen(loopback)
	if err != nil {
		return err
	}
	node := &simulated.Node{Name: nodeName, Client: s.client, Log: slog.New(slog.NewTextHandler(logs, nil)), Listener: listener}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := node.Run(ctx); err != nil {
			s.fail(err)
		}
	}()
	s.onStop(func() { <-done })
	return nil
}

func (s *sandbox) awaitNode(ctx context.Context) error {
	if s.node == NodeNone {
		return nil
	}
	return process.Await(ctx, "the node", func(ctx context.Context) error {
		node, err := s.client.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			return errors.New("the Node is not ready")
		}
		if s.kubelet == nil {
			return nil
		}
		if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }) {
			return errors.New("the Node still has the not-ready taint")
		}
		return s.kubelet.CheckNetwork(ctx)
	})
}
