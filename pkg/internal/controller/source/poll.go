package source

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/fetch"
	"github.com/convoy-release/convoy/pkg/internal/identity"
)

// tokenUser goes with a token. Git hosts ignore the name, or ask for this one.
const tokenUser = "oauth2"

// Poll is one look at a source.
type Poll struct {
	Remote fetch.Remote
	Refs   *fetch.Refs
	Err    error

	of    version
	began time.Time
}

// version is all about a source that calls for a new poll when it changes.
type version struct {
	uid        types.UID
	generation int64
	stamp      string
}

func versionOf(repository *source.GitRepository) version {
	return version{repository.UID, repository.Generation, repository.Annotations[core.AnnotationReconcileRequestedAt]}
}

func (p *Poller) poll(ctx context.Context, repository *source.GitRepository) *Poll {
	poll := &Poll{of: versionOf(repository), began: time.Now()}
	if poll.Remote, poll.Err = p.remote(ctx, repository); poll.Err == nil {
		poll.Refs, poll.Err = p.git.List(ctx, poll.Remote)
	}
	return poll
}

// remote reads the credentials for each poll, so that a rotated Secret needs no watch.
func (p *Poller) remote(ctx context.Context, repository *source.GitRepository) (fetch.Remote, error) {
	spec := &repository.Spec
	remote := fetch.Remote{Key: string(repository.UID), URL: spec.URL, InsecureSkipVerify: spec.TLS.InsecureSkipVerify}
	if ref := spec.TLS.CAPublicCertRef; ref != nil {
		var configMap corev1.ConfigMap
		if err := p.client.Get(ctx, client.ObjectKey{Namespace: repository.Namespace, Name: ref.Name}, &configMap); err != nil {
			return remote, fmt.Errorf("reading the CA: %w", err)
		}
		if remote.CABundle = []byte(configMap.Data[ref.Key]); len(remote.CABundle) == 0 {
			return remote, fmt.Errorf("reading the CA: ConfigMap %q has nothing under the key %q", ref.Name, ref.Key)
		}
	}
	if ref := identity.Password(spec.Auth); ref != nil {
		var secret corev1.Secret
		if err := p.client.Get(ctx, client.ObjectKey{Namespace: repository.Namespace, Name: ref.Name}, &secret); err != nil {
			return remote, fmt.Errorf("reading the credentials: %w", err)
		}
		// A Secret made from a file ends in a newline.
		if remote.Password = strings.TrimRight(string(secret.Data[ref.Key]), "\r\n"); remote.Password == "" {
			return remote, fmt.Errorf("reading the credentials: Secret %q has nothing under the key %q", ref.Name, ref.Key)
		}
		if remote.Username = tokenUser; spec.Auth.Basic != nil {
			remote.Username = spec.Auth.Basic.Username
		}
	}
	return remote, nil
}
