package executor

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/records"
	"github.com/convoy-release/convoy/pkg/internal/hook"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
	"github.com/convoy-release/convoy/pkg/internal/manifest"
	"github.com/convoy-release/convoy/pkg/internal/text"
)

const (
	// inspectTimeout is the longest that reading logs, or writing a record, can hold up a result.
	inspectTimeout = 5 * time.Second
	// tailLines spares the transfer of a long log. The byte limit is met first unless its lines are nearly empty.
	tailLines = 8192
)

// lastPod returns a run's newest Pod, or nil.
func (p *pass) lastPod(ctx context.Context, step hook.Step) (*corev1.Pod, error) {
	var selection metav1.ListOptions
	switch {
	case step.UID == "" || p.destination.Target == nil:
		return nil, nil
	case step.Is(manifest.Job):
		selection = podsOfJob(step.UID)
	case step.Is(manifest.Pod):
		selection.FieldSelector = fields.OneTermEqualSelector("metadata.name", step.Name).String()
	default:
		return nil, nil
	}
	list, err := p.destination.Target.Core.Pods(step.Namespace).List(ctx, selection)
	if err != nil {
		return nil, err
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return step.Is(manifest.Pod) && pod.UID != step.UID })
	if len(pods) == 0 {
		return nil, nil
	}
	return ptr.To(slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })), nil
}

// explain says why a run has no container running. It returns "" if it cannot tell.
func (p *pass) explain(step hook.Step) string {
	ctx, cancel := context.WithTimeout(p.ctx, inspectTimeout)
	defer cancel()
	pod, err := p.lastPod(ctx, step)
	switch {
	case err != nil:
		return ""
	case pod == nil || pod.Status.Phase == corev1.PodFailed:
		return p.lastWarning(ctx, step.Namespace, step.UID)
	case pod.Spec.NodeName == "":
		return cmp.Or(p.lastWarning(ctx, step.Namespace, pod.UID), "its Pod has not been given a node")
	default:
		return p.lastWarning(ctx, step.Namespace, pod.UID)
	}
}

func (p *pass) lastWarning(ctx context.Context, namespace string, uid types.UID) string {
	selector := fields.Set{"involvedObject.uid": string(uid), "type": corev1.EventTypeWarning}
	events, err := p.destination.Target.Core.Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	last := slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return text.Explain("it cannot start: "+last.Reason, last.Message)
}

// record writes a run's HookRun with what can still be read of its Pod. What cannot be read or written holds nothing up.
func (p *pass) record(release *core.Release, action hook.Action) {
	logger := log.FromContext(p.ctx).WithValues("phase", action.Run.Phase, "hook", action.Run.Name)
	ctx, cancel := context.WithTimeout(p.ctx, inspectTimeout)
	defer cancel()
	var evidence records.Evidence
	pod, err := p.lastPod(ctx, action.Step)
	if pod != nil {
		evidence.ExitCode = exitCode(pod)
		evidence.Logs, err = p.logs(ctx, pod)
	}
	if err != nil {
		logger.V(1).Info("Cannot read a hook's logs", "err", err)
	}

	ctx, cancel = context.WithTimeout(p.ctx, inspectTimeout)
	defer cancel()
	if err := p.records.Write(ctx, release, lifecycle.Run{Phase: action.Run.Phase, LifecycleHookStatus: action.Entry}, evidence); err != nil {
		logger.Info("Cannot write a HookRun", "err", err)
	}
}

func exitCode(pod *corev1.Pod) *int32 {
	if failed := hook.FailedContainer(pod); failed != nil {
		return &failed.State.Terminated.ExitCode
	}
	if pod.Status.Phase == corev1.PodSucceeded {
		return ptr.To[int32](0)
	}
	return nil
}

// logs returns the end of what a Pod's own containers wrote. That of a failed container comes last, so that it is what is kept.
func (p *pass) logs(ctx context.Context, pod *corev1.Pod) ([]byte, error) {
	if pod.Spec.NodeName == "" {
		return nil, nil
	}
	names := strings.Split(pod.Annotations[hook.AnnotationContainers], ",")
	if failed := hook.FailedContainer(pod); failed != nil {
		names = append(slices.DeleteFunc(names, func(name string) bool { return name == failed.Name }), failed.Name)
	}
	var tail records.Tail
	var errs []error
	for _, name := range names {
		logs, err := p.containerLogs(ctx, pod, name)
		if errs = append(errs, err); err != nil {
			continue
		}
		if len(names) > 1 {
			tail.Heading(name)
		}
		tail.Add(logs)
	}
	err := errors.Join(errs...)
	if err != nil && pod.DeletionTimestamp != nil {
		// What was recorded before the Pod was stopped is more than what is left.
		return nil, err
	}
	return tail.Bytes(), err
}

func (p *pass) containerLogs(ctx context.Context, pod *corev1.Pod, container string) ([]byte, error) {
	options := &corev1.PodLogOptions{Container: container, TailLines: ptr.To[int64](tailLines), Timestamps: true}
	stream, err := p.destination.Target.Core.Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return readStamped(stream)
}

// readStamped returns the end of a log without its timestamps. They serve to tell the container's lines from the kubelet's:
// that a container has been removed, it says in the body of a success, in words that vary.
func readStamped(stream io.Reader) ([]byte, error) {
	var tail records.Tail
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadBytes('\n')
		stamp, content, _ := bytes.Cut(line, []byte(" "))
		if _, unstamped := time.Parse(time.RFC3339Nano, string(stamp)); unstamped != nil && len(line) > 0 {
			return nil, errors.New(text.Clip(string(line)))
		}
		tail.Add(content)
		if errors.Is(err, io.EOF) {
			return tail.Bytes(), nil
		}
		if err != nil {
			return nil, err
		}
	}
}
