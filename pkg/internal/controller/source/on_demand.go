package source

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
)

// NewOnDemand returns a Poller that has no schedule and writes nothing. Only ResolveNow, URLOf and Dependency may be called. Give it a
// fetcher of its own, because it makes the fetcher forget the sources that it has not used for a while.
func NewOnDemand(reader client.Client, fetcher *fetch.Client) *Poller {
	return &Poller{
		client: reader, fetcher: fetcher,
		undeclared: lru.NewWithEvictionFunc(maxUndeclared, func(key lru.Key, _ any) { fetcher.Forget(key.(string)) }),
	}
}

// ResolveNow answers a query with a poll of its own, and waits for that poll. No Release is notified of what the poll finds.
func (p *Poller) ResolveNow(ctx context.Context, namespace string, query Query) (Resolved, error) {
	object := newObject(query.Kind)
	if err := p.client.Get(ctx, query.keyIn(namespace).NamespacedName, object); apierrors.IsNotFound(err) {
		return Resolved{}, query.WrapError(fmt.Errorf("not found in namespace %q", namespace))
	} else if err != nil {
		return Resolved{}, query.WrapError(err)
	}
	var result poll
	if result.remote, result.err = p.remote(ctx, infoOf(object)); result.err == nil {
		result.listing, result.err = p.fetcher.List(ctx, result.remote, query.Selector)
		p.undeclared.Add(result.remote.Key, nil)
	}
	resolved, err := result.resolve(query.Selector)
	if err != nil {
		return Resolved{}, query.WrapError(err)
	}
	return resolved, nil
}

// URLOf returns the URL of a query's source, or "" if the source cannot be read.
func (p *Poller) URLOf(ctx context.Context, namespace string, query Query) string {
	object := newObject(query.Kind)
	if p.client.Get(ctx, query.keyIn(namespace).NamespacedName, object) != nil {
		return ""
	}
	return infoOf(object).URL
}
