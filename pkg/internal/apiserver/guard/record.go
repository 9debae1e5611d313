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
	// annotationAccept is set by an administrator to the ID of a store that is allowed to replace the recorded store.
	annotationAccept = "convoy.kumodo.io/accept-store"
)

// record is the information about the store that is kept on the host cluster. It is stored in a Lease whose holder is the store's
// ID. Leases are designed for frequent writes, and a PUT can create a Lease. That matters because RBAC can restrict a PUT to one
// name, but cannot restrict a POST.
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
			return nil, fmt.Errorf("annotation %s of Lease %s is invalid; remove it with \"kubectl annotate lease %s -n %s %s-\": %w",
				annotationPosition, r.name, r.name.Name, r.name.Namespace, annotationPosition, err)
		}
	}
	return found, nil
}

// write stores the store's state in the Lease. It returns errConcurrentWrite if the Lease has changed since it was read.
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
	// If another replica has created the Lease in the meantime, a PUT without a resourceVersion is rejected as invalid.
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || read == nil && apierrors.IsInvalid(err) {
		err = fmt.Errorf("%w: %w", errConcurrentWrite, err)
	}
	if err != nil {
		return nil, fmt.Errorf("writing the store's record, Lease %s: %w", r.name, err)
	}
	return r.decode(lease)
}
