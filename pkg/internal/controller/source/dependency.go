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

// maxUndeclared is the maximum number of repositories without a source object whose indexes and connections are cached.
const maxUndeclared = 32

// Dependency downloads a chart that another chart depends on. If the namespace has a HelmRegistry or an OCIRegistry for the
// repository, its credentials and settings are used. The chart can be read until ctx is cancelled.
func (p *Poller) Dependency(ctx context.Context, namespace, repository string, chart upstream.Selector) (*filetree.Download, error) {
	registries, err := p.registries(ctx, namespace)
	if err != nil {
		return nil, err
	}
	remote := upstream.Remote{Key: namespace + " " + repository, Kind: upstream.HelmRegistry, URL: repository}
	if src, subpath, found := sourceFor(repository, registries); found {
		chart.Name = path.Join(subpath, chart.Name)
		if remote, err = p.remote(ctx, src); err != nil {
			return nil, Query{Kind: src.kind, Name: src.object.GetName()}.WrapError(err)
		}
	} else {
		if alias, isAlias := aliasOf(repository); isAlias {
			return nil, fmt.Errorf("its repository is the alias %q; create a HelmRegistry or an OCIRegistry named %q in namespace %q", repository, alias, namespace)
		}
		if strings.HasPrefix(repository, "oci://") {
			remote.Kind = upstream.OCIRegistry
		}
		// This is deferred because the fetcher can forget a key only after the key has been used.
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

// registries returns the HelmRegistries and OCIRegistries of a namespace, sorted by name.
func (p *Poller) registries(ctx context.Context, namespace string) ([]sourceInfo, error) {
	var helm source.HelmRegistryList
	var oci source.OCIRegistryList
	if err := errors.Join(p.client.List(ctx, &helm, client.InNamespace(namespace)), p.client.List(ctx, &oci, client.InNamespace(namespace))); err != nil {
		return nil, fmt.Errorf("listing HelmRegistries and OCIRegistries: %w", err)
	}
	var sources []sourceInfo
	for i := range helm.Items {
		sources = append(sources, infoOf(&helm.Items[i]))
	}
	for i := range oci.Items {
		sources = append(sources, infoOf(&oci.Items[i]))
	}
	slices.SortStableFunc(sources, func(a, b sourceInfo) int { return strings.Compare(a.object.GetName(), b.object.GetName()) })
	return sources, nil
}

// sourceFor returns the source that matches a repository's alias or URL. An OCIRegistry also matches the paths under its URL. In
// that case the longest matching URL is used, and subpath is the rest of the repository's path.
func sourceFor(repository string, registries []sourceInfo) (best sourceInfo, subpath string, found bool) {
	alias, isAlias := aliasOf(repository)
	wanted := strings.TrimRight(address.WithoutCredentials(repository), "/") + "/"
	for _, src := range registries {
		if isAlias {
			if src.object.GetName() == alias {
				return src, "", true
			}
			continue
		}
		rest, within := strings.CutPrefix(wanted, strings.TrimRight(address.WithoutCredentials(src.URL), "/")+"/")
		if within && (rest == "" || src.kind == upstream.OCIRegistry) && (!found || len(rest) < len(subpath)) {
			best, subpath, found = src, rest, true
		}
	}
	return best, subpath, found
}

// aliasOf returns the name in a repository alias. Helm accepts both "@name" and "alias:name".
func aliasOf(repository string) (string, bool) {
	if name, ok := strings.CutPrefix(repository, "@"); ok {
		return name, true
	}
	return strings.CutPrefix(repository, "alias:")
}
