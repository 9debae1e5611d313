package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	// watcherAgent is the user agent of the jobWatcher. Writes with this user agent are not counted.
	watcherAgent = "bench-watcher"
	// endlessHook is the name of the hook whose Jobs get a Pod that never finishes.
	endlessHook = "endless"
)

// jobWatcher replaces the Job controller and the node. It marks each Job as complete as soon as the Job is not suspended,
// except for the Jobs of endlessHook.
type jobWatcher struct {
	client  kubernetes.Interface
	started sync.Map // from the name to the time.Time at which the Job was seen to start
	// created is reached when the Job of a hook is first seen, and running is reached when its Pod runs. hookKey returns their
	// keys.
	created, running milestones
}

func hookKey(release, hook string) string {
	return release + "/" + hook
}

func hookKeyOf(job *batchv1.Job) string {
	return hookKey(job.Labels[core.LabelReleaseName], job.Labels[core.LabelHookName])
}

func watchJobs(ctx context.Context, config *rest.Config, fail func(error)) (*jobWatcher, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = watcherAgent
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	w := &jobWatcher{client: client}
	informer := informers.NewSharedInformerFactory(client, 0).Batch().V1().Jobs().Informer()
	handle := func(obj any) {
		job := obj.(*batchv1.Job)
		w.created.reach(hookKeyOf(job))
		if ptr.Deref(job.Spec.Suspend, false) {
			return
		}
		if _, started := w.started.LoadOrStore(job.Name, time.Now()); !started {
			go func() {
				if err := w.start(ctx, job); err != nil {
					fail(fmt.Errorf("running Job %s: %w", job.Name, err))
				}
			}()
		}
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, obj any) { handle(obj) }}); err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return w, ctx.Err()
}

// checkStarted checks that the Jobs were started, so that a tool cannot appear fast by not waiting for its hooks.
func (w *jobWatcher) checkStarted(jobs ...string) error {
	for _, job := range jobs {
		if _, started := w.started.Load(job); !started {
			return fmt.Errorf("the Job %s has not run", job)
		}
	}
	return nil
}

// checkOrder checks that both Jobs were started, and in this order.
func (w *jobWatcher) checkOrder(first, second string) error {
	if err := w.checkStarted(first, second); err != nil {
		return err
	}
	firstAt, _ := w.started.Load(first)
	secondAt, _ := w.started.Load(second)
	if secondAt.(time.Time).Before(firstAt.(time.Time)) {
		return fmt.Errorf("the Job %s has started before the Job %s", second, first)
	}
	return nil
}

func (w *jobWatcher) start(ctx context.Context, job *batchv1.Job) error {
	now := time.Now().UTC().Format(time.RFC3339)
	status := fmt.Sprintf(`{"startTime":%q,"completionTime":%[1]q,"succeeded":1,"conditions":[{"type":%q,"status":"True"},{"type":%q,"status":"True"}]}`,
		now, batchv1.JobSuccessCriteriaMet, batchv1.JobComplete)
	if job.Labels[core.LabelHookName] == endlessHook {
		if err := w.runPod(ctx, job); err != nil {
			return err
		}
		defer w.running.reach(hookKeyOf(job))
		status = fmt.Sprintf(`{"startTime":%q,"active":1,"ready":1}`, now)
	}
	_, err := w.client.BatchV1().Jobs(job.Namespace).Patch(ctx, job.Name, types.MergePatchType, []byte(`{"status":`+status+`}`), metav1.PatchOptions{}, "status")
	return err
}

func (w *jobWatcher) runPod(ctx context.Context, job *batchv1.Job) error {
	pods, template := w.client.CoreV1().Pods(job.Namespace), job.Spec.Template.DeepCopy()
	template.Name, template.OwnerReferences = job.Name, []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	pod, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	pod.Status.Phase = corev1.PodRunning
	_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
