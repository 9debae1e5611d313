package notification

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
)

func notifierWith(t *testing.T, name, spec string) Notifier {
	obj := &extensions.Notifier{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &obj.Spec))
	notifier, _ := NotifierOf(obj)
	return notifier
}

func newQueue() Queue { return Queue{&extensions.NotificationQueueSpec{}} }

func urlIs(url string) func(Source) string { return func(Source) string { return url } }

func queued(t *testing.T, queue Queue, notifier Notifier) (messages []Message) {
	for _, entry := range queue.EntriesFor(notifier.Party()) {
		item, err := ItemOf(entry)
		require.NoError(t, err)
		messages = append(messages, item.Message)
	}
	return messages
}

func eventsOf(messages []Message) (events []string) {
	for _, message := range messages {
		events = append(events, message.Event)
	}
	return events
}

func TestWhatANotifierGets(t *testing.T) {
	release := after(installed(), begun("b1"), ready)
	release.Labels = map[string]string{"tier": "1"}
	// Only the sender evaluates "if" for Deleted.
	everything := []string{"SyncStarted", "SyncSucceeded", "Ready", "Deleted"}
	for spec, want := range map[string][]string{
		``:                                 everything,
		`events: [Ready, Degraded]`:        {"Ready"},
		`if: 'release.labels.tier == "1"'`: everything,
		`if: 'release.labels.team == "a"'`: {"Deleted"},
		`if: 'outcome == "Pending"'`:       {"SyncStarted", "Deleted"},
		`gitea: {}, events: [Ready]`:       {EventCommitStatus, EventCommitStatus},
	} {
		queue, notifier := newQueue(), notifierWith(t, "a", spec)
		// Neither step adds anything the second time.
		for range 2 {
			queue.Take(release, []Notifier{notifier}, urlIs(""), start)
		}
		queue.Close(start)
		queue.Close(start)
		assert.Equal(t, want, eventsOf(queued(t, queue, notifier)), spec)
	}
}

func TestANotifierGetsNothingFromBeforeItsCreation(t *testing.T) {
	queue, notifier := newQueue(), notifierWith(t, "a", "")
	notifier.CreationTimestamp.Time = start.Add(time.Second)
	queue.Take(after(installed(), begun("b1")), []Notifier{notifier}, urlIs(""), start)
	assert.Empty(t, queue.Entries)
}

func TestWhichReleasesAreSelected(t *testing.T) {
	selector := func(value string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"tier": value}}
	}
	global := func(namespaces *metav1.LabelSelector) any {
		return &extensions.GlobalNotifier{Spec: extensions.GlobalNotifierSpec{NamespaceSelector: namespaces}}
	}
	local := func(namespace string, releases *metav1.LabelSelector) any {
		return &extensions.Notifier{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: extensions.NotifierSpec{ReleaseSelector: releases}}
	}
	release := &core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Labels: map[string]string{"tier": "1"}}}
	for obj, want := range map[any]bool{
		local("shop", nil): true, local("shop", selector("1")): true, local("shop", selector("2")): false, local("blog", nil): false,
		global(&metav1.LabelSelector{}): true, global(selector("2")): true, global(selector("1")): false, global(nil): false,
	} {
		notifier, _ := NotifierOf(obj)
		assert.Equal(t, want, notifier.Selects(release, map[string]string{"tier": "2"}), "%+v", obj)
	}
}

func TestAFullQueueDropsOnlyWhatADeadReceiverHasLeft(t *testing.T) {
	queue, release, dead, alive := newQueue(), installed(), notifierWith(t, "dead", "events: [SyncStarted]"), notifierWith(t, "alive", "events: [SyncStarted]")
	for range maxQueueEntries + 3 {
		release.Status.Outbox = Maintain(release, queue.Taken, start)
		release = after(release, begun("a1"))
		queue.Take(release, []Notifier{dead, alive}, urlIs(""), start)
		entries := queue.EntriesFor(alive.Party())
		require.Len(t, entries, 1)
		queue.Finish(entries[0].ID, alive.Party(), "")
	}
	assert.Equal(t, []extensions.DroppedNotifications{{Recipient: dead.Party(), Count: 3, Reason: "the queue was full"}}, queue.Dropped)
	assert.EqualValues(t, 5, queued(t, queue, dead)[0].Sync)

	queue.Forget(dead.Party())
	assert.Empty(t, queue.Recipients())
}

func TestAFullOutboxIsReported(t *testing.T) {
	const syncs = 300
	queue, release, notifier := newQueue(), installed(), notifierWith(t, "a", "")
	for range syncs {
		release = after(release, begun("a1"))
	}
	assert.Less(t, len(release.Status.Outbox), maxOutboxSize+1024)
	queue.Take(release, []Notifier{notifier}, urlIs(""), start)
	assert.Less(t, len(queue.Entries), syncs)
	assert.EqualValues(t, syncs-len(queue.Entries), queue.DroppedFor(notifier.Party()).Count)
}

func TestTheLastStatusOfACommitGoesToTheRepositoryOfItsFirst(t *testing.T) {
	queue, notifiers := newQueue(), []Notifier{notifierWith(t, "a", "gitea: {}")}
	release := after(installed(), begun("b1"))
	queue.Take(release, notifiers, urlIs("old"), start)
	release = after(release, begun("c1"))
	queue.Take(release, notifiers, urlIs("new"), start)
	queue.Take(after(release, deleting), notifiers, urlIs(""), start)

	var got []string
	for _, message := range queued(t, queue, notifiers[0]) {
		got = append(got, fmt.Sprint(message.Sources[0].URL, " ", message.Sources[0].Revision, " ", message.Outcome))
	}
	assert.Equal(t, []string{"old b1 Pending", "old b1 Failure", "new c1 Pending", "new c1 Failure"}, got)
}

// After a restore, the caches of the Releases and of the queues catch up one after the other.
func TestARestoreHidesNoNewNotification(t *testing.T) {
	notifiers, saved := []Notifier{notifierWith(t, "a", "events: [SyncStarted]")}, installed()
	discarded := afterAt(start.Add(time.Minute), saved, begun("b1"), ready, begun("c1"), ready)
	discardedQueue := newQueue()
	discardedQueue.Take(discarded, notifiers, urlIs(""), start)
	now := start.Add(time.Hour)

	t.Run("the cache of the Releases is behind", func(t *testing.T) {
		queue := newQueue()
		queue.Take(discarded, notifiers, urlIs(""), now)
		queue.Take(afterAt(now, saved, begun("d1")), notifiers, urlIs(""), now)
		messages := queued(t, queue, notifiers[0])
		require.Len(t, messages, 3)
		assert.Equal(t, queued(t, discardedQueue, notifiers[0]), messages[:2])
		assert.Empty(t, queue.Dropped)
	})
	t.Run("the cache of the queues is behind", func(t *testing.T) {
		queue, release := newQueue(), afterAt(now, saved, begun("d1"))
		release.Status.Outbox = Maintain(release, discardedQueue.Taken, now)
		queue.Take(release, notifiers, urlIs(""), now)
		assert.Len(t, queue.Entries, 1)
	})
}

func TestADeadReceiverDoesNotPushOutTheBacklogOfAnother(t *testing.T) {
	queue, dead, paused := newQueue(), notifierWith(t, "dead", ""), notifierWith(t, "paused", "events: [Degraded]")
	release := after(installed(), degraded)
	for range maxQueueEntries + 3 {
		queue.Take(release, []Notifier{dead, paused}, urlIs(""), start)
		release.Status.Outbox = Maintain(release, queue.Taken, start)
		release = after(release, begun("a1"))
	}
	assert.Equal(t, []string{"Degraded"}, eventsOf(queued(t, queue, paused)))
	assert.Equal(t, []extensions.DroppedNotifications{{Recipient: dead.Party(), Count: 3, Reason: "the queue was full"}}, queue.Dropped)
}

func TestExpensiveExpressionsAreLeftToTheSender(t *testing.T) {
	const digits = "[0,1,2,3,4,5,6,7,8,9]"
	expensive := notifierWith(t, "a", fmt.Sprintf("if: '%[1]s.exists(a, %[1]s.exists(b, %[1]s.exists(c, %[1]s.exists(d, %[1]s.exists(e, e < 0)))))'", digits))
	queue := newQueue()
	queue.Take(after(installed(), begun("b1"), ready), []Notifier{expensive}, urlIs(""), start)
	messages := queued(t, queue, expensive)
	require.GreaterOrEqual(t, len(messages), 2)
	wanted, _ := expensive.Wants(messages[1])
	assert.False(t, wanted)
}
