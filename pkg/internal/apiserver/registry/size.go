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

// By default etcd takes values of up to 1.5 MiB. An object that comes close to that can neither get a status nor be marked
// as deleted, so what users write has a lower limit.
const (
	// maxObjectSize leaves 512 KiB for the status and for the allowances below.
	maxObjectSize = 1 << 20
	// maxCarrierSize is for the kinds that carry up to 1 MiB of data, and have a small status or none.
	maxCarrierSize = maxObjectSize + 256<<10

	// managedFieldsAllowance is how much of managedFields does not count. Users do not choose their size.
	managedFieldsAllowance = 64 << 10
	// controlAllowance is how much of convoy's own annotations does not count, so that any object can be approved or reconciled.
	controlAllowance = 4 << 10
	// requestsAllowance is how much of a Release's requests does not count, so that any Release can be synced and have a hook skipped.
	requestsAllowance = 64 << 10
	// managerEntry is the most by which managedFields grow when a new manager sets one field.
	managerEntry = 1 << 10

	// hookRunSize is the room that a hook's entry in the status takes, with the longest message.
	hookRunSize = 1536
	// overrideCopies is how many syncs in the status may each hold a request's overrides.
	overrideCopies = 5

	controlPrefix = "convoy.kumodo.io/"
)

// objectSize is what an object counts toward its limit, in bytes.
type objectSize struct {
	content, managedFields int
}

func (s objectSize) total() int {
	return s.content + max(s.managedFields-managedFieldsAllowance, 0)
}

// fits reports whether a write may be stored. An object that is above the limit already takes any write that does not enlarge it.
func (s objectSize) fits(limit int, before func() objectSize) bool {
	if s.total() <= limit {
		return true
	}
	old := before()
	return s.content <= old.content && s.total() <= old.total()+managerEntry
}

// validateSize refuses a write that takes an object past its kind's limit. On create, old is nil.
func validateSize[T any, P object[T]](kind *kind[T], obj, old *T, at *field.Path) field.ErrorList {
	limit := kind.maxSize
	if limit == 0 && kind.copyStatus != nil {
		limit = maxObjectSize
	}
	// Any other kind has no status and no finalizer, so that etcd's own limit does no harm.
	if limit == 0 {
		return nil
	}
	size := measure[T, P](kind, obj)
	if size.fits(limit, func() objectSize { return measure[T, P](kind, old) }) {
		return nil
	}
	return field.ErrorList{{Type: field.ErrorTypeTooLong, Field: at.String(), BadValue: field.OmitValueType{}, Detail: fmt.Sprintf(
		"the object would take %d bytes, and the limit is %d, which leaves room for its status. Make it smaller%s", size.total(), limit, kind.sizeAdvice)}}
}

func measure[T any, P object[T]](kind *kind[T], obj *T) objectSize {
	if obj == nil {
		return objectSize{}
	}
	bare := *obj
	meta := P(&bare)
	size := objectSize{managedFields: jsonSize(meta.GetManagedFields())}
	if kind.prepareToMeasure != nil {
		size.content = kind.prepareToMeasure(&bare)
	}
	if kind.copyStatus != nil {
		kind.copyStatus(&bare, new(T))
	}

	// What the server sets must not make the same content larger from one write to the next.
	meta.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	meta.SetManagedFields(nil)
	meta.SetResourceVersion("")
	meta.SetGeneration(0)
	annotations, allowance := maps.Clone(meta.GetAnnotations()), controlAllowance
	maps.DeleteFunc(annotations, func(key, value string) bool {
		isControl := strings.HasPrefix(key, controlPrefix)
		if isControl {
			allowance -= jsonSize(key) + jsonSize(value)
		}
		return isControl
	})
	meta.SetAnnotations(annotations)

	size.content += jsonSize(meta) + max(-allowance, 0)
	return size
}

// prepareReleaseToMeasure returns the room that a Release's hooks and requests take in its status.
func prepareReleaseToMeasure(release *core.Release) (reserved int) {
	release.Spec.Suspend = false
	for _, phase := range protocol.Phases {
		reserved += hookRunSize * len(protocol.Hooks(&release.Lifecycle, phase))
	}
	var overrides int
	for _, request := range release.Status.Requests {
		if request.Sync != nil {
			overrides = max(overrides, jsonSize(request.Sync.SyncOverrides))
		}
	}
	return reserved + max(jsonSize(release.Status.Requests)+overrideCopies*overrides-requestsAllowance, 0)
}

// jsonSize measures in the format that users can see, and that any kind may be stored in.
func jsonSize(value any) int {
	// The value was decoded from a request or from the store, so it can be encoded.
	data, _ := json.Marshal(value)
	return len(data)
}
