package notification

import (
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// maxOutboxSize limits the bytes of an outbox's items, to leave space for the rest of the status.
const maxOutboxSize = 64 << 10

// Outbox is the content of status.outbox. A notification is added to it by the same write that stores the change of state, so no
// crash can separate the two. The notifier copies the items to a NotificationQueue, and never writes to the Release. The syncer
// removes the copied items when it next has a reason to write the status. A Fleet's outbox works in the same way.
//
// Outboxes are stored, so no field may be renamed.
type Outbox struct {
	// Last is the number of the newest item. The items up to the number Taken are known to be in the queue.
	Last  int64  `json:"last"`
	Taken int64  `json:"taken"`
	Items []Item `json:"items,omitempty"`
	// Dropped counts the items that did not fit. LastDropped is the number of the newest of them.
	Dropped     int64 `json:"dropped,omitempty"`
	LastDropped int64 `json:"lastDropped,omitempty"`

	// Announced names the states of the sync with the number Sync that must not be announced again. For a Fleet, it names
	// the problems that have been announced and have not ended.
	Sync      int64    `json:"sync,omitempty"`
	Announced []string `json:"announced,omitempty"`
	// Failing is true from a failure until the event Recovered.
	Failing bool `json:"failing,omitempty"`
	// Unhealthy times the causes in the Pods of the workloads that are not healthy.
	Unhealthy unhealthyTimers `json:"unhealthy,omitzero"`
	// Commits are the Git commits whose status may still change.
	Commits []commit `json:"commits,omitempty"`
}

// Item is a notification in an outbox or a queue.
type Item struct {
	Number int64 `json:"number,omitempty"`
	// Message gets its object's labels and the sources' URLs when it enters the queue, and its logs when it is sent.
	Message Message `json:"message"`
	// Run is set if the notification is about a failed run that may have logs.
	Run *FailedRun `json:"run,omitempty"`
}

// FailedRun says where the logs of a hook are.
type FailedRun struct {
	core.RunReference
	// WorkloadNamespace is the namespace of the run's Pods. With RunAs, those Pods and the HookRun are in that namespace of the
	// cluster where convoy runs.
	WorkloadNamespace string `json:"workloadNamespace"`
	RunAs             bool   `json:"runAs,omitempty"`
}

// OutboxOf returns the outbox of a Release. It returns false if the Release does not have a valid one.
func OutboxOf(release *core.Release) (outbox Outbox, isOpen bool) {
	return decodeOutbox(release.Status.Outbox)
}

func decodeOutbox(stored string) (outbox Outbox, isOpen bool) {
	if stored == "" || json.Unmarshal([]byte(stored), &outbox) != nil {
		return Outbox{}, false
	}
	return outbox, true
}

// Maintain returns status.outbox for a Release that a Notifier selects. It removes the items up to the number taken. If the Release
// has no outbox, Maintain opens one that regards the present state as known.
func Maintain(release *core.Release, taken int64, now time.Time) string {
	outbox, isOpen := OutboxOf(release)
	if !isOpen {
		(&recorder{Outbox: &outbox, before: &core.Release{}, after: release, now: now}).record()
		outbox.Last = max(now.UnixMicro(), taken)
		taken, outbox.Items = outbox.Last, nil
	}
	outbox.removeTaken(taken)
	return encode(outbox)
}

func (o *Outbox) removeTaken(taken int64) {
	o.Taken = min(max(o.Taken, taken), o.Last)
	o.Items = slices.DeleteFunc(o.Items, func(item Item) bool { return item.Number <= o.Taken })
	if o.LastDropped <= o.Taken {
		o.Dropped, o.LastDropped = 0, 0
	}
}

// Record returns status.outbox for a write that changes a Release from before to after. That is the outbox of before, with a
// notification for each change. If before has no outbox, the result is empty.
func Record(before, after *core.Release, now time.Time) string {
	outbox, isOpen := OutboxOf(before)
	if !isOpen {
		return ""
	}
	(&recorder{Outbox: &outbox, before: before, after: after, now: now}).record()
	outbox.dropOverflow()
	return encode(outbox)
}

func (o *Outbox) dropOverflow() {
	size := 0
	for i, item := range slices.Backward(o.Items) {
		if size += len(encode(item)); size > maxOutboxSize {
			o.Items, o.Dropped, o.LastDropped = o.Items[i+1:], o.Dropped+int64(i+1), item.Number
			return
		}
	}
}

// recorder adds the changes between two versions of a Release to an outbox.
type recorder struct {
	*Outbox
	before, after *core.Release
	now           time.Time
	// degradedBy is set by recordDegraded if the Release is degraded, or if a cause in its Pods has lasted long enough.
	degradedBy *string
}

func (r *recorder) record() {
	r.recordEvents()
	r.recordCommits()
}

func (r *recorder) add(item Item) {
	item.Message.Release = Object{Namespace: r.after.Namespace, Name: r.after.Name, UID: string(r.after.UID)}
	item.Message.Cluster = r.after.Spec.ClusterRef.Name
	r.push(item, r.after.UID, r.now)
}

// push appends an item, and gives it a number, an ID and a time.
func (o *Outbox) push(item Item, subject types.UID, now time.Time) {
	// Numbers follow the clock, so that they do not go back when a snapshot is restored or an outbox is opened again. A cache from
	// before that could otherwise make a new item look as if it had been taken.
	o.Last = max(o.Last+1, now.UnixMicro())
	item.Number = o.Last
	message := &item.Message
	message.ID = idOf(subject, o.Last, now.UnixNano())
	message.Time, message.Cause = now.UTC().Truncate(time.Millisecond), text.Truncate(message.Cause)
	o.Items = append(o.Items, item)
}

func idOf(parts ...any) string {
	return naming.Digest(parts)[len("sha256:"):][:32]
}

func encode(value any) string {
	// The types of this package can always be encoded.
	data, _ := json.Marshal(value)
	return string(data)
}
