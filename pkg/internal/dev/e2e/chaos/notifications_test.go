package chaos

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
)

// receiverErrorOdds is how rarely the receiver answers with an error although it has got the notification.
const receiverErrorOdds = 100

// notice is a notification, as the receiver gets it and as an outbox stores it.
type notice struct {
	ID      string `json:"id"`
	Event   string `json:"event"`
	Sync    int64  `json:"sync"`
	Hook    string `json:"hook"`
	Release struct {
		UID types.UID `json:"uid"`
	} `json:"release"`
}

// fact is a change that the store shows, and that must therefore be announced.
type fact struct {
	event string
	sync  int64
	hook  string
}

// notifications is what was stored about each Release, and what the receiver got.
type notifications struct {
	facts map[types.UID]sets.Set[fact]
	// stored has the IDs in the outboxes of each Release, in order.
	stored   map[types.UID][]string
	received []notice
}

// receiver is the webhook of a GlobalNotifier that selects all Releases.
type receiver struct {
	*storeWatch

	mutex sync.Mutex
	notifications
}

func newReceiver(t *testing.T) *receiver {
	r, rng := &receiver{notifications: notifications{facts: map[types.UID]sets.Set[fact]{}, stored: map[types.UID][]string{}}}, newRand("receiver")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var event struct {
			Data notice `json:"data"`
		}
		// A sender that is killed can leave a request incomplete.
		err := json.NewDecoder(request.Body).Decode(&event)
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if err == nil {
			r.received = append(r.received, event.Data)
		}
		if err != nil || rng.IntN(receiverErrorOdds) == 0 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(server.Close)
	r.storeWatch = watchStore(t, "data", []string{"releases"}, func(write storedWrite) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		assert.NoError(t, r.recordWrite(write.object.(*core.Release), write.removedFromStore))
	})

	notifier := &extensions.GlobalNotifier{ObjectMeta: metav1.ObjectMeta{Name: "chaos"}}
	notifier.Spec.NamespaceSelector = &metav1.LabelSelector{}
	notifier.Spec.Type, notifier.Spec.Webhook = extensions.NotifierWebhook, &extensions.WebhookReceiver{URL: server.URL}
	require.NoError(t, sandbox.Client.Create(t.Context(), notifier))
	require.NoError(t, await(t.Context(), "the GlobalNotifier to be seen", func() bool {
		return sandbox.Client.Get(t.Context(), client.ObjectKeyFromObject(notifier), notifier) == nil && notifier.Status.ObservedGeneration > 0
	}))
	return r
}

func (n *notifications) recordWrite(release *core.Release, removedFromStore bool) error {
	facts := n.facts[release.UID]
	if facts == nil {
		facts = sets.New[fact]()
		n.facts[release.UID] = facts
	}
	if sync := release.Status.LastAttempted; sync != nil {
		facts.Insert(fact{event: "SyncStarted", sync: sync.Number})
		switch {
		case sync.Stage == core.StageDone && sync.RollbackCause == "":
			facts.Insert(fact{event: "SyncSucceeded", sync: sync.Number})
		case sync.Stage == core.StageDone:
			facts.Insert(fact{event: "RolledBack", sync: sync.Number})
		case sync.Failure != nil && sync.Failure.Count > 0:
			facts.Insert(fact{event: "SyncFailed", sync: sync.Number})
		}
	}
	for _, run := range entries(release) {
		switch run.State {
		case core.HookFailed, core.HookTimedOut:
			facts.Insert(fact{"HookFailed", run.Sync, run.Name})
		case core.HookSkipped:
			facts.Insert(fact{"HookSkipped", run.Sync, run.Name})
		}
	}
	if release.Status.Outbox == "" {
		return nil
	}
	if removedFromStore {
		facts.Insert(fact{event: "Deleted"})
	}
	var outbox struct {
		Items []struct {
			Message notice `json:"message"`
		} `json:"items"`
	}
	err := json.Unmarshal([]byte(release.Status.Outbox), &outbox)
	for _, item := range outbox.Items {
		if item.Message.Event != "CommitStatus" && !slices.Contains(n.stored[release.UID], item.Message.ID) {
			n.stored[release.UID] = append(n.stored[release.UID], item.Message.ID)
		}
	}
	return err
}

// check adds the findings about notifications.
func (r *receiver) check(t *testing.T, found *findings) {
	// The store is read last, so that it has every change that the receiver has been told about.
	r.mutex.Lock()
	received := slices.Clone(r.received)
	r.mutex.Unlock()
	require.NoError(t, r.catchUp(t.Context()))
	r.mutex.Lock()
	defer r.mutex.Unlock()
	notifications{r.facts, r.stored, received}.check(found)
}

func (n notifications) check(found *findings) {
	byRelease := map[types.UID][]notice{}
	for _, got := range n.received {
		byRelease[got.Release.UID] = append(byRelease[got.Release.UID], got)
	}
	for release := range n.facts {
		n.checkRelease(found, release, byRelease[release])
	}
}

func (n notifications) checkRelease(found *findings, release types.UID, received []notice) {
	violation := func(kind violationKind, format string, args ...any) {
		found.violations[kind] = append(found.violations[kind], fmt.Sprintf("%s: ", release)+fmt.Sprintf(format, args...))
	}
	stored, ids, told, last := n.stored[release], sets.New[string](), sets.New[fact](), -1
	for _, got := range received {
		if ids.Has(got.ID) {
			found.events[repeatedNotification]++
			continue
		}
		found.events[deliveredNotification]++
		about, position := fact{got.Event, got.Sync, got.Hook}, slices.Index(stored, got.ID)
		if got.Event == "Deleted" && n.facts[release].Has(about) {
			position = len(stored)
		}
		switch {
		case position < 0:
			violation(repeatWithOtherID, "%+v was never stored", got)
		case told.Has(about) && slices.Contains([]string{"SyncStarted", "SyncSucceeded", "RolledBack", "Deleted"}, got.Event):
			violation(repeatWithOtherID, "%+v has come with another ID before", got)
		case position < last:
			violation(notificationOutOfOrder, "%+v has come after a later notification", got)
		}
		ids.Insert(got.ID)
		told.Insert(about)
		last = max(last, position)
	}
	for missing := range n.facts[release].Difference(told) {
		violation(lostNotification, "%+v was not announced", missing)
	}
	for _, id := range stored {
		if !ids.Has(id) {
			violation(lostNotification, "%s was stored, but not delivered", id)
		}
	}
}

func TestTheCheckerFindsWrongNotifications(t *testing.T) {
	started, succeeded, deleted := notice{ID: "a", Event: "SyncStarted", Sync: 1}, notice{ID: "b", Event: "SyncSucceeded", Sync: 1}, notice{ID: "c", Event: "Deleted"}
	for name, test := range map[string]struct {
		received []notice
		want     []violationKind
	}{
		"a repeat with the same ID is allowed": {[]notice{started, started, succeeded, deleted}, nil},
		"a stored notification is missing":     {[]notice{started, deleted}, []violationKind{lostNotification}},
		"Deleted is missing":                   {[]notice{started, succeeded}, []violationKind{lostNotification}},
		"two notifications are swapped":        {[]notice{succeeded, started, deleted}, []violationKind{notificationOutOfOrder}},
		"Deleted is not the last":              {[]notice{started, deleted, succeeded}, []violationKind{notificationOutOfOrder}},
		"a repeat has another ID":              {[]notice{started, succeeded, deleted, {ID: "d", Event: "Deleted"}}, []violationKind{repeatWithOtherID}},
		"a notification was never stored":      {[]notice{started, {ID: "d", Event: "Ready"}, succeeded, deleted}, []violationKind{repeatWithOtherID}},
	} {
		found := &findings{violations: map[violationKind][]string{}, events: map[eventKind]int{}}
		notifications{
			facts:  map[types.UID]sets.Set[fact]{"": sets.New(fact{event: "SyncStarted", sync: 1}, fact{event: "SyncSucceeded", sync: 1}, fact{event: "Deleted"})},
			stored: map[types.UID][]string{"": {"a", "b"}}, received: test.received,
		}.check(found)
		assert.Equal(t, test.want, slices.Collect(maps.Keys(found.violations)), name)
	}
}
