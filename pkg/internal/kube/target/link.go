package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	// checkInterval is the most time between two tries, and so how long a change to a Secret can go unnoticed.
	// To watch Secrets would take the right to list them all.
	checkInterval = 10 * time.Second
	// checkPause is the least.
	checkPause = time.Second
)

// Connection is what came of a try to reach an agentless Cluster.
type Connection struct {
	// Err says why there is nothing else. It quotes no credential.
	Err    error
	Target *Target
	Answer

	tried *core.Cluster
}

// Answer is what a cluster says of itself.
type Answer struct {
	Server, Version string
	// ID is the UID of the namespace kube-system, or empty if the identity may not read that.
	ID string
}

// IsRecordedIn is true if this is the cluster that the status names. Without an ID, only the server can tell.
func (a Answer) IsRecordedIn(cluster *core.Cluster) bool {
	if a.ID != "" && cluster.Status.ClusterID != "" {
		return a.ID == cluster.Status.ClusterID
	}
	return a.Server == cluster.Status.Server
}

func (c *Connection) answers(cluster *core.Cluster) bool {
	const stamp = core.AnnotationReconcileRequestedAt
	return c.tried.Generation == cluster.Generation && c.tried.Annotations[stamp] == cluster.Annotations[stamp] ||
		IsOlder(cluster.ResourceVersion, c.tried.ResourceVersion)
}

var numbers = regexp.MustCompile(`\d+`)

// repeats is true if there is nothing new to tell. A port or a time in an error is no news.
func (c *Connection) repeats(last *Connection) bool {
	gist := func(err error) string { return numbers.ReplaceAllString(fmt.Sprint(err), "") }
	return last != nil && last.answers(c.tried) && c.Target == last.Target && c.Answer == last.Answer && gist(c.Err) == gist(last.Err)
}

// link keeps trying one agentless Cluster, so that no worker has to find out that it hangs.
type link struct {
	targets *Targets
	key     types.NamespacedName
	uid     types.UID
	nudged  chan struct{}
	latest  atomic.Pointer[Connection]

	// These belong to run.
	session *session
	hostID  string
}

// nudge brings the next try forward.
func (l *link) nudge() {
	select {
	case l.nudged <- struct{}{}:
	default:
	}
}

func (l *link) run(ctx context.Context) {
	defer l.targets.forget(l.uid)
	defer l.replace(nil)
	for interval := checkPause; ctx.Err() == nil; interval = min(2*interval, checkInterval) {
		cluster := &core.Cluster{}
		if l.targets.reader.Get(ctx, l.key, cluster) != nil || cluster.UID != l.uid {
			return
		}
		if l.try(ctx, cluster) {
			interval = checkPause
		}
		due := time.After(interval)
		time.Sleep(checkPause)
		select {
		case <-due:
		case <-l.nudged:
		case <-ctx.Done():
		}
	}
}

// try is true if it has had something new to publish.
func (l *link) try(ctx context.Context, cluster *core.Cluster) bool {
	next, last := &Connection{tried: cluster}, l.latest.Load()
	settings, err := l.readHost(ctx, cluster)
	if _, unusable := errors.AsType[CredentialsError](err); err != nil && !unusable && last != nil && last.answers(cluster) {
		// That the host did not answer says nothing about the target.
		return false
	}
	var current *session
	if err == nil {
		current, err = l.connect(ctx, settings)
	}
	if next.Err = err; err == nil {
		next.Target, next.Answer = current.target, current.answer
	}
	isNews := !next.repeats(last) && ctx.Err() == nil
	if isNews {
		l.latest.Store(next)
		defer l.targets.publish(l.key)
	}
	// The users of the old watches look again when those end, and must find what has taken their place.
	l.replace(current)
	return isNews
}

func (l *link) readHost(ctx context.Context, cluster *core.Cluster) (*settings, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if l.hostID == "" {
		var system corev1.Namespace
		if err := l.targets.reader.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
			return nil, fmt.Errorf("identifying convoy's own cluster: %w", err)
		}
		l.hostID = string(system.UID)
	}
	return readSettings(ctx, l.targets.reader, cluster)
}

// connect returns the present session if that still serves, or else a new one.
func (l *link) connect(ctx context.Context, settings *settings) (*session, error) {
	if present := l.session; present != nil && reflect.DeepEqual(present.settings, settings) {
		answer, err := present.ask(ctx)
		if err != nil {
			present.abort()
			return nil, err
		}
		if answer.ID == present.answer.ID {
			present.answer = answer
			return present, nil
		}
	}
	fresh, err := newSession(settings, l.targets, l.nudge)
	if err != nil {
		return nil, err
	}
	if fresh.answer, err = fresh.ask(ctx); err != nil {
		fresh.retire()
		return nil, err
	}
	if fresh.answer.ID != l.hostID {
		fresh.target.Installation, fresh.target.cluster = l.hostID, cmp.Or(fresh.answer.ID, fresh.answer.Server)
	}
	return fresh, nil
}

func (l *link) replace(next *session) {
	if l.session != nil && l.session != next {
		l.session.retire()
	}
	l.session = next
}
