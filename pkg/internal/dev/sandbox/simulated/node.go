// Package simulated replaces the scheduler and the kubelet. It runs no containers. It only makes the API writes that the
// scheduler and the kubelet would make if every container worked.
package simulated

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	workers       = 8
	maxRetryDelay = 2 * time.Second
)

// Node is a simulated node.
type Node struct {
	Name   string
	Client kubernetes.Interface
	Log    *slog.Logger
	// Listener accepts kube-apiserver's requests for container logs. It must be a TLS listener. Run closes it.
	Listener net.Listener
}

// Run registers the node and reconciles Pods until the context is cancelled.
func (n *Node) Run(ctx context.Context) error {
	queue := workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, maxRetryDelay))
	defer context.AfterFunc(ctx, queue.ShutDown)()
	enqueue := func(pod any) { queue.Add(cache.MetaObjectToName(pod.(*corev1.Pod)).String()) }

	informer := coreinformers.NewPodInformer(n.Client, metav1.NamespaceAll, 0, nil)
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    enqueue,
		UpdateFunc: func(_, pod any) { enqueue(pod) },
	}); err != nil {
		return err
	}

	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(ctx, n.heartbeat, heartbeatInterval) })
	running.Go(func() { n.serveLogs(ctx) })
	running.Go(func() { informer.RunWithContext(ctx) })
	for range workers {
		running.Go(func() {
			for n.processNext(ctx, queue, informer.GetStore()) {
			}
		})
	}
	running.Wait()
	return nil
}

// serveLogs serves an empty log for every container. If log requests failed, the hook executor would wait for the logs of each
// hook.
func (n *Node) serveLogs(ctx context.Context) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/", func(http.ResponseWriter, *http.Request) {})
	server := &http.Server{Handler: routes, ErrorLog: slog.NewLogLogger(n.Log.Handler(), slog.LevelWarn)}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(n.Listener); !errors.Is(err, http.ErrServerClosed) {
		n.Log.Error("Failed to serve container logs", "err", err)
	}
}

func (n *Node) processNext(ctx context.Context, queue workqueue.TypedRateLimitingInterface[string], pods cache.Store) bool {
	key, shutdown := queue.Get()
	if shutdown {
		return false
	}
	defer queue.Done(key)

	pod, exists, err := pods.GetByKey(key)
	if exists {
		err = n.reconcilePod(ctx, pod.(*corev1.Pod))
	}
	// A conflict needs no retry, because the watch delivers the newer version of the Pod.
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		queue.Forget(key)
		return true
	}
	n.Log.Error("Failed to reconcile a Pod", "pod", key, "err", err)
	queue.AddRateLimited(key)
	return true
}
