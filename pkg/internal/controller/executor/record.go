package executor

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/executor/records"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// tailLines spares the transfer of a long log. The byte limit is met first unless its lines are nearly empty.
const tailLines = 8192

// errLogsGone means that the kubelet no longer has a container's logs.
var errLogsGone = errors.New("the logs are gone")

// record writes a run's HookRun with what can be read of its Pods.
func (p *pass) record(release *core.Release, action hook.Action) (outcome hook.Outcome) {
	evidence, err := p.gatherEvidence(action)
	if err != nil && !areLogsGone(err) {
		outcome.LogsProblem = err.Error()
	}
	ctx, cancel := context.WithTimeout(p.ctx, inspectTimeout)
	defer cancel()
	if err := p.records.Write(ctx, release, protocol.Run{Phase: action.Run.Phase, LifecycleHookStatus: action.Entry}, evidence, action.ResultIsStored); err != nil {
		// The records of a namespace that is being deleted are deleted too, and to wait would keep the namespace.
		outcome.Problem, outcome.Refused = err.Error(), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || isNamespaceGone(err)
	}
	return outcome
}

func isNamespaceGone(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces"
}

// areLogsGone reports whether no later try could read the logs: the Pod, its node or its container is gone, or never started.
func areLogsGone(err error) bool {
	return errors.Is(err, errLogsGone) || apierrors.IsNotFound(err) || apierrors.IsBadRequest(err)
}

func (p *pass) gatherEvidence(action hook.Action) (evidence records.Evidence, err error) {
	ctx, cancel := context.WithTimeout(p.ctx, inspectTimeout)
	defer cancel()
	pods, err := p.pods(ctx, action.Step)
	if err != nil || !action.IsJobOrPod() {
		return evidence, err
	}
	// A Job also counts the Pods that have since been deleted.
	started := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !hook.HasStarted(&pod) })
	if evidence.Pods = ptr.To(int32(len(started))); action.Entry.PodUID == "" {
		evidence.Pods = ptr.To(max(*evidence.Pods, action.EndedPods))
	} else if len(pods) == 0 {
		// Its one Pod is gone, and a Job does not say whether a Pod that failed had started.
		evidence.Pods = nil
	}
	if pod := cmp.Or(last(started), last(pods)); pod != nil {
		evidence.ExitCode = exitCode(pod)
		evidence.Logs, err = p.logs(ctx, pod)
	}
	return evidence, err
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
	// An error that may pass comes first, so that a container which never started does not hide it.
	err := cmp.Or(cmp.Or(slices.DeleteFunc(slices.Clone(errs), areLogsGone)...), cmp.Or(errs...))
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
	lines := bufio.NewReader(stream)
	// A long line is read in pieces, so that the memory is bounded by what is kept.
	for isNewLine := true; ; {
		piece, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if isNewLine && len(piece) > 0 {
			stamp, content, _ := bytes.Cut(piece, []byte(" "))
			if _, unstamped := time.Parse(time.RFC3339Nano, string(stamp)); unstamped != nil {
				return nil, fmt.Errorf("%w: %s", errLogsGone, text.Clip(string(piece)))
			}
			piece = content
		}
		tail.Add(piece)
		if errors.Is(err, io.EOF) {
			return tail.Bytes(), nil
		}
		isNewLine = err == nil
	}
}
