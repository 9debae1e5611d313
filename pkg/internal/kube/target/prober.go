package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	// maxProbeInterval is the longest time between two probes of a Cluster, and therefore the longest time before a changed
	// Secret is noticed. Secrets are not watched, because that requires permission to list all of them.
	maxProbeInterval = 10 * time.Second
	// minProbeInterval is the shortest time between two probes.
	minProbeInterval = time.Second
)

// Connection is the result of probing an agentless Cluster.
type Connection struct {
	// Err is the reason why the probe failed. If it is set, Target and ClusterInfo are empty. It never quotes a credential.
	Err    error
	Target *Target
	ClusterInfo

	probed *core.Cluster
}

// ClusterInfo identifies the cluster that responded to a probe.
type ClusterInfo struct {
	Server, Version string
	// ID is the UID of the namespace kube-system. It is empty if the identity may not read that namespace.
	ID string
}

// MatchesStatus reports whether this is the cluster that is recorded in the Cluster's status. It compares the IDs if both are
// known, and otherwise the server URLs.
func (info ClusterInfo) MatchesStatus(cluster *core.Cluster) bool {
	if info.ID != "" && cluster.Status.ClusterID != "" {
		return info.ID == cluster.Status.ClusterID
	}
	return info.Server == cluster.Status.Server
}

// isCurrentFor reports whether the probe used the Cluster's current spec and reconcile request, or a later version of them.
func (c *Connection) isCurrentFor(cluster *core.Cluster) bool {
	return isSameRequest(c.probed, cluster) || IsOlder(cluster.ResourceVersion, c.probed.ResourceVersion)
}

// isSameRequest reports whether two versions of a Cluster have the same spec and the same reconcile request.
func isSameRequest(a, b *core.Cluster) bool {
	const requestedAt = core.AnnotationReconcileRequestedAt
	return a.Generation == b.Generation && a.Annotations[requestedAt] == b.Annotations[requestedAt]
}

var numbers = regexp.MustCompile(`\d+`)

// isSameAs reports whether the probe had the same result as the last probe. Numbers in errors are ignored, because a port or a
// time can differ in every attempt.
func (c *Connection) isSameAs(last *Connection) bool {
	withoutNumbers := func(err error) string { return numbers.ReplaceAllString(fmt.Sprint(err), "") }
	return last != nil && last.isCurrentFor(c.probed) && c.Target == last.Target && c.ClusterInfo == last.ClusterInfo &&
		withoutNumbers(c.Err) == withoutNumbers(last.Err)
}

// prober probes one agentless Cluster in the background, so that no reconcile has to wait for a cluster that does not respond.
type prober struct {
	targets *Targets
	key     types.NamespacedName
	uid     types.UID
	wakeUp  chan struct{}
	latest  atomic.Pointer[Connection]

	// Only the goroutine of run uses these fields.
	session *session
	hostID  string
	// issuer is nil if the credentials are in a Secret.
	issuer *issuer
}

// probeSoon makes the next probe start as early as minProbeInterval allows.
func (p *prober) probeSoon() {
	select {
	case p.wakeUp <- struct{}{}:
	default:
	}
}

func (p *prober) run(ctx context.Context) {
	defer p.targets.forget(p.uid)
	defer p.replaceSession(nil)
	for interval := minProbeInterval; ctx.Err() == nil; interval = min(2*interval, maxProbeInterval) {
		cluster := &core.Cluster{}
		if p.targets.reader.Get(ctx, p.key, cluster) != nil || cluster.UID != p.uid {
			return
		}
		if p.probe(ctx, cluster) {
			interval = minProbeInterval
		}
		due := time.After(p.untilNextProbe(interval))
		time.Sleep(minProbeInterval)
		select {
		case <-due:
		case <-p.wakeUp:
		case <-ctx.Done():
		}
	}
}

// untilNextProbe shortens the interval if a short-lived credential has to be renewed earlier.
func (p *prober) untilNextProbe(interval time.Duration) time.Duration {
	if p.issuer == nil || p.session == nil {
		return interval
	}
	if untilRenewal := time.Until(p.issuer.cache.RenewAt()); untilRenewal > 0 {
		return min(interval, untilRenewal)
	}
	return interval
}

// probe connects to the cluster, and reports whether the result has changed. If it has, probe notifies the subscribers.
func (p *prober) probe(ctx context.Context, cluster *core.Cluster) bool {
	next, last := &Connection{probed: cluster}, p.latest.Load()
	p.issuer = p.targets.issuerFor(cluster, p.issuer)
	settings, err := p.loadSettings(ctx, cluster)
	if _, isCredentialsError := errors.AsType[CredentialsError](err); err != nil && !isCredentialsError && last != nil && last.isCurrentFor(cluster) {
		// Reading from the cluster that convoy runs in failed. That says nothing about the target cluster, so keep
		// the last result.
		return false
	}
	var current *session
	if err == nil {
		current, err = p.connect(ctx, settings)
	}
	// A credential can be revoked before it expires. The Cluster stays ready if a new credential works.
	if errors.Is(err, errRejected) && p.issuer != nil && p.issuer.cache.Reject(settings.issued) {
		if settings, err = p.loadSettings(ctx, cluster); err == nil {
			current, err = p.connect(ctx, settings)
		}
	}
	if next.Err = err; err == nil {
		next.Target, next.ClusterInfo = current.target, current.clusterInfo
	}
	changed := !next.isSameAs(last) && ctx.Err() == nil
	if changed {
		p.latest.Store(next)
		defer p.targets.publish(p.key)
	}
	// The old session is closed only after the new result is stored. Closing it ends its watches and requeues their Releases,
	// which must then find the new Target.
	p.replaceSession(current)
	return changed
}

// loadSettings reads the Cluster's credentials from the cluster that convoy runs in. The first call also reads that cluster's ID.
func (p *prober) loadSettings(ctx context.Context, cluster *core.Cluster) (*settings, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if p.hostID == "" {
		var system corev1.Namespace
		if err := p.targets.reader.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
			return nil, fmt.Errorf("reading Namespace kube-system to identify the cluster that convoy runs in: %w", err)
		}
		p.hostID = string(system.UID)
	}
	return readSettings(ctx, p.targets.reader, cluster, p.issuer)
}

// connect returns the current session if its settings and the cluster's ID are unchanged, and otherwise a new session.
func (p *prober) connect(ctx context.Context, settings *settings) (*session, error) {
	if current := p.session; current != nil && current.aborted.Err() == nil && current.settings.canShareSession(settings) {
		current.token.Store(&settings.token)
		clusterInfo, err := current.probe(ctx)
		if err != nil {
			current.abort()
			return nil, err
		}
		if clusterInfo.ID == current.clusterInfo.ID {
			current.clusterInfo = clusterInfo
			return current, nil
		}
	}
	created, err := newSession(settings, p.targets, p.probeSoon)
	if err != nil {
		return nil, err
	}
	if created.clusterInfo, err = created.probe(ctx); err != nil {
		created.close()
		return nil, err
	}
	if created.clusterInfo.ID != p.hostID {
		created.target.Installation, created.target.cluster = p.hostID, cmp.Or(created.clusterInfo.ID, created.clusterInfo.Server)
	}
	return created, nil
}

func (p *prober) replaceSession(next *session) {
	if p.session != nil && p.session != next {
		p.session.close()
	}
	p.session = next
}
