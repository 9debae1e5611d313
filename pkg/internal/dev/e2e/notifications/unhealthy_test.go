package notifications

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

func TestAMissingImageIsAnnouncedWithoutADeadline(t *testing.T) {
	a := newApp(t)
	server := a.webhook("all", "events: [Degraded, Recovered, Deleted]")
	a.install()
	commit := a.push(settings("2") + slowPod)
	pod := &corev1.Pod{}
	a.Eventually("the Pod", func() bool { return a.Exists("slow", pod) })
	a.SetPodStatus(pod, corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}})

	// The test shortens the delay. After that, only the syncer's timer can cause the write.
	a.Eventually("the delay to be shortened", func() bool {
		release := a.Release()
		dueAt := notification.DueAt(release)
		if dueAt.IsZero() {
			return len(server.Received()) > 0
		}
		soon := time.Now().Add(3 * time.Second).UTC()
		release.Status.Outbox = strings.Replace(release.Status.Outbox, `At":"`+dueAt.Format(time.RFC3339), `At":"`+soon.Format(time.RFC3339), 1)
		return release.Status.LastAttempted.Stage == core.StageDone && a.Client.Status().Update(t.Context(), release) == nil
	})
	message := a.awaitEvent(server, "Degraded")
	assert.Contains(t, message.Cause, "container main cannot start: ImagePullBackOff")
	assert.Equal(t, commit, message.Sources[0].Revision)

	a.push(settings("fixed"))
	a.awaitEvent(server, "Recovered")
	a.Delete()
	a.awaitEvent(server, "Deleted")
	assert.Equal(t, []string{"Degraded", "Recovered", "Deleted"}, eventsOf(server))
}
