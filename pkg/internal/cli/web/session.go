package web

import (
	"context"
	"io"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
)

// SessionOptions configures a Session.
type SessionOptions struct {
	// Client has the user's credentials, and the namespace to show if the user may not list Releases in all namespaces.
	Client *cli.Client
	// Context is the name of the kubeconfig context, which every page shows.
	Context  string
	ReadOnly bool
	// Flags are the flags of kubectl that have selected the cluster and the user. Every command that the page shows has them too.
	Flags []string
	// Targets has the user's contexts for agentless Clusters, by the name of the Cluster.
	Targets map[string]Target
}

// Target is a context of the user's kubeconfig.
type Target struct {
	Context string
	Config  *rest.Config
}

// Session is what the pages of one user share: credentials, watches and recent answers.
type Session struct {
	SessionOptions
	// ctx ends the watches.
	ctx     context.Context
	kube    kubernetes.Interface
	answers *cache.Expiring

	lock sync.Mutex
	// releases and fleets have the running watches by namespace. The empty key means all namespaces.
	releases map[string]*watchedList[*core.Release]
	fleets   map[string]*watchedList[*core.Fleet]
}

// NewSession returns a Session that lasts until the context is done. It sends no request.
func NewSession(ctx context.Context, options SessionOptions) (*Session, error) {
	kube, err := kubernetes.NewForConfig(options.Client.Config)
	return &Session{
		SessionOptions: options, ctx: ctx, kube: kube, answers: cache.NewExpiring(),
		releases: map[string]*watchedList[*core.Release]{}, fleets: map[string]*watchedList[*core.Fleet]{},
	}, err
}

// clientFor returns a new Client for a namespace. A Client has state, so requests must not share one.
func (s *Session) clientFor(namespace string, out, warnings io.Writer) *cli.Client {
	client := *s.Client
	client.Namespace, client.Out, client.ErrOut = namespace, out, warnings
	return &client
}

// remember returns the last result of get for a key, if that is not older than maxAge. It does not remember an error.
func remember[T any](s *Session, key any, maxAge time.Duration, get func() (T, error)) (T, error) {
	if answer, found := s.answers.Get(key); found {
		return answer.(T), nil
	}
	answer, err := get()
	if err == nil {
		s.answers.Set(key, answer, maxAge)
	}
	return answer, err
}
