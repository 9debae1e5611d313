package lease

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// annotationReplicas contains the members of a Roster, as JSON.
const annotationReplicas = "convoy.kumodo.io/replicas"

// Roster is the list of the replicas that work with the same number of shards, and of the shards that each should hold.
//
// It is stored in the Lease that a program with one shard uses for leader election. The replicas hold that Lease together, under
// a name such as "4 shards". So replicas with different numbers of shards never work at the same time, whatever their version.
type Roster struct {
	*term
	leases         coordinationclient.LeaseInterface
	name, identity string
	count          int
	timing         Timing
	// unchanged is used only by the goroutine that renews the Lease. Its key "" is for the Lease as a whole.
	unchanged expiry

	stateMutex sync.Mutex
	members    []member
	// left contains the replicas that this process has seen leave the Roster.
	left sets.Set[string]
	// changed is closed, and replaced, when members is set.
	changed chan struct{}
}

// NewRoster returns the Roster in the Lease of the given name.
func NewRoster(leases coordinationclient.LeaseInterface, name, identity string, count int, timing Timing) *Roster {
	return &Roster{
		term: newTerm(timing.LeaseDuration, timing.RenewDeadline), leases: leases, name: name, identity: identity, count: count, timing: timing,
		unchanged: expiry{}, left: sets.New[string](), changed: make(chan struct{}),
	}
}

func (r *Roster) holder() string {
	return fmt.Sprintf("%d shards", r.count)
}

// heldByOthersError means that replicas with another number of shards are at work.
type heldByOthersError struct{ holder string }

func (e heldByOthersError) Error() string {
	return fmt.Sprintf("the Lease is held by %q, which has another number of shards; this replica starts when those replicas have stopped", e.holder)
}

// Run joins the Roster and renews the Lease until the context ends, and then leaves. Every shard must have stopped by then.
// Run returns ErrLost if the other replicas have removed this one.
func (r *Roster) Run(ctx context.Context) error {
	var reported string
	for ctx.Err() == nil {
		startedAt := time.Now()
		lastTry, err := r.update(ctx, true)
		if errors.Is(err, ErrLost) {
			r.markLost()
			return err
		}
		if err != nil && ctx.Err() == nil && err.Error() != reported {
			klog.FromContext(ctx).Info("Cannot renew the list of replicas", "lease", r.name, "err", err)
		}
		reported = fmt.Sprint(err)
		// A renewal that has timed out is tried again at once.
		pause := r.timing.RetryPeriod - time.Since(startedAt)
		if err == nil {
			pause = pauseAfterRenewal(r.timing, lastTry, r.size()-1)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	r.markLost()
	if r.hasBeenLeader() {
		if _, err := r.update(context.WithoutCancel(ctx), false); err != nil {
			klog.FromContext(ctx).Info("Cannot leave the list of replicas; the others take over when the Lease expires", "lease", r.name, "err", err)
		}
	}
	return nil
}

// pauseAfterRenewal leaves each of the other replicas the time for one try. Of the tries that overlap, only one succeeds. So with
// a slow API server and a fixed pause, the same replica can keep losing until the others remove it.
func pauseAfterRenewal(timing Timing, oneTry time.Duration, others int) time.Duration {
	return max(timing.RetryPeriod, min(time.Duration(others)*oneTry, timing.RenewDeadline/2))
}

func (r *Roster) size() int {
	r.stateMutex.Lock()
	defer r.stateMutex.Unlock()
	return len(r.members)
}

// update writes the Lease, with or without this replica. The other replicas write it too, so a conflict is retried at once.
// It returns how long the last try took.
func (r *Roster) update(ctx context.Context, stay bool) (lastTry time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.timing.RenewDeadline/2)
	defer cancel()
	for {
		startedAt := time.Now()
		if err := r.tryUpdate(ctx, stay); !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return time.Since(startedAt), err
		}
	}
}

func (r *Roster) tryUpdate(ctx context.Context, stay bool) error {
	lease, err := r.leases.Get(ctx, r.name, metav1.GetOptions{})
	isMissing := apierrors.IsNotFound(err)
	if isMissing {
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: r.name}}
	} else if err != nil {
		return err
	}
	sentAt := time.Now()
	before, after, err := r.nextMembers(lease, stay, sentAt)
	if err != nil {
		return err
	}
	if err := r.setMembers(lease, after, sentAt); err != nil {
		return err
	}
	if isMissing {
		_, err = r.leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		_, err = r.leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err == nil {
		r.recordRenewal(sentAt)
		r.publish(before, after)
	}
	return err
}

// nextMembers returns the members in the Lease, and the members to write.
func (r *Roster) nextMembers(lease *coordinationv1.Lease, stay bool, now time.Time) (before, after []member, err error) {
	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	isExpired := r.unchanged.age("", lease.ResourceVersion, now) > duration
	// A list that cannot be read is like the list of another number of shards: its replicas stop, because they are not in it.
	isOurs := holder == r.holder() && json.Unmarshal([]byte(lease.Annotations[annotationReplicas]), &before) == nil
	isSelf := func(m member) bool { return m.Identity == r.identity }
	switch {
	case r.hasBeenLeader() && (!isOurs || !slices.ContainsFunc(before, isSelf)):
		return nil, nil, ErrLost
	case !isOurs && holder != "" && !isExpired:
		return nil, nil, heldByOthersError{holder}
	}
	after = slices.DeleteFunc(slices.Clone(before), func(m member) bool {
		if isSelf(m) {
			return !stay
		}
		return r.unchanged.age(m.Identity, fmt.Sprint(m.Heartbeat), now) > r.timing.LeaseDuration
	})
	if i := slices.IndexFunc(after, isSelf); i >= 0 {
		after[i].Heartbeat++
	} else if stay {
		after = append(after, member{Identity: r.identity})
	}
	return before, assign(after, r.count), nil
}

// setMembers releases the Lease if no member is left.
func (r *Roster) setMembers(lease *coordinationv1.Lease, members []member, now time.Time) error {
	lease.Spec.RenewTime, lease.Spec.LeaseDurationSeconds = &metav1.MicroTime{Time: now}, new(int32(r.timing.LeaseDuration/time.Second))
	if len(members) == 0 {
		lease.Spec.HolderIdentity = new("")
		delete(lease.Annotations, annotationReplicas)
		return nil
	}
	encoded, err := json.Marshal(members)
	lease.Spec.HolderIdentity = new(r.holder())
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, annotationReplicas, string(encoded))
	return err
}

func (r *Roster) publish(before, after []member) {
	r.stateMutex.Lock()
	defer r.stateMutex.Unlock()
	for _, earlier := range slices.Concat(r.members, before) {
		if !slices.ContainsFunc(after, func(m member) bool { return m.Identity == earlier.Identity }) {
			r.left.Insert(earlier.Identity)
			delete(r.unchanged, earlier.Identity)
		}
	}
	for _, m := range after {
		// A replica that got no response to its first write can join again after it was removed.
		r.left.Delete(m.Identity)
	}
	close(r.changed)
	r.members, r.changed = after, make(chan struct{})
}

// HasLeft reports whether a replica has left the Roster or was removed from it. Its guard has blocked its writes since then.
func (r *Roster) HasLeft(identity string) bool {
	r.stateMutex.Lock()
	defer r.stateMutex.Unlock()
	return r.left.Has(identity)
}

// WhileAssigned calls work whenever a shard is assigned to this replica, with a context that ends when the shard is assigned to
// another replica. It returns when work fails or ctx ends.
func (r *Roster) WhileAssigned(ctx context.Context, index int, work func(context.Context) error) error {
	for r.await(ctx, index, true) {
		assigned, cancel := context.WithCancel(ctx)
		go func() {
			defer cancel()
			r.await(assigned, index, false)
		}()
		err := work(assigned)
		if cancel(); err != nil {
			return err
		}
	}
	return nil
}

// await waits until a shard is, or is not, assigned to this replica. It returns false if the context ends first.
func (r *Roster) await(ctx context.Context, index int, wantAssigned bool) bool {
	for ctx.Err() == nil {
		r.stateMutex.Lock()
		members, changed := r.members, r.changed
		r.stateMutex.Unlock()
		if slices.ContainsFunc(members, func(m member) bool { return m.Identity == r.identity && slices.Contains(m.Shards, index) }) == wantAssigned {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}
