package source

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

// Query asks for a version of a source in a Release's namespace.
type Query struct {
	Kind     upstream.Kind
	Name     string
	Selector upstream.Selector
}

// QueryFor returns the Query for a Release's source.
func QueryFor(source core.Source) Query {
	artifact := func(a core.Artifact) upstream.Selector { return upstream.Selector{Name: a.Name, Version: a.Version} }
	switch {
	case source.HelmRegistry != nil:
		return Query{upstream.HelmRegistry, source.HelmRegistry.Name, artifact(source.HelmRegistry.Chart)}
	case source.OCIRegistry != nil:
		return Query{upstream.OCIRegistry, source.OCIRegistry.Name, artifact(source.OCIRegistry.Artifact)}
	default:
		return GitQuery(source.GitRepository.Name, source.GitRepository.Ref)
	}
}

// GitQuery returns the Query for a ref of a GitRepository.
func GitQuery(name string, ref core.GitRef) Query {
	return Query{upstream.GitRepository, name, upstream.Selector{Ref: upstream.Ref(ref)}}
}

func (q Query) String() string {
	return fmt.Sprintf("%s %q", q.Kind, q.Name)
}

// WrapError returns a NotReadyError that names the source.
func (q Query) WrapError(err error) error {
	return NotReadyError{fmt.Errorf("%s: %w", q, err)}
}

// NotReadyError means that something could not be fetched from a source.
type NotReadyError struct{ Err error }

func (e NotReadyError) Error() string { return e.Err.Error() }
func (e NotReadyError) Unwrap() error { return e.Err }

// Resolved is the result of a Query: a specific version, and the remote to download it from.
type Resolved struct {
	Remote  upstream.Remote
	Version upstream.Version
	// PolledAt is when the poll began that has found the version.
	PolledAt time.Time
}

// HasSameResult reports whether two polls have found the same version.
func (r Resolved) HasSameResult(other Resolved) bool {
	return r.Remote == other.Remote && r.Version == other.Version
}

// Resolve answers a Release's queries from polls that are recent enough. It returns a NotReadyError if a query cannot be
// answered, and a nil map while it is waiting for a poll. It also subscribes the Release, which is then notified whenever a
// result arrives or changes.
func (p *Poller) Resolve(ctx context.Context, release *core.Release, queries []Query, want Freshness) (map[Query]Resolved, error) {
	subscriber := client.ObjectKeyFromObject(release)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.subscribe(release, queries)

	resolved, pending := map[Query]Resolved{}, false
	var failure error
	for _, query := range queries {
		key := query.keyIn(release.Namespace)
		object := newObject(query.Kind)
		err := p.client.Get(ctx, key.NamespacedName, object, client.UnsafeDisableDeepCopy)
		switch schedule := p.sources[key]; {
		case apierrors.IsNotFound(err):
			schedule.waiting.Insert(subscriber)
			err = fmt.Errorf("not found in namespace %q", key.Namespace)
		case err != nil:
			return nil, err
		case schedule.useLastPoll(infoOf(object), subscriber, query.Selector, want):
			resolved[query], err = schedule.last.resolve(query.Selector)
		default:
			pending = true
			p.queues[key.kind].Add(key.NamespacedName)
		}
		if err != nil && failure == nil {
			failure = query.WrapError(err)
		}
	}
	if pending || failure != nil {
		return nil, failure
	}
	return resolved, nil
}

func (q Query) keyIn(namespace string) key {
	return key{q.Kind, types.NamespacedName{Namespace: namespace, Name: q.Name}}
}

func (p *Poller) subscribe(release *core.Release, queries []Query) {
	subscriber, selectors := client.ObjectKeyFromObject(release), map[key][]upstream.Selector{}
	for _, query := range queries {
		key := query.keyIn(release.Namespace)
		selectors[key] = append(selectors[key], query.Selector)
	}
	for _, key := range p.subscriptions[subscriber] {
		if selectors[key] == nil {
			p.unsubscribe(subscriber, key)
		}
	}
	p.subscriptions[subscriber] = slices.Collect(maps.Keys(selectors))
	for key, selectors := range selectors {
		if p.scheduleOf(key).subscribe(subscriber, subscription{durationOf(release.Spec.SyncPolicy.Interval), selectors}) {
			p.queues[key.kind].Add(key.NamespacedName)
		}
	}
}

// Forget unsubscribes a Release from all sources.
func (p *Poller) Forget(release types.NamespacedName) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, key := range p.subscriptions[release] {
		p.unsubscribe(release, key)
	}
	delete(p.subscriptions, release)
}

func (p *Poller) unsubscribe(subscriber types.NamespacedName, key key) {
	schedule := p.sources[key]
	delete(schedule.subscribers, subscriber)
	schedule.waiting.Delete(subscriber)
	if schedule.isUnused() {
		delete(p.sources, key)
	}
}
