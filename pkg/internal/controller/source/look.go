package source

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

// Need is a version of a source in a Release's namespace.
type Need struct {
	Kind     upstream.Kind
	Name     string
	Selector upstream.Selector
}

// NeedOf returns what a Release's source asks for.
func NeedOf(source core.Source) Need {
	artifact := func(of core.Artifact) upstream.Selector { return upstream.Selector{Name: of.Name, Version: of.Version} }
	switch {
	case source.HelmRegistry != nil:
		return Need{upstream.HelmRegistry, source.HelmRegistry.Name, artifact(source.HelmRegistry.Chart)}
	case source.OCIRegistry != nil:
		return Need{upstream.OCIRegistry, source.OCIRegistry.Name, artifact(source.OCIRegistry.Artifact)}
	default:
		return GitNeed(source.GitRepository.Name, source.GitRepository.Ref)
	}
}

// GitNeed asks for a commit of a GitRepository.
func GitNeed(name string, ref core.GitRef) Need {
	return Need{upstream.GitRepository, name, upstream.Selector{Ref: upstream.Ref(ref)}}
}

func (n Need) String() string {
	return fmt.Sprintf("%s %q", n.Kind, n.Name)
}

// Blame makes an error the source's.
func (n Need) Blame(err error) error {
	return NotReady{fmt.Errorf("%s: %w", n, err)}
}

// NotReady is a failure to get something from a source.
type NotReady struct{ Err error }

func (n NotReady) Error() string { return n.Err.Error() }
func (n NotReady) Unwrap() error { return n.Err }

// Found is what a Need came to.
type Found struct {
	Remote  upstream.Remote
	Version upstream.Version
}

// Look answers a Release's needs from polls that are fresh enough, or says why one is NotReady. While a poll is
// outstanding it returns nil. From then on the Release is notified whenever an answer comes or changes.
func (p *Poller) Look(ctx context.Context, release *core.Release, needs []Need, want Freshness) (map[Need]Found, error) {
	user := client.ObjectKeyFromObject(release)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.subscribe(release, needs)

	found, outstanding := map[Need]Found{}, false
	var failure error
	for _, need := range needs {
		key := need.keyIn(release.Namespace)
		object := newObject(need.Kind)
		err := p.client.Get(ctx, key.NamespacedName, object, client.UnsafeDisableDeepCopy)
		switch schedule := p.sources[key]; {
		case apierrors.IsNotFound(err):
			schedule.waiting.Insert(user)
			err = fmt.Errorf("there is none of that name in namespace %q", key.Namespace)
		case err != nil:
			return nil, err
		case schedule.look(viewOf(object), user, need.Selector, want):
			found[need], err = schedule.last.resolve(need.Selector)
		default:
			outstanding = true
			p.queues[key.kind].Add(key.NamespacedName)
		}
		if err != nil && failure == nil {
			failure = need.Blame(err)
		}
	}
	if outstanding || failure != nil {
		return nil, failure
	}
	return found, nil
}

func (n Need) keyIn(namespace string) key {
	return key{n.Kind, types.NamespacedName{Namespace: namespace, Name: n.Name}}
}

func (p *Poller) subscribe(release *core.Release, needs []Need) {
	user, selectors := client.ObjectKeyFromObject(release), map[key][]upstream.Selector{}
	for _, need := range needs {
		key := need.keyIn(release.Namespace)
		selectors[key] = append(selectors[key], need.Selector)
	}
	for _, key := range p.subscriptions[user] {
		if selectors[key] == nil {
			p.unsubscribe(user, key)
		}
	}
	p.subscriptions[user] = slices.Collect(maps.Keys(selectors))
	for key, selectors := range selectors {
		if p.scheduleOf(key).subscribe(user, interest{durationOf(release.Spec.SyncPolicy.Interval), selectors}) {
			p.queues[key.kind].Add(key.NamespacedName)
		}
	}
}

// Forget ends a Release's interest in its sources.
func (p *Poller) Forget(release types.NamespacedName) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, key := range p.subscriptions[release] {
		p.unsubscribe(release, key)
	}
	delete(p.subscriptions, release)
}

func (p *Poller) unsubscribe(user types.NamespacedName, key key) {
	schedule := p.sources[key]
	delete(schedule.users, user)
	schedule.waiting.Delete(user)
	if schedule.isUnused() {
		delete(p.sources, key)
	}
}
