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
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// tailLines avoids transferring all of a long log. Unless the lines are nearly empty, this many lines are more
// than a HookRun can store.
const tailLines = 8192

// errLogsUnavailable means that the kubelet no longer has a container's logs.
var errLogsUnavailable = errors.New("the kubelet no longer has the container's logs")

// record writes a run's HookRun, with the exit code and the logs that can still be read from its Pods.
func (r *reconciliation) record(release *core.Release, action hook.Action) (outcome hook.Outcome) {
	details, err := r.readPodDetails(action)
	if len(details.Logs) > 0 {
		details.Logs = []byte(r.secrets.RedactTail(string(details.Logs)))
	}
	if err != nil && !areLogsUnavailable(err) {
		outcome.LogsError = err.Error()
	}
	ctx, cancel := context.WithTimeout(r.ctx, diagnosticsTimeout)
	defer cancel()
	if err := r.records.Write(ctx, release, protocol.Run{Phase: action.Run.Phase, LifecycleHookStatus: action.Entry}, details, action.ResultIsStored); err != nil {
		// Do not retry if the namespace is being deleted. Its HookRuns are deleted with it, and waiting would
		// block the namespace's deletion.
		outcome.Error, outcome.Permanent = err.Error(), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || isNamespaceNotFound(err)
	}
	return outcome
}

func isNamespaceNotFound(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces"
}

// areLogsUnavailable reports whether a retry cannot read the logs either, because the Pod, its node or its container no longer
// exists, or the container never started.
func areLogsUnavailable(err error) bool {
	return errors.Is(err, errLogsUnavailable) || apierrors.IsNotFound(err) || apierrors.IsBadRequest(err)
}

func (r *reconciliation) readPodDetails(action hook.Action) (details records.PodDetails, err error) {
	ctx, cancel := context.WithTimeout(r.ctx, diagnosticsTimeout)
	defer cancel()
	pods, err := r.pods(ctx, action.Step)
	if err != nil || !action.IsJobOrPod() {
		return details, err
	}
	// The count in a Job's status also includes Pods that have been deleted since they finished.
	started := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !hook.HasStarted(&pod) })
	if details.Pods = ptr.To(int32(len(started))); action.Entry.PodUID == "" {
		details.Pods = ptr.To(max(*details.Pods, action.FinishedPods))
	} else if len(pods) == 0 {
		// The Job's only Pod was deleted. The count is unknown, because a Job's status does not say whether a
		// failed Pod had started.
		details.Pods = nil
	}
	if pod := cmp.Or(last(started), last(pods)); pod != nil {
		details.ExitCode = exitCode(pod)
		details.Logs, err = r.logs(ctx, pod)
	}
	return details, err
}

func exitCode(pod *corev1.Pod) *int32 {
	if failed := diagnosis.FailedContainer(pod); failed != nil {
		return &failed.State.Terminated.ExitCode
	}
	if pod.Status.Phase == corev1.PodSucceeded {
		return ptr.To[int32](0)
	}
	return nil
}

// logs returns the end of the logs of the hook's own containers. The log of a failed container comes last, so that it is kept
// when the logs are truncated.
func (r *reconciliation) logs(ctx context.Context, pod *corev1.Pod) ([]byte, error) {
	if pod.Spec.NodeName == "" {
		return nil, nil
	}
	names := strings.Split(pod.Annotations[hook.AnnotationContainers], ",")
	if failed := diagnosis.FailedContainer(pod); failed != nil {
		names = append(slices.DeleteFunc(names, func(name string) bool { return name == failed.Name }), failed.Name)
	}
	var tail records.Tail
	var errs []error
	for _, name := range names {
		logs, err := r.containerLogs(ctx, pod, name)
		if errs = append(errs, err); err != nil {
			continue
		}
		if len(names) > 1 {
			tail.Heading(name)
		}
		tail.Add(logs)
	}
	// Prefer a temporary error, so that the permanent error of a container that never started does not prevent a retry.
	err := cmp.Or(cmp.Or(slices.DeleteFunc(slices.Clone(errs), areLogsUnavailable)...), cmp.Or(errs...))
	if err != nil && pod.DeletionTimestamp != nil {
		// The Pod is terminating. Do not overwrite the logs that were saved before it was stopped with the partial
		// logs that are left.
		return nil, err
	}
	return tail.Bytes(), err
}

func (r *reconciliation) containerLogs(ctx context.Context, pod *corev1.Pod, container string) ([]byte, error) {
	options := &corev1.PodLogOptions{Container: container, TailLines: ptr.To[int64](tailLines), Timestamps: true}
	stream, err := r.destination.Target.Core.Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return readTimestampedLog(stream)
}

// readTimestampedLog returns the end of a log, with the timestamps removed. The timestamps distinguish the
// container's output from errors of the kubelet: if a container has been removed, the kubelet responds with status
// 200 and an error message whose wording varies.
func readTimestampedLog(stream io.Reader) ([]byte, error) {
	var tail records.Tail
	lines := bufio.NewReader(stream)
	// A long line is read in pieces, so that memory use does not depend on the length of the line.
	for isNewLine := true; ; {
		piece, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if isNewLine && len(piece) > 0 {
			timestamp, content, _ := bytes.Cut(piece, []byte(" "))
			if _, parseErr := time.Parse(time.RFC3339Nano, string(timestamp)); parseErr != nil {
				return nil, fmt.Errorf("%w: %s", errLogsUnavailable, text.Truncate(string(piece)))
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
