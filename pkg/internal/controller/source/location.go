package source

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// Location is a repository, or one chart or artifact of a registry. It is the same whichever source object names it,
// in whichever namespace, and by whichever protocol.
type Location struct {
	kind             upstream.Kind
	host, path, name string
}

// Locate returns where a Need of a namespace leads. It returns false if the source does not exist.
func (p *Poller) Locate(ctx context.Context, namespace string, need Need) (Location, bool) {
	object := newObject(need.Kind)
	if p.client.Get(ctx, need.keyIn(namespace).NamespacedName, object, client.UnsafeDisableDeepCopy) != nil {
		return Location{}, false
	}
	url, err := address.Parse(viewOf(object).URL)
	if err != nil {
		return Location{}, false
	}
	return Location{need.Kind, strings.ToLower(url.Hostname()), strings.TrimSuffix(strings.Trim(url.Path, "/"), ".git"), need.Selector.Name}, true
}
