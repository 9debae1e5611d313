package notifier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

const (
	// roundTime is how long a reconcile keeps sending before it updates the status.
	roundTime = time.Second
	// shutdownGrace lets a request that is in flight finish and be acknowledged, so that a restart does not repeat it.
	shutdownGrace = 3 * time.Second
)

// deliver sends what is due, and returns when to continue.
func (r *round) deliver(ctx context.Context, backlogs []backlog) (wakeAt time.Time, err error) {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })()

	digester, canDigest := r.provider.(provider.Digester)
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < roundTime; backlogs = r.unfinished(backlogs) {
		next := r.plan(backlogs, canDigest, ptr.Deref(r.status.RetryAt, metav1.Time{}).Time, time.Now())
		switch {
		case len(next.due) == 0:
			return next.wakeAt, nil
		case next.isDigest:
			r.sendDigest(sending, digester, next.due)
		default:
			next.due = next.due[:1]
			r.sendFirst(sending, next.due[0])
		}
		if err := r.acknowledge(sending, next.due...); err != nil {
			return wakeAt, err
		}
	}
	return time.Now(), nil
}

// open decodes an entry. If the entry is not to be sent, open finishes it and returns false.
func (r *round) open(entry extensions.QueuedNotification) (notification.Item, bool) {
	item, err := notification.ItemOf(entry)
	if err != nil {
		r.finished[entry.ID] = err.Error()
		return item, false
	}
	// The Notifier may have been edited since the entry was queued.
	wanted, err := r.notifier.Wants(item.Message)
	if err != nil {
		r.finished[entry.ID] = fmt.Sprintf("spec.if cannot be evaluated: %v", err)
	} else if !wanted {
		r.finished[entry.ID] = ""
	}
	return item, err == nil && wanted
}

func (r *round) sendFirst(ctx context.Context, waiting backlog) {
	waiting.entries = waiting.entries[:1]
	if item, isWanted := r.open(waiting.entries[0]); isWanted {
		r.recordResult(r.sendItem(ctx, item), waiting)
	}
}

func (r *round) sendItem(ctx context.Context, item notification.Item) error {
	message := item.Message
	if r.notifier.Spec.IncludeLogs {
		var err error
		if message.Logs, err = r.logsOf(ctx, item); err != nil {
			r.recordError(fmt.Sprintf("the logs of Release %s/%s were left out: %v", message.Release.Namespace, message.Release.Name, err))
		}
	}
	custom, err := r.expandTemplate(message)
	if err != nil {
		r.recordError(fmt.Sprintf("%v; the default text was sent instead", err))
	}
	return r.provider.Send(ctx, message, custom)
}

func (r *round) expandTemplate(message notification.Message) (provider.Text, error) {
	if r.notifier.Spec.Template == "" {
		return "", nil
	}
	custom, err := r.provider.Render(r.notifier.Spec.Template, message)
	if err == nil {
		return custom, nil
	}
	if len(message.Logs) > 0 {
		// The error could quote the logs, and more users can read the status than the logs.
		message.Logs = nil
		if _, err = r.provider.Render(r.notifier.Spec.Template, message); err == nil {
			err = errors.New("it fails when the message has logs")
		}
	}
	return "", fmt.Errorf("spec.template cannot be expanded: %w", err)
}

func (r *round) sendDigest(ctx context.Context, digester provider.Digester, backlogs []backlog) {
	var items []notification.Item
	for _, waiting := range backlogs {
		for _, entry := range waiting.entries {
			if item, isWanted := r.open(entry); isWanted {
				items = append(items, item)
			}
		}
	}
	slices.SortStableFunc(items, func(a, b notification.Item) int { return a.Message.Time.Compare(b.Message.Time) })
	messages := make([]notification.Message, len(items))
	for i, item := range items {
		messages[i] = item.Message
	}
	var err error
	switch len(items) {
	case 0:
		return
	case 1:
		err = r.sendItem(ctx, items[0])
	default:
		err = digester.SendDigest(ctx, messages)
	}
	if r.recordResult(err, r.unfinished(backlogs)...); err == nil {
		r.lastDigestAt = time.Now()
	}
}

// recordResult records the result of one request, which contained all entries of the backlogs.
func (r *round) recordResult(err error, backlogs ...backlog) {
	now, dropReason := time.Now(), ""
	failure, _ := errors.AsType[*provider.Error](err)
	switch {
	case err == nil:
		r.status.LastDeliveredAt = timestamp(now)
		countNotifications(r.notifier, resultDelivered, countEntries(backlogs))
	case errors.Is(err, provider.ErrNoCommit):
	case failure != nil && failure.Kind == provider.Rejected:
		dropReason = err.Error()
	default:
		subjects := make([]party, len(backlogs))
		for i, waiting := range backlogs {
			subjects[i] = waiting.subject
		}
		r.recordFailure(now, subjects...)
		r.recordRetryAfter(err)
		r.failure = err.Error()
		r.recordError(r.failure)
		countNotifications(r.notifier, resultFailed, countEntries(backlogs))
		return
	}
	for _, waiting := range backlogs {
		r.recordSuccess(waiting.subject, now)
		for _, entry := range waiting.entries {
			r.finished[entry.ID] = dropReason
		}
	}
}

// recordRetryAfter keeps the end of a pause in the status, so that a restart does not end the pause.
func (r *round) recordRetryAfter(err error) {
	if failure, ok := errors.AsType[*provider.Error](err); ok && failure.RetryAfter > 0 {
		// The status stores whole seconds, so round up.
		r.status.RetryAt = timestamp(time.Now().Add(failure.RetryAfter + time.Second))
	}
}
