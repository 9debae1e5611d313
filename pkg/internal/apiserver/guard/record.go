package guard

import (
	"context"
	"encoding/json"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"
)

const (
	annotationPosition = "convoy.kumodo.io/store-position"
	annotationOrigin   = "convoy.kumodo.io/store-origin"
	// annotationAccept is set by an administrator, to the ID of a store that is to take the place of the recorded one.
	annotationAccept = "convoy.kumodo.io/accept-store"
)

// record is what the host cluster remembers of the store. It is kept in a Lease, whose holder is the store's ID, because a
// Lease is made for frequent writes, and because a PUT creates it: RBAC can limit that to one name, and cannot limit a POST.
type record struct {
	storeID, origin, accepted string
	position

	lease *coordinationv1.Lease
}

type records struct {
	leases coordinationclient.LeasesGetter
	name   types.NamespacedName
}

// read returns nil if the Lease does not exist.
func (r records) read(ctx context.Context) (*record, error) {
	lease, err := r.leases.Leases(r.name.Namespace).Get(ctx, r.name.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the store's record, Lease %s: %w", r.name, err)
	}
	return r.decode(lease)
}

func (r records) decode(lease *coordinationv1.Lease) (*record, error) {
	found := &record{
		storeID: ptr.Deref(lease.Spec.HolderIdentity, ""), origin: lease.Annotations[annotationOrigin],
		accepted: lease.Annotations[annotationAccept], lease: lease,
	}
	if text := lease.Annotations[annotationPosition]; text != "" {
		if err := json.Unmarshal([]byte(text), &found.position); err != nil {
			return nil, fmt.Errorf("the annotation %s of Lease %s is damaged; remove it: %w", annotationPosition, r.name, err)
		}
	}
	return found, nil
}

// write records a store's state, provided that the record is still as it was read.
func (r records) write(ctx context.Context, read *record, state storeState) (*record, error) {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: r.name.Namespace, Name: r.name.Name}}
	if read != nil {
		lease = read.lease.DeepCopy()
	}
	position, err := json.Marshal(state.position())
	if err != nil {
		return nil, err
	}
	lease.Spec.HolderIdentity, lease.Spec.RenewTime = &state.marker.ID, ptr.To(metav1.NowMicro())
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, annotationPosition, string(position))
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, annotationOrigin, state.marker.Origin)
	if lease.Annotations[annotationAccept] == state.marker.ID {
		delete(lease.Annotations, annotationAccept)
	}

	lease, err = r.leases.Leases(r.name.Namespace).Update(ctx, lease, metav1.UpdateOptions{FieldManager: "convoy-apiserver"})
	// A PUT without a resourceVersion is invalid if the Lease exists by now.
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || read == nil && apierrors.IsInvalid(err) {
		err = fmt.Errorf("%w: %w", errRaced, err)
	}
	if err != nil {
		return nil, fmt.Errorf("writing the store's record, Lease %s: %w", r.name, err)
	}
	return r.decode(lease)
}
