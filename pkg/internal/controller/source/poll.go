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

// poll is one look at a source.
type poll struct {
	remote  upstream.Remote
	listing upstream.Listing
	err     error

	of    version
	began time.Time
}

func (p *poll) resolve(selector upstream.Selector) (Found, error) {
	if p.err != nil {
		return Found{}, p.err
	}
	found := Found{Remote: p.remote}
	// This reads what a server sent, and also runs in the goroutine of the poll.
	err := panics.Catch(func() (err error) {
		found.Version, err = p.listing.Resolve(selector)
		return err
	})
	return found, err
}

func (p *poll) answers(selector upstream.Selector) bool {
	_, err := p.resolve(selector)
	return !errors.Is(err, upstream.ErrUnasked)
}

// agreesWith is true if both polls give a selector the same answer.
func (p *poll) agreesWith(other *poll, selector upstream.Selector) bool {
	found, err := p.resolve(selector)
	otherFound, otherErr := other.resolve(selector)
	return found == otherFound && fmt.Sprint(err) == fmt.Sprint(otherErr)
}

// remote reads the credentials for each poll, so that a rotated Secret needs no watch.
func (p *Poller) remote(ctx context.Context, src view) (remote upstream.Remote, err error) {
	namespace := src.object.GetNamespace()
	remote = upstream.Remote{
		Key: string(src.object.GetUID()), Kind: src.kind, URL: src.URL, InsecureSkipVerify: src.TLS.InsecureSkipVerify,
		PassCredentials: src.PassCredentials, PlainHTTP: src.PlainHTTP, OnlyCharts: src.onlyCharts,
	}
	if ref := src.TLS.CAPublicCertRef; ref != nil {
		if remote.CABundle, err = p.readConfigMap(ctx, namespace, *ref); err != nil {
			return remote, fmt.Errorf("reading the CA: %w", err)
		}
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
	return filled(configMap.Data[ref.Key]+string(configMap.BinaryData[ref.Key]), "ConfigMap", ref)
}

func (p *Poller) readSecret(ctx context.Context, namespace string, ref source.KeyReference) (string, error) {
	var secret corev1.Secret
	if err := p.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &secret); err != nil {
		return "", err
	}
	return filled(string(text.AsTyped(secret.Data[ref.Key])), "Secret", ref)
}

func filled(value, kind string, ref source.KeyReference) (string, error) {
	if value == "" {
		return "", fmt.Errorf("%s %q has nothing under the key %q", kind, ref.Name, ref.Key)
	}
	return value, nil
}
