package syncplan

import (
	"fmt"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// modelReceiver gets the notifications that the writes of a history cause.
type modelReceiver struct {
	outbox string
	// counts has the notifications that may come only once.
	counts map[string]int
	// isFailing is true from a failure until Recovered.
	isFailing bool
	// statuses has the last status of each commit.
	statuses map[string]notification.Outcome
}

// asNotified returns the Release with the receiver's outbox, and with a Git source that has one commit for each render.
func (m *model) asNotified(release *core.Release) *core.Release {
	release = release.DeepCopy()
	release.Spec.Source, release.Status.Outbox = core.Source{GitRepository: &core.GitSource{}}, m.receiver.outbox
	if render := release.Status.Render; render != nil {
		render.Revision, render.Sources = render.RenderRef, nil
	}
	return release
}

// checkNotifications checks the notifications of one write.
func (m *model) checkNotifications(before, after *core.Release) {
	r := &m.receiver
	if r.outbox == "" {
		*r = modelReceiver{notification.Maintain(m.asNotified(before), 0, m.now), map[string]int{}, false, map[string]notification.Outcome{}}
	}
	r.outbox = notification.Record(m.asNotified(before), m.asNotified(after), m.now)
	outbox, _ := notification.OutboxOf(m.asNotified(after))
	r.outbox = notification.Maintain(m.asNotified(after), outbox.Last, m.now)
	for _, item := range outbox.Items {
		m.checkNotification(after, item.Message)
	}
	if sync := protocol.CurrentSync(after).Number; sync > 0 && r.counts[fmt.Sprint(extensions.EventSyncStarted, " ", sync)] != 1 {
		m.t.Fatalf("the start of sync %d was not announced", sync)
	}
}

func (m *model) checkNotification(release *core.Release, message notification.Message) {
	r := &m.receiver
	m.verbs[Verb(message.Event)]++
	switch extensions.NotificationEvent(message.Event) {
	case notification.EventCommitStatus:
		commit := message.Sources[0].Revision
		if r.statuses[commit] == "" && message.Outcome != notification.Pending {
			m.t.Fatalf("the first status of %s is %s", commit, message.Outcome)
		}
		healthy := release.Status.LastHealthy
		isDeployed := healthy != nil && healthy.RenderRef == commit && healthy.Number == protocol.CurrentSync(release).Number
		if r.statuses[commit] = message.Outcome; message.Outcome == notification.Success && !isDeployed && !protocol.IsPartial(protocol.CurrentSync(release).Overrides) {
			m.t.Fatalf("%s has the status Success, but is not deployed and healthy", commit)
		}
		return
	case extensions.EventSyncStarted, extensions.EventSyncSucceeded, extensions.EventRolledBack:
		key := fmt.Sprint(message.Event, " ", message.Sync)
		if r.counts[key]++; r.counts[key] > 1 {
			m.t.Fatalf("%s was announced twice", key)
		}
	case extensions.EventRecovered:
		if !r.isFailing {
			m.t.Fatalf("the Release has recovered, but no failure was announced")
		}
		r.isFailing = false
	}
	r.isFailing = r.isFailing || message.Outcome == notification.Failure
}

// checkNotificationsHaveEnded checks the notifications of a Release that is Ready or has been deleted.
func (m *model) checkNotificationsHaveEnded() {
	release := m.latest()
	// The syncer does this before it removes the finalizer.
	m.checkNotifications(release, release)
	for commit, status := range m.receiver.statuses {
		if status == notification.Pending {
			m.t.Fatalf("the status of %s stays pending", commit)
		}
	}
	if outbox, _ := notification.OutboxOf(m.asNotified(release)); !m.isGone && (outbox.Failing || m.receiver.statuses[release.Status.Render.RenderRef] != notification.Success) {
		m.t.Fatalf("the Release is Ready, but that was not announced: %s", m.receiver.outbox)
	}
}
