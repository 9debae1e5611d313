package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// poll is one attempt to list the refs or versions of a source, and its result.
type poll struct {
	remote  upstream.Remote
	listing upstream.Listing
	err     error

	sourceVersion specVersion
	startedAt     time.Time
	// lastCallAt is the value that status.webhook.lastCallAt had before the poll started.
	lastCallAt time.Time

	// failures is the number of polls in a row, including this one, that have failed with the same spec and credentials.
	failures int
	// unsent is true if the poll failed because a Secret or a ConfigMap could not be read.
	unsent bool
	// retryAt is set if the server has asked for a pause with Retry-After.
	retryAt time.Time
}

func (p *poll) resolve(selector upstream.Selector) (Resolved, error) {
	if p.err != nil {
		return Resolved{}, p.err
	}
	resolved := Resolved{Remote: p.remote, PolledAt: p.startedAt}
	// Resolve parses data from a remote server. It is also called in the poll's goroutine, where a panic would crash the process.
	err := panics.Catch(func() (err error) {
		resolved.Version, err = p.listing.Resolve(selector)
		return err
	})
	return resolved, err
}

// covers reports whether the poll fetched what is needed to resolve the selector.
func (p *poll) covers(selector upstream.Selector) bool {
	_, err := p.resolve(selector)
	return !errors.Is(err, upstream.ErrNotListed)
}

// hasSameResult reports whether both polls resolve a selector to the same version or the same error.
func (p *poll) hasSameResult(other *poll, selector upstream.Selector) bool {
	resolved, err := p.resolve(selector)
	otherResolved, otherErr := other.resolve(selector)
	return resolved.HasSameResult(otherResolved) && fmt.Sprint(err) == fmt.Sprint(otherErr)
}

// remote returns the address and credentials of a source. It reads the credentials from the API server each time, because only
// the metadata of Secrets is cached.
func (p *Poller) remote(ctx context.Context, src sourceInfo) (remote upstream.Remote, err error) {
	namespace := src.object.GetNamespace()
	remote = upstream.Remote{
		Key: string(src.object.GetUID()), Kind: src.kind, URL: src.URL, InsecureSkipVerify: src.TLS.InsecureSkipVerify,
		PassCredentials: src.PassCredentials, PlainHTTP: src.PlainHTTP, OnlyCharts: src.onlyCharts,
	}
	if ref := src.TLS.CAPublicCertRef; ref != nil {
		if remote.CABundle, err = p.readConfigMap(ctx, namespace, *ref); err != nil {
			return remote, fmt.Errorf("reading the CA certificate: %w", err)
		}
	}
	if use, usesPlugin := identity.PluginOf(src.object, namespace); usesPlugin {
		remote.Plugin, err = p.plugins.Find(use)
		return remote, err
	}
	ref := identity.Credential(src.Auth)
	if ref == nil {
		return remote, nil
	}
	credential, err := p.readSecret(ctx, namespace, *ref)
	if err != nil {
		return remote, fmt.Errorf("reading the credentials: %w", err)
	}
	switch auth := src.Auth; auth.Type {
	case source.AuthBasic:
		remote.Username, remote.Password = auth.Basic.Username, credential
	case source.AuthDockerConfig:
		remote.DockerConfig = credential
	case source.AuthGitHubApp:
		app := auth.GithubApp
		remote.GitHubApp = upstream.GitHubApp{AppID: app.AppID, InstallationID: app.InstallationID, PrivateKey: credential, BaseURL: identity.GitHubAPI(auth)}
	case source.AuthSSHKey:
		remote.SSHKey = credential
		if remote.KnownHosts, err = p.readConfigMap(ctx, namespace, auth.SSHKey.KnownHostsRef); err != nil {
			return remote, fmt.Errorf("reading the known hosts: %w", err)
		}
	default:
		remote.Token = credential
	}
	return remote, nil
}

func (p *Poller) readConfigMap(ctx context.Context, namespace string, ref source.KeyReference) (string, error) {
	var configMap corev1.ConfigMap
	if err := p.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &configMap); err != nil {
		return "", err
	}
	return requireNonEmpty(configMap.Data[ref.Key]+string(configMap.BinaryData[ref.Key]), "ConfigMap", ref)
}

func (p *Poller) readSecret(ctx context.Context, namespace string, ref source.KeyReference) (string, error) {
	var secret corev1.Secret
	if err := p.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &secret); err != nil {
		return "", err
	}
	return requireNonEmpty(string(text.TrimSecret(secret.Data[ref.Key])), "Secret", ref)
}

func requireNonEmpty(value, kind string, ref source.KeyReference) (string, error) {
	if value == "" {
		return "", fmt.Errorf("the key %q of %s %q is missing or empty", ref.Key, kind, ref.Name)
	}
	return value, nil
}
