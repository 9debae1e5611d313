package containerlogs

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

func running(name string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: name, ContainerID: name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
}

func crashed(name string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: name, ContainerID: name, LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}
}

func waiting(name string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}
}

// podWith returns a Pod with the init container setup, and the containers that the other statuses name.
func podWith(setup corev1.ContainerStatus, statuses ...corev1.ContainerStatus) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec:       corev1.PodSpec{InitContainers: []corev1.Container{{Name: "setup"}}},
		Status:     corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{setup}, ContainerStatuses: statuses},
	}
	for _, status := range statuses {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: status.Name})
	}
	return pod
}

func TestWhichContainersAreRead(t *testing.T) {
	setup := running("setup")
	plain, annotated := podWith(setup, running("app"), crashed("proxy")), podWith(setup, running("proxy"), running("app"))
	annotated.Annotations = map[string]string{annotationDefaultContainer: "app"}
	for name, test := range map[string]struct {
		pod           *corev1.Pod
		options       Options
		want, skipped string
	}{
		"the first container by default":          {plain, Options{}, "app", ""},
		"the annotation chooses the default":      {annotated, Options{}, "app", ""},
		"an init container that holds the Pod up": {podWith(crashed("setup"), waiting("app")), Options{}, "setup", ""},
		"a container that waits for its restart":  {plain, Options{Container: "proxy"}, "proxy", ""},
		"all includes init containers":            {plain, Options{AllContainers: true}, "setup app proxy", ""},
		"not a container that has not started":    {podWith(setup, waiting("app")), Options{}, "", "container app in Pod web has not started: ErrImagePull"},
		"previous needs a restart":                {plain, Options{Previous: true}, "", "container app in Pod web has not been restarted, so it has no previous logs"},
	} {
		selected := test.options.selectContainers([]*corev1.Pod{test.pod})
		var got []string
		for _, container := range selected.containers {
			got = append(got, container.name)
		}
		assert.Equal(t, []string{test.want, test.skipped}, []string{strings.Join(got, " "), strings.Join(selected.skipped, "; ")}, name)
	}
}

func TestPreviousReadsTheRunThatHasCrashed(t *testing.T) {
	printer := &Printer{options: Options{Previous: true}}
	for exitCode, want := range map[int32]bool{0: true, 3: false} {
		status := crashed("app")
		status.State.Terminated = &corev1.ContainerStateTerminated{ExitCode: exitCode}
		assert.Equal(t, want, printer.logOptions(container{status: status}, true).Previous, "exit code %d", exitCode)
	}
	assert.True(t, printer.logOptions(container{status: crashed("app")}, true).Previous)
}

func TestAnInterruptedStreamResumesAfterItsLastLine(t *testing.T) {
	const first, second, third = "2026-01-02T03:04:05.1Z one\n", "2026-01-02T03:04:05.2Z two\r\n", "2026-01-02T03:04:05.3Z \x1b[2Jthree\n"
	queries := make(chan string, 3)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		queries <- query.Get("tailLines") + "," + query.Get("sinceTime")
		if fmt.Fprint(w, first, second); query.Has("sinceTime") {
			fmt.Fprint(w, third)
		}
	}))
	defer server.Close()
	var out bytes.Buffer
	printer := NewPrinter(corev1client.NewForConfigOrDie(&rest.Config{Host: server.URL}), &out, t.Errorf, Options{Container: "app", Follow: true, Tail: 2, MaxStreams: 1}, false)
	pods := []*corev1.Pod{podWith(running("setup"), running("app"))}
	// The second call comes too early to tell a lost connection from a container that has just exited.
	for _, offset := range []time.Duration{0, -time.Hour, reconnectDelay} {
		require.NoError(t, printer.Follow(t.Context(), pods, time.Now().Add(offset)))
		require.NoError(t, printer.Wait())
	}
	assert.Equal(t, "[pod/web/app] one\n[pod/web/app] two\n[pod/web/app] \\x1b[2Jthree\n", out.String())
	require.Len(t, queries, 2)
	assert.Equal(t, []string{"2,", ",2026-01-02T03:04:05Z"}, []string{<-queries, <-queries})
}
