package chaos

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/e2e/harness"
)

// moment is a resourceVersion. All kinds share the sandbox's one etcd, so it orders every write to the cluster.
type moment int64

type outcome int

const (
	unfinished outcome = iota
	succeeded
	failed
)

// change is one write to a workload, to a Job's Pod, or to an object of an application.
type change struct {
	at           moment
	name         string
	uid, release types.UID
	// job is set for a Job's Pod.
	job types.UID
	// hook is blank for an object of an application.
	hook    core.HookReference
	sync    int64
	edition int
	version string

	// inert is true of a suspended Job and a gated Pod, and begun of a Pod whose containers have started.
	inert, begun, gone bool
	outcome            outcome
}

func changeOf(obj client.Object, gone bool) change {
	labels, notes := obj.GetLabels(), obj.GetAnnotations()
	// What is absent counts as 0.
	at, _ := strconv.ParseInt(obj.GetResourceVersion(), 10, 64)
	number, _ := strconv.ParseInt(notes[noteSync], 10, 64)
	edition, _ := strconv.Atoi(notes[noteEdition])
	c := change{
		at: moment(at), name: obj.GetName(), uid: obj.GetUID(), gone: gone, sync: number, edition: edition, version: notes[noteVersion],
		release: types.UID(cmp.Or(labels[core.LabelReleaseUID], labels[core.LabelOwnerUID])),
		job:     types.UID(labels[batchv1.ControllerUidLabel]),
		hook:    core.HookReference{Phase: core.HookPhase(labels[core.LabelHookPhase]), Name: cmp.Or(notes[core.LabelHookName], labels[core.LabelHookName])},
	}
	switch obj := obj.(type) {
	case *batchv1.Job:
		c.job, c.inert = "", ptr.Deref(obj.Spec.Suspend, false)
		for _, condition := range obj.Status.Conditions {
			if condition.Status == corev1.ConditionTrue {
				c.outcome = cmp.Or(c.outcome, map[batchv1.JobConditionType]outcome{batchv1.JobComplete: succeeded, batchv1.JobFailed: failed}[condition.Type])
			}
		}
	case *corev1.Pod:
		c.inert, c.begun = len(obj.Spec.SchedulingGates) > 0, len(obj.Status.ContainerStatuses) > 0
		c.outcome = map[corev1.PodPhase]outcome{corev1.PodSucceeded: succeeded, corev1.PodFailed: failed}[obj.Status.Phase]
	}
	return c
}

// cluster records every write that bears on a hook, from watches on kube-apiserver, which is never killed.
type cluster struct {
	t *testing.T

	mutex   sync.Mutex
	changes []change
	latest  moment
	started sets.Set[types.UID]
}

func watchCluster(t *testing.T, onPod func(*corev1.Pod)) *cluster {
	c := &cluster{t: t, started: sets.New[types.UID]()}
	for _, list := range []client.ObjectList{&batchv1.JobList{}, &corev1.PodList{}, &batchv1.CronJobList{}, &corev1.ConfigMapList{}} {
		require.NoError(t, sandbox.Client.List(t.Context(), list, client.HasLabels{labelWatched}))
		// Unlike an informer, this never skips a write: it resumes where it was, or fails.
		watcher, err := watchtools.NewRetryWatcherWithContext(t.Context(), list.GetResourceVersion(), &cache.ListWatch{
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return sandbox.Client.Watch(ctx, list, client.HasLabels{labelWatched}, &client.ListOptions{Raw: &options})
			},
		})
		require.NoError(t, err)
		go func() {
			for event := range watcher.ResultChan() {
				if obj, ok := event.Object.(client.Object); ok {
					c.note(changeOf(obj, event.Type == watch.Deleted))
				}
				if pod, ok := event.Object.(*corev1.Pod); ok {
					onPod(pod)
				}
			}
		}()
	}
	return c
}

func (c *cluster) note(change change) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.changes, c.latest = append(c.changes, change), max(c.latest, change.at)
	if change.hook.Name != "" && change.job == "" && !change.inert {
		c.started.Insert(change.uid)
	}
}

func (c *cluster) runCount() int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.started.Len()
}

// now returns a moment that has already passed.
func (c *cluster) now() moment {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.latest
}

func (c *cluster) hasStarted(workload types.UID) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.started.Has(workload)
}

// history returns all the writes so far, in order. It writes a last object of each kind, to see that no watch is behind or broken.
func (c *cluster) history() []change {
	job := harness.Job("last", "true").JobTemplate.Spec
	job.Suspend, job.Template.Spec.RestartPolicy = ptr.To(true), corev1.RestartPolicyNever
	app := sandbox.NewApp(c.t)
	app.Eventually("the default ServiceAccount", func() bool { return app.Exists("default", &corev1.ServiceAccount{}) })
	for _, last := range []client.Object{
		&batchv1.Job{Spec: job}, &corev1.Pod{Spec: job.Template.Spec}, &corev1.ConfigMap{},
		&batchv1.CronJob{Spec: batchv1.CronJobSpec{Suspend: ptr.To(true), Schedule: "@yearly", JobTemplate: batchv1.JobTemplateSpec{Spec: job}}},
	} {
		last.SetName("last")
		last.SetLabels(map[string]string{labelWatched: "true"})
		app.Create(last)
		app.Eventually("the watch to catch up", func() bool {
			c.mutex.Lock()
			defer c.mutex.Unlock()
			return slices.ContainsFunc(c.changes, func(change change) bool { return change.uid == last.GetUID() })
		})
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	history := slices.DeleteFunc(slices.Clone(c.changes), func(change change) bool { return change.name == "last" })
	slices.SortFunc(history, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	return history
}
