package fetch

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

	"github.com/convoy-release/convoy/pkg/internal/util/panics"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// parallelQuestions is how many artifacts of one registry are looked up at once.
	parallelQuestions = 8
	maxTags           = 100_000
)

// dockerHub holds the names of one registry. The first is the one that answers.
var dockerHub = []string{"registry-1.docker.io", "index.docker.io", "docker.io"}

// registry talks to an OCI registry.
type registry struct {
	host, prefix                     string
	client                           *auth.Client
	plainHTTP, onlyCharts, anonymous bool
	options                          *Options
}

func newRegistry(remote Remote, location *url.URL, web *web, options *Options) (*registry, error) {
	names := []string{location.Host}
	if slices.Contains(dockerHub, location.Host) {
		names = dockerHub
	}
	credential, err := credentialOf(remote, names)
	return &registry{
		host: names[0], prefix: strings.Trim(location.Path, "/"), options: options,
		plainHTTP: remote.PlainHTTP, onlyCharts: remote.OnlyCharts, anonymous: credential == auth.EmptyCredential,
		client: &auth.Client{
			Client:     &http.Client{Transport: web, CheckRedirect: checkRedirect},
			Credential: auth.StaticCredential(names[0], credential),
			Cache:      auth.NewCache(),
		},
	}, err
}

func credentialOf(remote Remote, hosts []string) (auth.Credential, error) {
	switch {
	case remote.Token != "":
		return auth.Credential{AccessToken: remote.Token, Username: tokenUser, Password: remote.Token}, nil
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

func (r *registry) repository(name string) (*oras.Repository, error) {
	reference := orasregistry.Reference{Registry: r.host, Repository: path.Join(r.prefix, name)}
	if reference.ValidateRepository() != nil {
		return nil, refusal("that is not a valid name in a registry")
	}
	return &oras.Repository{Client: r.client, Reference: reference, PlainHTTP: r.plainHTTP}, nil
}

// answers holds what a registry said to each question. It has no index that would answer others.
type answers map[Selector]*answer

type answer struct {
	version Version
	err     error
}

func (a answers) Resolve(selector Selector) (Version, error) {
	if answer := a[selector]; answer != nil {
		return answer.version, answer.err
	}
	return Version{}, ErrUnasked
}

func (r *registry) list(ctx context.Context, wanted []Selector) (Listing, error) {
	var questions errgroup.Group
	questions.SetLimit(parallelQuestions)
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
					return explain(ctx, err)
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
func (r *registry) ping(ctx context.Context) error {
	whole := oras.Registry{RepositoryOptions: oras.RepositoryOptions{
		Client: r.client, Reference: orasregistry.Reference{Registry: r.host}, PlainHTTP: r.plainHTTP,
	}}
	err := whole.Ping(ctx)
	if errors.Is(err, errdef.ErrNotFound) {
		return refusal("the server is not an OCI registry; check the URL")
	}
	if err == nil {
		return nil
	}
	err = explain(ctx, err)
	if status, _ := errors.AsType[statusError](err); r.anonymous && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		return nil
	}
	return err
}

// resolve tries the version as a digest, as a tag, and as a range.
func (r *registry) resolve(ctx context.Context, selector Selector) (Version, error) {
	repository, err := r.repository(selector.Name)
	if err != nil {
		return Version{}, err
	}
	if strings.Contains(selector.Version, ":") {
		digest := selector.Version[strings.Index(selector.Version, "@")+1:]
		// Asking keeps a registry that cannot be reached from passing for Ready.
		_, err := repository.Resolve(ctx, digest)
		return Version{Revision: selector.Version, Name: selector.Name, Digest: digest}, err
	}
	atTag := func(tag string) (Version, error) {
		manifest, err := repository.Resolve(ctx, tag)
		version := Version{Revision: versionOf(tag), Name: selector.Name, Digest: manifest.Digest.String()}
		if version.Revision == "" {
			version.Revision = tag + "@" + version.Digest
		}
		return version, err
	}
	wanted := cmp.Or(selector.Version, "*")
	if tag := tagOf(wanted); (orasregistry.Reference{Reference: tag}).ValidateReferenceAsTag() == nil {
		if version, err := atTag(tag); !errors.Is(err, errdef.ErrNotFound) {
			return version, err
		}
	}
	within, err := semver.NewConstraint(wanted)
	if err != nil {
		return Version{}, refusal(fmt.Sprintf("tag %q was not found", wanted))
	}
	versions, err := versionsIn(ctx, repository)
	if err != nil {
		return Version{}, err
	}
	best, found := highest(within, slices.Values(versions))
	if !found {
		return Version{}, refusal(fmt.Sprintf("no tag matches the version %q", wanted))
	}
	return atTag(tagOf(best))
}

func versionsIn(ctx context.Context, repository *oras.Repository) (versions []string, err error) {
	err = repository.Tags(ctx, "", func(page []string) error {
		for _, tag := range page {
			versions = append(versions, versionOf(tag))
		}
		if len(versions) > maxTags {
			return refusal(fmt.Sprintf("its tags exceed the limit of %d", maxTags))
		}
		return nil
	})
	return versions, err
}

// tagOf spells a version as Helm does, since a tag may hold no plus sign.
func tagOf(version string) string {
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
