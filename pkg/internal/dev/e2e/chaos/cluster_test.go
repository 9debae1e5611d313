package chaos

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func changeOf(write storedWrite) change {
	obj := write.object.(client.Object)
	labels, annotations := obj.GetLabels(), obj.GetAnnotations()
	// A missing annotation counts as 0.
	number, _ := strconv.ParseInt(annotations[annotationSync], 10, 64)
	templateEdits, _ := strconv.Atoi(annotations[annotationTemplateEdits])
	c := change{
		at: write.at, seenAt: time.Now(), namespace: obj.GetNamespace(), name: obj.GetName(), uid: obj.GetUID(),
		created: write.created, deleting: write.removedFromStore || obj.GetDeletionTimestamp() != nil, removedFromStore: write.removedFromStore,
		sync: number, templateEdits: templateEdits, version: annotations[annotationVersion], part: part(annotations[annotationPart]),
		renderRef: annotations[annotationRenderRef], commit: annotations[annotationCommit],
		release: types.UID(cmp.Or(labels[core.LabelReleaseUID], labels[core.LabelOwnerUID])),
		job:     types.UID(labels[batchv1.ControllerUidLabel]),
		hook:    hookOf(obj),
	}
	switch obj := obj.(type) {
	case *batchv1.Job:
		c.job, c.suspendedOrGated = "", ptr.Deref(obj.Spec.Suspend, false)
		for _, condition := range obj.Status.Conditions {
			if condition.Status == corev1.ConditionTrue {
				c.outcome = cmp.Or(c.outcome, map[batchv1.JobConditionType]outcome{batchv1.JobComplete: succeeded, batchv1.JobFailed: failed}[condition.Type])
			}
		}
	case *corev1.Pod:
		c.suspendedOrGated, c.containerStarted = len(obj.Spec.SchedulingGates) > 0, len(obj.Status.ContainerStatuses) > 0
		c.outcome = map[corev1.PodPhase]outcome{corev1.PodSucceeded: succeeded, corev1.PodFailed: failed}[obj.Status.Phase]
		if c.containerStarted && obj.Status.ContainerStatuses[0].State.Terminated != nil {
			c.exitCode = &obj.Status.ContainerStatuses[0].State.Terminated.ExitCode
		}
	}
	return c
}

func hookOf(obj client.Object) core.HookReference {
	labels := obj.GetLabels()
	return core.HookReference{
		Phase: core.HookPhase(labels[core.LabelHookPhase]),
		Name:  cmp.Or(obj.GetAnnotations()[core.LabelHookName], labels[core.LabelHookName]),
	}
}

// cluster records every write to the hooks' workloads and to the applications' objects.
type cluster struct {
	*storeWatch

	mutex     sync.Mutex
	changes   []change
	started   sets.Set[types.UID]
	endedJobs sets.Set[types.UID]
	// onChange, if it is set, is called immediately for each change.
	onChange func(change)
}

func watchCluster(t *testing.T, onPod func(pod *corev1.Pod, removedFromStore bool)) *cluster {
	c := &cluster{started: sets.New[types.UID](), endedJobs: sets.New[types.UID]()}
	c.storeWatch = watchStore(t, "etcd", []string{"jobs", "pods", "cronjobs", "configmaps"}, func(write storedWrite) {
		if write.object.(client.Object).GetLabels()[labelWatched] == "" {
			return
		}
		_, isJob := write.object.(*batchv1.Job)
		c.recordWrite(changeOf(write), isJob)
		if pod, ok := write.object.(*corev1.Pod); ok {
			onPod(pod, write.removedFromStore)
		}
	})
	return c
}

func (c *cluster) recordWrite(change change, isJob bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.onChange != nil {
		c.onChange(change)
	}
	c.changes = append(c.changes, change)
	if change.hook.Name != "" && change.job == "" && !change.suspendedOrGated {
		c.started.Insert(change.uid)
	}
	if isJob && change.outcome != unfinished {
		c.endedJobs.Insert(change.uid)
	}
}

// onNextMatch calls act as soon as a change matches, or when the time limit is reached. act is called from the watch, so that it
// can run before the client that made the change has received its response.
func (c *cluster) onNextMatch(ctx context.Context, limit time.Duration, matches func(change) bool, act func()) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	once := sync.OnceFunc(act)
	c.mutex.Lock()
	c.onChange = func(change change) {
		if matches(change) {
			once()
			cancel()
		}
	}
	c.mutex.Unlock()

	<-ctx.Done()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.onChange = nil
	once()
}

func (c *cluster) counts() (runs, endedJobs int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.started.Len(), c.endedJobs.Len()
}

func (c *cluster) hasStarted(workload types.UID) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.started.Has(workload)
}

// history returns all the writes so far, in order.
func (c *cluster) history(t *testing.T) []change {
	require.NoError(t, c.catchUp(t.Context()))
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Clone(c.changes)
}
