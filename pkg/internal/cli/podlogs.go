package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/containerlogs"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// podLogs prints the logs of a run's Pods. It prints the logs of each container only once.
type podLogs struct {
	client *Client
	follow bool
	// tailLines limits the lines of each container, if it is set.
	tailLines *int64
	// inRemoteCluster is true if the Pods are not in the cluster that the user is connected to.
	inRemoteCluster bool

	// lock guards printed and the output, while several containers are followed.
	lock    sync.Mutex
	printed []containerInstance
}

// containerInstance identifies one start of a container. A restart creates a new instance.
type containerInstance struct {
	pod      types.UID
	name     string
	restarts int32
}

func (p *podLogs) printedAny() bool {
	return len(p.printed) > 0
}

// print prints the logs of the containers that have started since the last call, from the oldest Pod to the newest.
func (p *podLogs) print(ctx context.Context, entry *core.LifecycleHookStatus) error {
	pods, err := p.podsOf(ctx, entry)
	if err != nil {
		return fmt.Errorf("reading the hook's Pods: %w", err)
	}
	for _, pod := range pods {
		started := slices.DeleteFunc(startedContainers(&pod), func(run containerInstance) bool { return slices.Contains(p.printed, run) })
		errs := make([]error, len(started))
		var streams sync.WaitGroup
		for i, container := range started {
			streams.Go(func() { errs[i] = p.stream(ctx, &pod, container) })
			if !p.follow {
				streams.Wait()
			}
		}
		streams.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
	}
	return nil
}

func (p *podLogs) podsOf(ctx context.Context, entry *core.LifecycleHookStatus) ([]corev1.Pod, error) {
	pods := p.client.Pods.Pods(entry.ResourceNamespace)
	switch workload := (manifest.Ref{APIVersion: entry.APIVersion, Kind: entry.Kind}); {
	case p.inRemoteCluster || entry.ResourceUID == "" || entry.CleanedUpAt != nil:
	case workload.Is(manifest.Pod):
		pod, err := pods.Get(ctx, entry.ResourceName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && pod.UID != entry.ResourceUID {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return []corev1.Pod{*pod}, nil
	case workload.Is(manifest.Job):
		selector := labels.Set{batchv1.ControllerUidLabel: string(entry.ResourceUID)}.String()
		list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(list.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		return list.Items, nil
	}
	return nil, nil
}

func ownContainers(pod *corev1.Pod) []string {
	return strings.Split(pod.Annotations[hook.AnnotationContainers], ",")
}

// startedContainers returns the hook's own containers that have started, without injected sidecars. If the Pod has failed, the
// result also includes any init container that failed.
func startedContainers(pod *corev1.Pod) []containerInstance {
	var started []containerInstance
	for _, status := range pod.Status.InitContainerStatuses {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 && pod.Status.Phase == corev1.PodFailed {
			started = append(started, containerInstance{pod.UID, status.Name, status.RestartCount})
		}
	}
	for _, status := range pod.Status.ContainerStatuses {
		if slices.Contains(ownContainers(pod), status.Name) && status.ContainerID != "" {
			started = append(started, containerInstance{pod.UID, status.Name, status.RestartCount})
		}
	}
	return started
}

func (p *podLogs) stream(ctx context.Context, pod *corev1.Pod, container containerInstance) error {
	options := &corev1.PodLogOptions{Container: container.name, Follow: p.follow, TailLines: p.tailLines}
	logs, err := p.client.Pods.Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("reading the logs of Pod %s: %w", pod.Name, err)
	}
	defer logs.Close()
	p.lock.Lock()
	p.printed = append(p.printed, container)
	p.lock.Unlock()

	if slices.Equal(ownContainers(pod), []string{container.name}) {
		_, err := io.Copy(p.client.Out, logs)
		return err
	}
	return containerlogs.EachLine(logs, func(line string) error {
		p.lock.Lock()
		defer p.lock.Unlock()
		_, err := fmt.Fprintf(p.client.Out, "[%s] %s\n", container.name, line)
		return err
	})
}
