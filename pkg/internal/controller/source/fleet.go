package source

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// fleetPrefix distinguishes a Fleet from the Releases among the subscribers. The name of a Release cannot contain a slash.
const fleetPrefix = "fleet/"

// NotifyFleets makes the Poller call notify with each Fleet for which a poll has a new result. Call it before the manager starts.
func (p *Poller) NotifyFleets(notify func(fleet types.NamespacedName)) {
	notifyRelease := p.notify
	p.notify = func(subscriber types.NamespacedName) {
		if name, isFleet := strings.CutPrefix(subscriber.Name, fleetPrefix); isFleet {
			notify(types.NamespacedName{Namespace: subscriber.Namespace, Name: name})
		} else {
			notifyRelease(subscriber)
		}
	}
}

// ResolveForFleet is Resolve for a Fleet, which shares the polls with its members and all other Releases.
func (p *Poller) ResolveForFleet(ctx context.Context, fleet *core.Fleet, queries []Query, want Freshness) (map[Query]Resolved, error) {
	subscriber := &core.Release{}
	subscriber.Namespace, subscriber.Name = fleet.Namespace, fleetPrefix+fleet.Name
	subscriber.Spec.SyncPolicy.Interval = fleet.Spec.Template.Spec.SyncPolicy.Interval
	return p.Resolve(ctx, subscriber, queries, want)
}

// ForgetFleet unsubscribes a Fleet from all sources.
func (p *Poller) ForgetFleet(fleet types.NamespacedName) {
	p.Forget(types.NamespacedName{Namespace: fleet.Namespace, Name: fleetPrefix + fleet.Name})
}

// LastResolved answers a query from the last poll of its source, and starts no poll. It returns false if that poll has no answer.
func (p *Poller) LastResolved(namespace string, query Query) (Resolved, bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	schedule := p.sources[query.keyIn(namespace)]
	if schedule == nil || schedule.last == nil {
		return Resolved{}, false
	}
	resolved, err := schedule.last.resolve(query.Selector)
	return resolved, err == nil
}
