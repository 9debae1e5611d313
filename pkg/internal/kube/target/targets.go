package target

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
	"github.com/convoy-release/convoy/pkg/internal/util/fair"
)

// idleTimeout is how long the clients of a ServiceAccount are kept after their last use. In the controller manager, the clients
// of an existing Cluster do not expire, because the cluster controller uses them once a minute.
const idleTimeout = 10 * time.Minute

// identityTarget is the Target for one ServiceAccount in the cluster that convoy runs in.
type identityTarget struct {
	*Target
	usedAt      time.Time
	stopWatches func()
}

// Targets creates and caches the Target of each Cluster. The host is the cluster that convoy runs in.
type Targets struct {
	ctx      context.Context
	host     *rest.Config
	reader   client.Reader
	deployer types.NamespacedName
	plugins  credential.Plugins
	// guard blocks the writes of a process that has lost its leader election Lease. The host config already includes it.
	guard transport.WrapperFunc
	now   func() time.Time
	// requests is the limit of each agentless Cluster. hostLimit is shared by all identities in the host cluster.
	requests  int
	hostLimit *fair.Semaphore

	mutex       sync.Mutex
	byIdentity  map[types.NamespacedName]*identityTarget
	probers     map[types.UID]*prober
	subscribers []func(cluster types.NamespacedName)
}

// NewTargets returns Targets whose watches and background probes run until the context is cancelled. The reader reads from the host cluster.
// It must cache Clusters, and must not cache Secrets.
func NewTargets(ctx context.Context, host *rest.Config, guard transport.WrapperFunc, reader client.Reader, deployer types.NamespacedName,
	plugins ...*credential.Plugin,
) *Targets {
	return &Targets{
		ctx: ctx, host: host, guard: guard, now: time.Now, reader: reader, deployer: deployer, plugins: plugins,
		requests: defaultLimit, hostLimit: newLimit(defaultLimit),
		byIdentity: map[types.NamespacedName]*identityTarget{}, probers: map[types.UID]*prober{},
	}
}

// ServiceAccount returns the ServiceAccount that convoy impersonates for an inCluster Cluster.
func (t *Targets) ServiceAccount(cluster *core.Cluster) types.NamespacedName {
	return identity.ServiceAccountOfCluster(cluster, t.deployer)
}

// InCluster returns the Target of an inCluster Cluster. All Clusters with the same ServiceAccount share one Target.
func (t *Targets) InCluster(cluster *core.Cluster) (*Target, error) {
	return t.ForServiceAccount(t.ServiceAccount(cluster))
}

// Deployer returns the ServiceAccount that is used when an object does not name one.
func (t *Targets) Deployer() types.NamespacedName {
	return t.deployer
}

// ForServiceAccount returns the Target that impersonates a ServiceAccount in the host cluster.
func (t *Targets) ForServiceAccount(account types.NamespacedName) (*Target, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if cached := t.byIdentity[account]; cached != nil {
		cached.usedAt = t.now()
		return cached.Target, nil
	}
	t.evictUnused()
	config := rest.CopyConfig(t.host)
	config.Impersonate = rest.ImpersonationConfig{UserName: serviceaccount.MakeUsername(account.Namespace, account.Name)}
	config.Timeout = requestTimeout
	watchCtx, stopWatches := context.WithCancel(t.ctx)
	target, err := newTarget(watchCtx, config)
	if err != nil {
		stopWatches()
		return nil, err
	}
	target.limit, target.isImpersonated = t.hostLimit, true
	t.byIdentity[account] = &identityTarget{Target: target, usedAt: t.now(), stopWatches: stopWatches}
	return target, nil
}

// evictUnused removes the Targets that have not been requested within idleTimeout, and stops their watches. A Release that still
// used such a watch is requeued, and gets a new Target. It is enough to run this whenever a Target is added, because only then
// can the cache grow.
func (t *Targets) evictUnused() {
	for account, cached := range t.byIdentity {
		if t.now().Sub(cached.usedAt) > idleTimeout {
			cached.stopWatches()
			delete(t.byIdentity, account)
		}
	}
}

// Agentless returns the result of the last probe of an agentless Cluster. The first call starts the probes, which continue until
// the Cluster is deleted. It never blocks, and returns nil until the current version of the Cluster has been probed.
func (t *Targets) Agentless(cluster *core.Cluster) *Connection {
	t.mutex.Lock()
	p := t.probers[cluster.UID]
	if p == nil {
		p = &prober{targets: t, key: client.ObjectKeyFromObject(cluster), uid: cluster.UID, wakeUp: make(chan struct{}, 1)}
		t.probers[cluster.UID] = p
		go p.run(t.ctx)
		t.mutex.Unlock()
		return nil
	}
	t.mutex.Unlock()
	connection := p.latest.Load()
	if connection != nil && !connection.isCurrentFor(cluster) {
		p.probeSoon()
		return nil
	}
	return connection
}

// Subscribe registers a function that is called whenever Agentless has a new result for a Cluster.
func (t *Targets) Subscribe(changed func(cluster types.NamespacedName)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.subscribers = append(t.subscribers, changed)
}

func (t *Targets) publish(cluster types.NamespacedName) {
	t.mutex.Lock()
	subscribers := t.subscribers
	t.mutex.Unlock()
	for _, changed := range subscribers {
		changed(cluster)
	}
}

func (t *Targets) forget(cluster types.UID) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.probers, cluster)
}
