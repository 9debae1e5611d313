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

// nodeName is the same for every kind of node, so that a resumed sandbox may take another kind and keep its Pods.
const nodeName = "sandbox"

var nodeDescriptions = map[NodeKind]string{
	NodeKubelet:   "Pods run in real containers",
	NodeSimulated: "Pods report success and run nothing",
	NodeNone:      "Pods stay pending",
}

// chooseNode settles the kind of node, on which kube-apiserver's flags depend. Whether containers work on a machine
// is known only by running one, so this is also where a real node begins.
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
		s.out.Printf("No coredns in %s: Pods find Services through their environment variables only", s.config.BinDir)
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
	}, s.cluster.Authority, kubelet.Handlers{OnExit: s.programEnded, OnFailure: s.fail})
	if err != nil {
		return err
	}
	s.kubelet = node
	s.onStop(func() {
		if err := node.Stop(); err != nil {
			s.out.Printf("Cleaning up after the node: %v", err)
		}
	})
	return nil
}

func (s *sandbox) startNode(ctx context.Context) error {
	// The Node of an earlier run would still claim to be ready.
	if err := s.client.CoreV1().Nodes().Delete(ctx, nodeName, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	switch s.node {
	case NodeKubelet:
		if err := s.kubelet.Join(ctx, s.client); err != nil {
			return err
		}
		return s.run(kubeScheduler, slices.Concat(quickClient, []string{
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
			return errors.New("the Node is still tainted")
		}
		return s.kubelet.CheckNetwork(ctx)
	})
}
