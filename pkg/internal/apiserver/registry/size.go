package registry

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// By default etcd accepts values of up to 1.5 MiB. An object close to that size has no space left for a status or even a
// deletionTimestamp, so the part of an object that users write has a lower limit.
const (
	// maxObjectSize leaves 512 KiB for the status and for the allowances below.
	maxObjectSize = 1 << 20
	// maxDataObjectSize is the limit for kinds that contain up to 1 MiB of data, and have a small status or no status.
	maxDataObjectSize = maxObjectSize + 256<<10

	// managedFieldsAllowance is how many bytes of managedFields do not count toward the limit, because users do not control their
	// size.
	managedFieldsAllowance = 64 << 10
	// convoyAnnotationsAllowance is how many bytes of convoy's own annotations do not count, so that a user can still approve a
	// deletion or request a reconcile when an object is at the limit.
	convoyAnnotationsAllowance = 4 << 10
	// requestsAllowance is how many bytes of status.requests do not count, so that a user can still request a sync or skip a hook
	// when a Release is at the limit.
	requestsAllowance = 64 << 10
	// managerEntrySize is the most that managedFields can grow when a new field manager sets one field.
	managerEntrySize = 1 << 10

	// overrideCopies is the number of sync summaries in the status that can each contain a copy of a request's overrides.
	overrideCopies = 5

	convoyAnnotationPrefix = "convoy.kumodo.io/"
)

// objectSize is the number of bytes that count toward an object's size limit.
type objectSize struct {
	content, managedFields int
}

func (s objectSize) total() int {
	return s.content + max(s.managedFields-managedFieldsAllowance, 0)
}

// fits reports whether an object of this size may be stored. If the stored object is already above the limit, any write that does
// not make it larger is allowed. before returns the size of the stored object.
func (s objectSize) fits(limit int, before func() objectSize) bool {
	if s.total() <= limit {
		return true
	}
	old := before()
	return s.content <= old.content && s.total() <= old.total()+managerEntrySize
}

// validateSize rejects a write that would make an object larger than the limit of its kind. On create, old is nil.
func validateSize[T any, P object[T]](kind *kind[T], obj, old *T, path *field.Path) field.ErrorList {
	limit := kind.maxSize
	if limit == 0 && kind.copyStatus != nil {
		limit = maxObjectSize
	}
	// The remaining kinds have no status and no finalizer, so etcd's own limit is enough for them.
	if limit == 0 {
		return nil
	}
	size := measure[T, P](kind, obj)
	if size.fits(limit, func() objectSize { return measure[T, P](kind, old) }) {
		return nil
	}
	return field.ErrorList{{Type: field.ErrorTypeTooLong, Field: path.String(), BadValue: field.OmitValueType{}, Detail: fmt.Sprintf(
		"the object would be %d bytes, but the limit is %d bytes, to leave space for its status. Make it smaller%s",
		size.total(), limit, kind.sizeAdvice)}}
}

func measure[T any, P object[T]](kind *kind[T], obj *T) objectSize {
	if obj == nil {
		return objectSize{}
	}
	stripped := *obj
	meta := P(&stripped)
	size := objectSize{managedFields: jsonSize(meta.GetManagedFields())}
	if kind.prepareToMeasure != nil {
		size.content = kind.prepareToMeasure(&stripped)
	}
	if kind.copyStatus != nil {
		kind.copyStatus(&stripped, new(T))
	}

	// Ignore the fields that the server sets, so that the same content has the same size in every write.
	meta.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	meta.SetManagedFields(nil)
	meta.SetResourceVersion("")
	meta.SetGeneration(0)
	annotations, allowance := maps.Clone(meta.GetAnnotations()), convoyAnnotationsAllowance
	maps.DeleteFunc(annotations, func(key, value string) bool {
		isConvoyAnnotation := strings.HasPrefix(key, convoyAnnotationPrefix)
		if isConvoyAnnotation {
			allowance -= jsonSize(key) + jsonSize(value)
		}
		return isConvoyAnnotation
	})
	meta.SetAnnotations(annotations)

	size.content += jsonSize(meta) + max(-allowance, 0)
	return size
}

// prepareReleaseToMeasure returns the number of bytes that a Release's hooks and requests need in its status. It also clears
// spec.suspend, so that a Release at the limit can still be suspended.
func prepareReleaseToMeasure(release *core.Release) (reserved int) {
	release.Spec.Suspend = false
	for _, phase := range protocol.Phases {
		reserved += protocol.RunSize * len(protocol.Hooks(&release.Lifecycle, phase))
	}
	var overrides int
	for _, request := range release.Status.Requests {
		if request.Sync != nil {
			overrides = max(overrides, jsonSize(request.Sync.SyncOverrides))
		}
	}
	return reserved + max(jsonSize(release.Status.Requests)+overrideCopies*overrides-requestsAllowance, 0)
}

// jsonSize returns the size of a value as JSON. Users can see that format, and every kind can be stored in it.
func jsonSize(value any) int {
	// Encoding cannot fail, because the value was decoded from a request or from etcd.
	data, _ := json.Marshal(value)
	return len(data)
}
