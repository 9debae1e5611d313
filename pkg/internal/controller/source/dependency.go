package source

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// maxUndeclared bounds the repositories without a source whose indexes and connections are kept.
const maxUndeclared = 32

// Dependency fetches a chart from the repository that another chart names, as a source of the namespace would if there is one for it.
// The chart can be read until ctx ends.
func (p *Poller) Dependency(ctx context.Context, namespace, repository string, chart upstream.Selector) (*filetree.Download, error) {
	registries, err := p.registries(ctx, namespace)
	if err != nil {
		return nil, err
	}
	remote := upstream.Remote{Key: namespace + " " + repository, Kind: upstream.HelmRegistry, URL: repository}
	if src, below, found := sourceFor(repository, registries); found {
		chart.Name = path.Join(below, chart.Name)
		if remote, err = p.remote(ctx, src); err != nil {
			return nil, Need{Kind: src.kind, Name: src.object.GetName()}.Blame(err)
		}
	} else {
		if _, isAlias := aliasOf(repository); isAlias {
			return nil, errors.New("its repository is an alias, and the namespace has no HelmRegistry or OCIRegistry of that name")
		}
		if strings.HasPrefix(repository, "oci://") {
			remote.Kind = upstream.OCIRegistry
		}
		// Last, since the fetcher knows the key only once it has been used.
		defer p.undeclared.Add(remote.Key, nil)
	}
	listing, err := p.fetcher.List(ctx, remote, chart)
	if err != nil {
		return nil, err
	}
	version, err := listing.Resolve(chart)
	if err != nil {
		return nil, err
	}
	return p.fetcher.Download(ctx, remote, version)
}

// registries returns the sources of a namespace that hold charts, by name.
func (p *Poller) registries(ctx context.Context, namespace string) ([]view, error) {
	var helm source.HelmRegistryList
	var oci source.OCIRegistryList
	if err := errors.Join(p.client.List(ctx, &helm, client.InNamespace(namespace)), p.client.List(ctx, &oci, client.InNamespace(namespace))); err != nil {
		return nil, fmt.Errorf("listing the sources: %w", err)
	}
	var views []view
	for i := range helm.Items {
		views = append(views, viewOf(&helm.Items[i]))
	}
	for i := range oci.Items {
		views = append(views, viewOf(&oci.Items[i]))
	}
	slices.SortStableFunc(views, func(a, b view) int { return strings.Compare(a.object.GetName(), b.object.GetName()) })
	return views, nil
}

// sourceFor picks the source with a repository's alias or URL. An OCIRegistry also serves what lies below its URL, and the nearest wins.
func sourceFor(repository string, registries []view) (best view, below string, found bool) {
	alias, isAlias := aliasOf(repository)
	wanted := strings.TrimRight(address.Public(repository), "/") + "/"
	for _, src := range registries {
		if isAlias {
			if src.object.GetName() == alias {
				return src, "", true
			}
			continue
		}
		rest, within := strings.CutPrefix(wanted, strings.TrimRight(address.Public(src.URL), "/")+"/")
		if within && (rest == "" || src.kind == upstream.OCIRegistry) && (!found || len(rest) < len(below)) {
			best, below, found = src, rest, true
		}
	}
	return best, below, found
}

// aliasOf reads Helm's two ways to name a repository.
func aliasOf(repository string) (string, bool) {
	if name, ok := strings.CutPrefix(repository, "@"); ok {
		return name, true
	}
	return strings.CutPrefix(repository, "alias:")
}
