package source

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// Location identifies a Git repository, or one chart or artifact in a registry. It does not depend on the name or namespace of
// the source object, or on the protocol in its URL.
type Location struct {
	kind             upstream.Kind
	host, path, name string
}

// Locate returns the Location that a Query refers to in a namespace. It returns false if the source does not exist
// or its URL is invalid.
func Locate(ctx context.Context, reader client.Reader, namespace string, query Query) (Location, bool) {
	object := newObject(query.Kind)
	if reader.Get(ctx, query.keyIn(namespace).NamespacedName, object, client.UnsafeDisableDeepCopy) != nil {
		return Location{}, false
	}
	url, err := address.Parse(infoOf(object).URL)
	if err != nil {
		return Location{}, false
	}
	return Location{query.Kind, strings.ToLower(url.Hostname()), strings.TrimSuffix(strings.Trim(url.Path, "/"), ".git"), query.Selector.Name}, true
}
