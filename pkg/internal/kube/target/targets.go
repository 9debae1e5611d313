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
)

// unusedFor is how long the clients of a ServiceAccount are kept without being used. Each Cluster uses its own once a minute.
const unusedFor = 10 * time.Minute

// identityTarget is the Target of one ServiceAccount of the host.
type identityTarget struct {
	*Target
	usedAt time.Time
	retire func()
}

// Targets hands out the Target of each Cluster.
type Targets struct {
	life     context.Context
	host     *rest.Config
	reader   client.Reader
	deployer types.NamespacedName
	// guard holds back the writes of a process that has lost its Lease. The host's config has it already.
	guard transport.WrapperFunc
	now   func() time.Time

	mutex       sync.Mutex
	byIdentity  map[types.NamespacedName]*identityTarget
	links       map[types.UID]*link
	subscribers []func(cluster types.NamespacedName)
}

// NewTargets returns targets that last as long as the context. The reader is the host's, and caches Clusters but no Secrets.
func NewTargets(life context.Context, host *rest.Config, guard transport.WrapperFunc, reader client.Reader, deployer types.NamespacedName) *Targets {
	return &Targets{
		life: life, host: host, guard: guard, now: time.Now, reader: reader, deployer: deployer,
		byIdentity: map[types.NamespacedName]*identityTarget{}, links: map[types.UID]*link{},
	}
}

// Account returns the ServiceAccount that an inCluster Cluster acts as.
func (t *Targets) Account(cluster *core.Cluster) types.NamespacedName {
	return identity.Of(cluster, t.deployer)
}

// InCluster returns the Target of an inCluster Cluster. There is one for each identity, however many Clusters share it.
func (t *Targets) InCluster(cluster *core.Cluster) (*Target, error) {
	return t.As(t.Account(cluster))
}

// Deployer returns the ServiceAccount of whatever names none.
func (t *Targets) Deployer() types.NamespacedName {
	return t.deployer
}

// As returns convoy's own cluster as a ServiceAccount sees it.
func (t *Targets) As(account types.NamespacedName) (*Target, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if known := t.byIdentity[account]; known != nil {
		known.usedAt = t.now()
		return known.Target, nil
	}
	t.evictUnused()
	config := rest.CopyConfig(t.host)
	config.Impersonate = rest.ImpersonationConfig{UserName: serviceaccount.MakeUsername(account.Namespace, account.Name)}
	config.Timeout = requestTimeout
	retired, retire := context.WithCancel(context.Background())
	target, err := newTarget(retired, config)
	if err != nil {
		retire()
		return nil, err
	}
	t.byIdentity[account] = &identityTarget{Target: target, usedAt: t.now(), retire: retire}
	return target, nil
}

// evictUnused drops the Targets that nothing has asked for lately, and ends their watches. Whoever still used one of those
// watches is queued, and gets a new Target. It runs whenever a Target is added, which is the only way for them to pile up.
func (t *Targets) evictUnused() {
	for account, known := range t.byIdentity {
		if t.now().Sub(known.usedAt) > unusedFor {
			known.retire()
			delete(t.byIdentity, account)
		}
	}
}

// Agentless returns what came of the last try to reach a Cluster, and keeps trying for as long as that exists.
// It never waits, and returns nil until the Cluster has been tried as it is now.
func (t *Targets) Agentless(cluster *core.Cluster) *Connection {
	t.mutex.Lock()
	found := t.links[cluster.UID]
	if found == nil {
		found = &link{targets: t, key: client.ObjectKeyFromObject(cluster), uid: cluster.UID, nudged: make(chan struct{}, 1)}
		t.links[cluster.UID] = found
		go found.run(t.life)
		t.mutex.Unlock()
		return nil
	}
	t.mutex.Unlock()
	connection := found.latest.Load()
	if connection != nil && !connection.answers(cluster) {
		found.nudge()
		return nil
	}
	return connection
}

// Subscribe has a function called with each Cluster for which Agentless has a new answer.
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
	delete(t.links, cluster)
}
