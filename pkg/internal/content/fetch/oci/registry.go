// Package oci fetches charts and other artifacts from an OCI registry.
package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/sync/errgroup"
	"oras.land/oras-go/v2/errdef"
	orasregistry "oras.land/oras-go/v2/registry"
	oras "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const maxTags = 100_000

// dockerHub lists the host names of Docker Hub. Requests are always sent to the first name.
var dockerHub = []string{"registry-1.docker.io", "index.docker.io", "docker.io"}

// Registry is a client for an OCI registry.
type Registry struct {
	host, prefix                     string
	client                           oras.Client
	plainHTTP, onlyCharts, anonymous bool
	options                          *upstream.Options
}

// New returns a client of the registry at a location.
func New(remote upstream.Remote, location *url.URL, transport *upstream.Transport, options *upstream.Options) (*Registry, error) {
	names := []string{location.Host}
	if slices.Contains(dockerHub, location.Host) {
		names = dockerHub
	}
	credential, err := credentialOf(remote, names)
	registry := &Registry{
		host: names[0], prefix: strings.Trim(location.Path, "/"), options: options,
		plainHTTP: remote.PlainHTTP, onlyCharts: remote.OnlyCharts, anonymous: credential == auth.EmptyCredential,
		client: newAuthClient(transport, names[0], credential),
	}
	if remote.Login != nil {
		registry.client, registry.anonymous = &renewingClient{host: names[0], transport: transport, login: remote.Login}, false
	}
	return registry, err
}

func credentialOf(remote upstream.Remote, hosts []string) (auth.Credential, error) {
	switch {
	case remote.Token != "":
		return auth.Credential{AccessToken: remote.Token, Username: upstream.TokenUser, Password: remote.Token}, nil
	case remote.DockerConfig == "":
		return auth.Credential{Username: remote.Username, Password: remote.Password}, nil
	}
	// The parser's error is dropped because it may quote the file.
	store, err := credentials.NewMemoryStoreFromDockerConfig([]byte(text.WithoutBOM(remote.DockerConfig)))
	if err != nil {
		return auth.EmptyCredential, errors.New("the Docker configuration is not JSON with valid entries under auths; check the Secret in secretRef")
	}
	for _, host := range hosts {
		if credential, err := store.Get(context.Background(), host); err == nil && credential != auth.EmptyCredential {
			return credential, nil
		}
	}
	return auth.EmptyCredential, errors.New("the Docker configuration has no credentials for the registry's host; add an entry under auths, or use the auth type plugin for a credential helper")
}

func (r *Registry) repository(name string) (*oras.Repository, error) {
	reference := orasregistry.Reference{Registry: r.host, Repository: path.Join(r.prefix, name)}
	if reference.ValidateRepository() != nil {
		return nil, upstream.SafeError("the name is not a valid OCI repository name")
	}
	return &oras.Repository{Client: r.client, Reference: reference, PlainHTTP: r.plainHTTP}, nil
}

// lookupResults is a Listing that contains the result of the lookup for each selector. A registry has no index, so other
// selectors cannot be resolved.
type lookupResults map[upstream.Selector]*lookupResult

type lookupResult struct {
	version upstream.Version
	err     error
}

func (results lookupResults) Resolve(selector upstream.Selector) (upstream.Version, error) {
	if result := results[selector]; result != nil {
		return result.version, result.err
	}
	return upstream.Version{}, upstream.ErrNotListed
}

// List looks up only the wanted artifacts, because a registry has no index of everything that it contains.
func (r *Registry) List(ctx context.Context, wanted []upstream.Selector) (upstream.Listing, error) {
	var lookups errgroup.Group
	lookups.SetLimit(upstream.ParallelRequests)
	listed := lookupResults{}
	for _, selector := range wanted {
		if listed[selector] != nil {
			continue
		}
		result := &lookupResult{}
		listed[selector] = result
		lookups.Go(func() error {
			err := panics.Catch(func() (err error) {
				if result.version, err = r.resolve(ctx, selector); err != nil {
					return upstream.SanitizeError(ctx, err)
				}
				return nil
			})
			if err != nil {
				result.err = fmt.Errorf("looking up %q: %w", selector.Name, err)
			}
			return nil
		})
	}
	// Wait returns no error, because each lookup stores its error in its result.
	_ = lookups.Wait()
	if slices.ContainsFunc(slices.Collect(maps.Values(listed)), func(result *lookupResult) bool { return result.err == nil }) {
		return listed, nil
	}
	// A registry may limit the requests for artifacts, and still answer a ping.
	for _, result := range listed {
		if limited := upstream.StatusError(http.StatusTooManyRequests); errors.Is(result.err, limited) {
			return nil, fmt.Errorf("reaching the registry: %w", limited)
		}
	}
	if err := r.ping(ctx); err != nil {
		return nil, fmt.Errorf("reaching the registry: %w", err)
	}
	return listed, nil
}

// ping checks that the server is a reachable OCI registry. If no credentials are configured, HTTP 401 and 403 count as success,
// because a registry may allow anonymous access to individual artifacts but not to its root endpoint.
func (r *Registry) ping(ctx context.Context) error {
	registry := oras.Registry{RepositoryOptions: oras.RepositoryOptions{
		Client: r.client, Reference: orasregistry.Reference{Registry: r.host}, PlainHTTP: r.plainHTTP,
	}}
	err := registry.Ping(ctx)
	if errors.Is(err, errdef.ErrNotFound) {
		return upstream.SafeError("the server is not an OCI registry; check the URL")
	}
	if err == nil {
		return nil
	}
	err = upstream.SanitizeError(ctx, err)
	if status, _ := errors.AsType[upstream.StatusError](err); r.anonymous && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		return nil
	}
	return err
}

// resolve interprets the selector's version as a digest, then as a tag, and then as a semver range.
func (r *Registry) resolve(ctx context.Context, selector upstream.Selector) (upstream.Version, error) {
	repository, err := r.repository(selector.Name)
	if err != nil {
		return upstream.Version{}, err
	}
	if strings.Contains(selector.Version, ":") {
		digest := selector.Version[strings.Index(selector.Version, "@")+1:]
		// Send a request although the digest is already known. Otherwise an unreachable registry would be reported as Ready.
		_, err := repository.Resolve(ctx, digest)
		return upstream.Version{Revision: selector.Version, Name: selector.Name, Digest: digest}, err
	}
	atTag := func(tag string) (upstream.Version, error) {
		manifest, err := repository.Resolve(ctx, tag)
		version := upstream.Version{Revision: versionOf(tag), Name: selector.Name, Digest: manifest.Digest.String()}
		if version.Revision == "" {
			version.Revision = tag + "@" + version.Digest
		}
		return version, err
	}
	wanted := cmp.Or(selector.Version, "*")
	if tag := TagOf(wanted); (orasregistry.Reference{Reference: tag}).ValidateReferenceAsTag() == nil {
		if version, err := atTag(tag); !errors.Is(err, errdef.ErrNotFound) {
			return version, err
		}
	}
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return upstream.Version{}, upstream.SafeError(fmt.Sprintf("tag %q was not found", wanted))
	}
	versions, err := versionsIn(ctx, repository)
	if err != nil {
		return upstream.Version{}, err
	}
	best, found := upstream.Highest(constraint, slices.Values(versions))
	if !found {
		return upstream.Version{}, upstream.SafeError(fmt.Sprintf("no tag matches the version %q", wanted))
	}
	return atTag(TagOf(best))
}

func versionsIn(ctx context.Context, repository *oras.Repository) (versions []string, err error) {
	err = repository.Tags(ctx, "", func(page []string) error {
		for _, tag := range page {
			versions = append(versions, versionOf(tag))
		}
		if len(versions) > maxTags {
			return upstream.SafeError(fmt.Sprintf("the artifact exceeds the limit of %d tags", maxTags))
		}
		return nil
	})
	return versions, err
}

// TagOf converts a version to a tag in the same way as Helm. A tag cannot contain a plus sign.
func TagOf(version string) string {
	return strings.ReplaceAll(version, "+", "_")
}

// versionOf returns the semantic version that a tag represents, or "" unless the tag has a major, a minor and a patch number.
// This prevents a date or a short hash from being treated as a very high version.
func versionOf(tag string) string {
	version := strings.ReplaceAll(tag, "_", "+")
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err != nil {
		return ""
	}
	return version
}
