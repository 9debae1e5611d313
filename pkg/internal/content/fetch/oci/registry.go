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

// dockerHub holds the names of one registry. The first is the one that answers.
var dockerHub = []string{"registry-1.docker.io", "index.docker.io", "docker.io"}

// Registry talks to an OCI registry.
type Registry struct {
	host, prefix                     string
	client                           *auth.Client
	plainHTTP, onlyCharts, anonymous bool
	options                          *upstream.Options
}

// New returns a client of the registry at a location.
func New(remote upstream.Remote, location *url.URL, web *upstream.Web, options *upstream.Options) (*Registry, error) {
	names := []string{location.Host}
	if slices.Contains(dockerHub, location.Host) {
		names = dockerHub
	}
	credential, err := credentialOf(remote, names)
	return &Registry{
		host: names[0], prefix: strings.Trim(location.Path, "/"), options: options,
		plainHTTP: remote.PlainHTTP, onlyCharts: remote.OnlyCharts, anonymous: credential == auth.EmptyCredential,
		client: &auth.Client{
			Client:     &http.Client{Transport: web, CheckRedirect: upstream.CheckRedirect},
			Credential: auth.StaticCredential(names[0], credential),
			Cache:      auth.NewCache(),
		},
	}, err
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
		return auth.EmptyCredential, errors.New("the Docker configuration is not JSON with valid entries under auths")
	}
	for _, host := range hosts {
		if credential, err := store.Get(context.Background(), host); err == nil && credential != auth.EmptyCredential {
			return credential, nil
		}
	}
	return auth.EmptyCredential, errors.New("the Docker configuration holds no credentials for the registry's host; credential helpers are not run")
}

func (r *Registry) repository(name string) (*oras.Repository, error) {
	reference := orasregistry.Reference{Registry: r.host, Repository: path.Join(r.prefix, name)}
	if reference.ValidateRepository() != nil {
		return nil, upstream.Refusal("that is not a valid name in a registry")
	}
	return &oras.Repository{Client: r.client, Reference: reference, PlainHTTP: r.plainHTTP}, nil
}

// answers holds what a registry said to each question. It has no index that would answer others.
type answers map[upstream.Selector]*answer

type answer struct {
	version upstream.Version
	err     error
}

func (a answers) Resolve(selector upstream.Selector) (upstream.Version, error) {
	if answer := a[selector]; answer != nil {
		return answer.version, answer.err
	}
	return upstream.Version{}, upstream.ErrUnasked
}

// List looks up the wanted artifacts, because a registry has no index of all that it holds.
func (r *Registry) List(ctx context.Context, wanted []upstream.Selector) (upstream.Listing, error) {
	var questions errgroup.Group
	questions.SetLimit(upstream.ParallelRequests)
	listed := answers{}
	for _, selector := range wanted {
		if listed[selector] != nil {
			continue
		}
		given := &answer{}
		listed[selector] = given
		questions.Go(func() error {
			err := panics.Catch(func() (err error) {
				if given.version, err = r.resolve(ctx, selector); err != nil {
					return upstream.Explain(ctx, err)
				}
				return nil
			})
			if err != nil {
				given.err = fmt.Errorf("looking up %q: %w", selector.Name, err)
			}
			return nil
		})
	}
	// Each error is in its answer.
	_ = questions.Wait()
	if slices.ContainsFunc(slices.Collect(maps.Values(listed)), func(given *answer) bool { return given.err == nil }) {
		return listed, nil
	}
	if err := r.ping(ctx); err != nil {
		return nil, fmt.Errorf("reaching the registry: %w", err)
	}
	return listed, nil
}

// ping takes a demand for credentials as an answer if there are none: a registry may open single artifacts to anyone, but not itself.
func (r *Registry) ping(ctx context.Context) error {
	whole := oras.Registry{RepositoryOptions: oras.RepositoryOptions{
		Client: r.client, Reference: orasregistry.Reference{Registry: r.host}, PlainHTTP: r.plainHTTP,
	}}
	err := whole.Ping(ctx)
	if errors.Is(err, errdef.ErrNotFound) {
		return upstream.Refusal("the server is not an OCI registry; check the URL")
	}
	if err == nil {
		return nil
	}
	err = upstream.Explain(ctx, err)
	if status, _ := errors.AsType[upstream.StatusError](err); r.anonymous && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		return nil
	}
	return err
}

// resolve tries the version as a digest, as a tag, and as a range.
func (r *Registry) resolve(ctx context.Context, selector upstream.Selector) (upstream.Version, error) {
	repository, err := r.repository(selector.Name)
	if err != nil {
		return upstream.Version{}, err
	}
	if strings.Contains(selector.Version, ":") {
		digest := selector.Version[strings.Index(selector.Version, "@")+1:]
		// Asking keeps a registry that cannot be reached from passing for Ready.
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
	within, err := semver.NewConstraint(wanted)
	if err != nil {
		return upstream.Version{}, upstream.Refusal(fmt.Sprintf("tag %q was not found", wanted))
	}
	versions, err := versionsIn(ctx, repository)
	if err != nil {
		return upstream.Version{}, err
	}
	best, found := upstream.Highest(within, slices.Values(versions))
	if !found {
		return upstream.Version{}, upstream.Refusal(fmt.Sprintf("no tag matches the version %q", wanted))
	}
	return atTag(TagOf(best))
}

func versionsIn(ctx context.Context, repository *oras.Repository) (versions []string, err error) {
	err = repository.Tags(ctx, "", func(page []string) error {
		for _, tag := range page {
			versions = append(versions, versionOf(tag))
		}
		if len(versions) > maxTags {
			return upstream.Refusal(fmt.Sprintf("its tags exceed the limit of %d", maxTags))
		}
		return nil
	})
	return versions, err
}

// TagOf spells a version as Helm does, since a tag may hold no plus sign.
func TagOf(version string) string {
	return strings.ReplaceAll(version, "+", "_")
}

// versionOf returns the version that a tag is, if it has all three numbers. A date or a short hash must not pass for a high one.
func versionOf(tag string) string {
	version := strings.ReplaceAll(tag, "_", "+")
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err != nil {
		return ""
	}
	return version
}
