package notification

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// These limits apply to the queue of one Release or Fleet. When it is full, an entry of the longest backlog is dropped.
const (
	maxQueueEntries = 200
	maxQueueSize    = 512 << 10
)

// maxIfCost is enough for thousands of ordinary expressions.
const maxIfCost = 100_000

// Queue has the operations on the content of a NotificationQueue.
type Queue struct {
	*extensions.NotificationQueueSpec
}

// SubjectOf identifies a Release or a Fleet in its queue.
func SubjectOf(obj metav1.Object) extensions.NotificationParty {
	subject := extensions.NotificationParty{Kind: KindRelease, Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID()}
	if _, isFleet := obj.(*core.Fleet); isFleet {
		subject.Kind = KindFleet
	}
	return subject
}

// ItemOf decodes an entry.
func ItemOf(entry extensions.QueuedNotification) (item Item, err error) {
	if err := json.Unmarshal([]byte(entry.Content), &item); err != nil {
		return item, fmt.Errorf("the stored notification is not valid: %w", err)
	}
	return item, nil
}

// Take adds the new items of a Release's outbox to the queue, for the notifiers that select the Release. It also prepares the
// event Deleted, because the Release and the labels of its namespace can no longer be read when that event is due.
// urlOf returns the URL of a source, or "" if the source does not exist.
func (q Queue) Take(release *core.Release, notifiers []Notifier, urlOf func(Source) string, now time.Time) {
	complete := q.completer(release, urlOf)
	q.takeItems(release.Status.Outbox, notifiers, complete, now)
	q.OnDeletion = nil
	if len(notifiers) > 0 {
		q.OnDeletion = new(entryOf(Item{Message: complete(Message{
			ID: idOf(release.UID), Event: string(extensions.EventDeleted), Outcome: Success, Summary: "the Release has been deleted",
			Release: Object{Namespace: release.Namespace, Name: release.Name, UID: string(release.UID)},
			Cluster: release.Spec.ClusterRef.Name, Sources: latestSources(release),
		})}, notifiers))
	}
}

// TakeFleet adds the new items of a Fleet's outbox to the queue, as Take does for a Release.
func (q Queue) TakeFleet(obj *core.Fleet, notifiers []Notifier, urlOf func(Source) string, now time.Time) {
	q.takeItems(obj.Status.Outbox, notifiers, func(message Message) Message {
		message.Fleet.Labels = obj.Labels
		for i, source := range message.Sources {
			message.Sources[i].URL = urlOf(source)
		}
		return message
	}, now)
}

func (q Queue) takeItems(stored string, notifiers []Notifier, complete func(Message) Message, now time.Time) {
	outbox, isOpen := decodeOutbox(stored)
	if !isOpen {
		return
	}
	q.Taken = max(q.Taken, outbox.Taken)
	items := slices.DeleteFunc(outbox.Items, func(item Item) bool { return item.Number <= q.Taken })
	if outbox.LastDropped > q.Taken {
		for _, notifier := range notifiers {
			q.countDropped(notifier.Party(), outbox.Dropped, "the outbox was full")
		}
	}
	meter := &expr.Meter{}
	for _, item := range items {
		item.Message = complete(item.Message)
		q.add(entryOf(item, filterByIf(notifiers, item.Message, meter)), now)
	}
	q.Taken = max(q.Taken, outbox.Last)
}

// completer returns a function that adds the labels and the URLs to a Message. The URL of a commit that is no longer the latest,
// or whose source has been deleted, comes from the last call of Take. Otherwise that commit's status would stay pending.
func (q Queue) completer(release *core.Release, urlOf func(Source) string) func(Message) Message {
	var known []Source
	if q.OnDeletion != nil {
		// Invalid content has no URLs to remember.
		item, _ := ItemOf(*q.OnDeletion)
		known = item.Message.Sources
	}
	latest := latestSources(release)
	return func(message Message) Message {
		message.Release.Labels, message.Sources = release.Labels, slices.Clone(message.Sources)
		for i, source := range message.Sources {
			url := urlOf(source)
			j := slices.IndexFunc(known, func(other Source) bool { return other.Kind == source.Kind && other.Name == source.Name })
			if j >= 0 && known[j].URL != "" && (url == "" || known[j].Revision == source.Revision && !slices.Contains(latest, source)) {
				url = known[j].URL
			}
			message.Sources[i].URL = url
		}
		return message
	}
}

// filterByIf leaves out the notifiers whose "if" rejects a message. That only saves space and writes, because the sender evaluates
// "if" again and reports its error. All tenants share the workers that call Take, so filterByIf stops evaluating at maxIfCost.
func filterByIf(notifiers []Notifier, message Message, meter *expr.Meter) []Notifier {
	return slices.DeleteFunc(slices.Clone(notifiers), func(notifier Notifier) bool {
		if meter.Cost >= maxIfCost || !notifier.wantsEvent(message.Event) {
			return false
		}
		wanted, err := notifier.evaluateIf(message, meter)
		return !wanted && err == nil
	})
}

func entryOf(item Item, notifiers []Notifier) extensions.QueuedNotification {
	entry := extensions.QueuedNotification{ID: item.Message.ID, Content: encode(item)}
	for _, notifier := range notifiers {
		isEarlier := !item.Message.Time.IsZero() && item.Message.Time.Before(notifier.CreationTimestamp.Time)
		if !isEarlier && notifier.wantsEvent(item.Message.Event) {
			entry.Recipients = append(entry.Recipients, notifier.Party())
		}
	}
	return entry
}

func (q Queue) add(entry extensions.QueuedNotification, now time.Time) {
	if len(entry.Recipients) == 0 {
		return
	}
	entry.QueuedAt = metav1.NewTime(now).Rfc3339Copy()
	q.Entries = append(q.Entries, entry)
	size := 0
	for _, entry := range q.Entries {
		size += sizeOf(entry)
	}
	for len(q.Entries) > maxQueueEntries || size > maxQueueSize {
		i := q.indexToDrop()
		for _, recipient := range q.Entries[i].Recipients {
			q.countDropped(recipient, 1, "the queue was full")
		}
		size -= sizeOf(q.Entries[i])
		q.Entries = slices.Delete(q.Entries, i, i+1)
	}
}

// indexToDrop returns the oldest of the entries that only the recipients with the longest backlogs are waiting for. So a dead
// receiver does not push out the few entries of another Notifier.
func (q Queue) indexToDrop() (index int) {
	backlogs := map[extensions.NotificationParty]int{}
	for _, entry := range q.Entries {
		for _, recipient := range entry.Recipients {
			backlogs[recipient]++
		}
	}
	longest := 0
	for i, entry := range q.Entries {
		shortest := len(q.Entries)
		for _, recipient := range entry.Recipients {
			shortest = min(shortest, backlogs[recipient])
		}
		if shortest > longest {
			index, longest = i, shortest
		}
	}
	return index
}

func sizeOf(entry extensions.QueuedNotification) int {
	return len(entry.Content) + len(encode(entry.Recipients))
}

// Close adds the event Deleted. Call it when the subject no longer exists.
func (q Queue) Close(now time.Time) {
	if q.OnDeletion == nil {
		return
	}
	entry := *q.OnDeletion
	q.OnDeletion = nil
	if item, err := ItemOf(entry); err == nil {
		item.Message.Time = now.UTC().Truncate(time.Millisecond)
		entry.Content = encode(item)
	}
	q.add(entry, now)
}

// Finish removes a recipient from an entry. dropReason is empty unless the notification should have been delivered, and was not.
func (q Queue) Finish(id string, recipient extensions.NotificationParty, dropReason string) {
	for i := range q.Entries {
		entry := &q.Entries[i]
		if at := slices.Index(entry.Recipients, recipient); entry.ID == id && at >= 0 {
			if entry.Recipients = slices.Delete(entry.Recipients, at, at+1); dropReason != "" {
				q.countDropped(recipient, 1, dropReason)
			}
		}
	}
	q.Entries = slices.DeleteFunc(q.Entries, func(entry extensions.QueuedNotification) bool { return len(entry.Recipients) == 0 })
}

// Forget removes a recipient that no longer exists.
func (q Queue) Forget(recipient extensions.NotificationParty) {
	for _, entry := range q.EntriesFor(recipient) {
		q.Finish(entry.ID, recipient, "")
	}
	q.ClearDropped(recipient, q.DroppedFor(recipient).Count)
}

// EntriesFor returns the entries that a recipient still has to deliver, oldest first.
func (q Queue) EntriesFor(recipient extensions.NotificationParty) []extensions.QueuedNotification {
	return slices.DeleteFunc(slices.Clone(q.Entries), func(entry extensions.QueuedNotification) bool {
		return !slices.Contains(entry.Recipients, recipient)
	})
}

// Recipients returns the recipients that have something to deliver or to report.
func (q Queue) Recipients() (recipients []extensions.NotificationParty) {
	add := func(recipient extensions.NotificationParty) {
		if !slices.Contains(recipients, recipient) {
			recipients = append(recipients, recipient)
		}
	}
	for _, entry := range q.Entries {
		for _, recipient := range entry.Recipients {
			add(recipient)
		}
	}
	for _, dropped := range q.Dropped {
		add(dropped.Recipient)
	}
	return recipients
}

func (q Queue) droppedIndex(recipient extensions.NotificationParty) int {
	return slices.IndexFunc(q.Dropped, func(dropped extensions.DroppedNotifications) bool { return dropped.Recipient == recipient })
}

func (q Queue) countDropped(recipient extensions.NotificationParty, count int64, reason string) {
	i := q.droppedIndex(recipient)
	if i < 0 {
		i, q.Dropped = len(q.Dropped), append(q.Dropped, extensions.DroppedNotifications{Recipient: recipient})
	}
	q.Dropped[i].Count += count
	q.Dropped[i].Reason = reason
}

// DroppedFor returns the dropped notifications that the status of a recipient does not count yet.
func (q Queue) DroppedFor(recipient extensions.NotificationParty) extensions.DroppedNotifications {
	if i := q.droppedIndex(recipient); i >= 0 {
		return q.Dropped[i]
	}
	return extensions.DroppedNotifications{}
}

// ClearDropped removes the dropped notifications that the status of a recipient has counted.
func (q Queue) ClearDropped(recipient extensions.NotificationParty, count int64) {
	if i := q.droppedIndex(recipient); i >= 0 {
		if q.Dropped[i].Count -= count; q.Dropped[i].Count <= 0 {
			q.Dropped = slices.Delete(q.Dropped, i, i+1)
		}
	}
}
