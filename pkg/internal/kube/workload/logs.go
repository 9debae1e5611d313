package workload

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// maxTailBytes limits the memory for a log that has very long lines.
const maxTailBytes = 1 << 20

// Tail is the end of a container's log. Its text has been neither redacted nor escaped.
type Tail struct {
	Lines []string
	// Previous is true if the lines are from the run before the current one.
	Previous bool
	// Restarts and TerminationMessage are known only if the Pod may be read.
	Restarts           int32
	TerminationMessage string
}

// LastLines returns the end of the log of the run in which a container last exited. It needs only the permission to get pods/log.
func LastLines(ctx context.Context, pods corev1client.PodsGetter, namespace, pod, container string, lines int) (Tail, error) {
	client, tail := pods.Pods(namespace), Tail{Previous: true}
	live, err := client.Get(ctx, pod, metav1.GetOptions{})
	if err == nil {
		var hasExited bool
		// A StatefulSet gives the name of a crashed Pod to its replacement.
		if tail, hasExited = tailOf(live, container); !hasExited {
			return Tail{}, nil
		}
	} else if !apierrors.IsForbidden(err) {
		return Tail{}, err
	}
	read := func() (string, error) {
		stream, err := client.GetLogs(pod, &corev1.PodLogOptions{Container: container, Previous: tail.Previous, TailLines: new(int64(lines))}).Stream(ctx)
		if err != nil {
			return "", err
		}
		defer stream.Close()
		log, err := io.ReadAll(io.LimitReader(stream, maxTailBytes))
		return string(log), err
	}
	log, err := read()
	// There may be no previous run, or the kubelet may just have removed it. The kubelet reports the latter as the log.
	if tail.Previous && (apierrors.IsBadRequest(err) || strings.HasPrefix(log, "unable to retrieve container logs")) {
		tail.Previous = false
		log, err = read()
	}
	tail.Lines = SplitLast(log, lines)
	return tail, err
}

func tailOf(pod *corev1.Pod, container string) (tail Tail, hasExited bool) {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); status.Name == container && ended != nil {
			return Tail{Previous: status.State.Terminated == nil, Restarts: status.RestartCount, TerminationMessage: ended.Message}, true
		}
	}
	return Tail{}, false
}

// SplitLast returns the last lines of a log, without their line endings.
func SplitLast(log string, count int) []string {
	var lines []string
	for line := range strings.Lines(log) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines[max(len(lines)-count, 0):]
}
