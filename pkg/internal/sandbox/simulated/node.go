// Package simulated stands in for a scheduler and a kubelet. It runs no command: it only writes what they would write
// if every container worked.
package simulated

import (
	"context"
	"log/slog"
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
}

// Run registers the node and looks after Pods until the context ends.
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

func (n *Node) processNext(ctx context.Context, queue workqueue.TypedRateLimitingInterface[string], pods cache.Store) bool {
	key, shutdown := queue.Get()
	if shutdown {
		return false
	}
	defer queue.Done(key)

	pod, exists, err := pods.GetByKey(key)
	if exists {
		err = n.advance(ctx, pod.(*corev1.Pod))
	}
	// After a conflict, the watch brings the newer Pod.
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		queue.Forget(key)
		return true
	}
	n.Log.Error("Cannot advance a Pod", "pod", key, "err", err)
	queue.AddRateLimited(key)
	return true
}
