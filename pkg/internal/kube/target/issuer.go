package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
)

// tokenLifetime is the shortest lifetime that Kubernetes allows for the token of a ServiceAccount.
const tokenLifetime = 10 * time.Minute

// issuer obtains the short-lived credentials of one version of a Cluster. An edit of the Cluster or a reconcile request creates a
// new issuer, so a credential is never sent to a server other than the server that it was requested for.
type issuer struct {
	targets *Targets
	cluster *core.Cluster
	cache   credential.Cache[credential.Cluster]
}

// issuerFor returns the issuer for a Cluster, which is last if the Cluster has not changed. It returns nil if the Cluster's
// credentials are in a Secret.
func (t *Targets) issuerFor(cluster *core.Cluster, last *issuer) *issuer {
	switch auth := cluster.Spec.Agentless.Auth; {
	case auth.ServiceAccountToken == nil && auth.Plugin == nil:
		return nil
	case last != nil && isSameRequest(last.cluster, cluster):
		return last
	default:
		return &issuer{targets: t, cluster: cluster}
	}
}

// credential returns a valid credential. Every error is a CredentialsError, because it means that the last credential has expired
// or was rejected.
func (i *issuer) credential(ctx context.Context, ca []byte) (credential.Cluster, error) {
	issued, err := i.cache.Get(ctx, func(ctx context.Context) (credential.Cluster, time.Time, error) {
		use, usesPlugin := identity.PluginOf(i.cluster, i.cluster.Namespace)
		if !usesPlugin {
			return i.requestToken(ctx)
		}
		plugin, err := i.targets.plugins.Find(use)
		if err != nil {
			return credential.Cluster{}, time.Time{}, err
		}
		return plugin.ForCluster(ctx, use.URL, ca)
	})
	if err != nil {
		return issued, CredentialsError(err.Error())
	}
	return issued, nil
}

func (i *issuer) requestToken(ctx context.Context) (credential.Cluster, time.Time, error) {
	host, err := corev1client.NewForConfig(i.targets.host)
	if err != nil {
		return credential.Cluster{}, time.Time{}, err
	}
	requestedAt := time.Now()
	issued, err := tokenForAudience(ctx, host.ServiceAccounts(i.cluster.Namespace), i.cluster.Spec.Agentless.Auth.ServiceAccountToken)
	if err != nil {
		return credential.Cluster{}, time.Time{}, err
	}
	// The expiry is computed from this process's clock, which may differ from the clock of the host cluster.
	return credential.Cluster{Token: issued.Status.Token}, requestedAt.Add(tokenLifetime), nil
}

// tokenCreator creates the tokens of the ServiceAccounts in one namespace.
type tokenCreator interface {
	CreateToken(context.Context, string, *authenticationv1.TokenRequest, metav1.CreateOptions) (*authenticationv1.TokenRequest, error)
}

// tokenForAudience requests a token that the host cluster itself does not accept. Otherwise the target cluster could use the token
// to act as the ServiceAccount in the host cluster.
func tokenForAudience(ctx context.Context, accounts tokenCreator, auth *core.ServiceAccountTokenAuth) (*authenticationv1.TokenRequest, error) {
	request := func(audiences ...string) (*authenticationv1.TokenRequest, error) {
		issued, err := accounts.CreateToken(ctx, auth.ServiceAccountName, &authenticationv1.TokenRequest{
			Spec: authenticationv1.TokenRequestSpec{Audiences: audiences, ExpirationSeconds: new(int64(tokenLifetime / time.Second))},
		}, metav1.CreateOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return nil, fmt.Errorf("there is no ServiceAccount %q", auth.ServiceAccountName)
		case apierrors.IsForbidden(err) && authorizationDenied.MatchString(err.Error()):
			return nil, fmt.Errorf("convoy may not create tokens for ServiceAccount %q; ask an administrator to set credentials.serviceAccountTokens in convoy's chart",
				auth.ServiceAccountName)
		case err != nil:
			return nil, fmt.Errorf("requesting a token for ServiceAccount %q: %w", auth.ServiceAccountName, err)
		}
		return issued, nil
	}
	// Kubernetes has no API that lists a cluster's audiences, but it fills them in when a request names none. This token is discarded.
	own, err := request()
	switch {
	case err != nil:
		return nil, err
	case len(own.Spec.Audiences) == 0:
		return nil, errors.New("the cluster that convoy runs in did not report its own audiences, so no token can be sent safely; use another auth.type")
	case slices.Contains(own.Spec.Audiences, auth.Audience):
		return nil, fmt.Errorf("%q is an audience of the cluster that convoy runs in; use an audience that only the target cluster accepts", auth.Audience)
	}
	return request(auth.Audience)
}
