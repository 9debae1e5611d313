package apply

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// Fingerprint tells, without a request, whether an object may have drifted.
type Fingerprint struct {
	// Owned covers the set of fields that convoy owns. Whoever changes or removes one of them takes it out of that set.
	Owned string
	// Edition changes with any edit, but where the kind allows it, not with the status.
	Edition string
}

// FingerprintOf returns the fingerprint of a live object.
func FingerprintOf(live *unstructured.Unstructured) Fingerprint {
	fingerprint := Fingerprint{Edition: live.GetResourceVersion()}
	if generation := live.GetGeneration(); generation > 0 {
		fingerprint.Edition = naming.Hash(live.GetUID(), generation, live.GetLabels(), live.GetAnnotations(), live.GetFinalizers(), live.GetOwnerReferences())
	}
	if entry := ownEntry(live); entry != nil {
		fingerprint.Owned = naming.Hash(live.GetUID(), entry)
	}
	return fingerprint
}

func ownEntry(live *unstructured.Unstructured) map[string]any {
	for writer, entry := range managedfields.Entries(live) {
		if isOwn(writer) {
			return entry
		}
	}
	return nil
}

// Comparison is an object as it is, and as applying it would leave it.
type Comparison struct {
	// Live is nil if the object is not there.
	Live *unstructured.Unstructured
	// Applied is nil if that was not asked, or the target refused.
	Applied *unstructured.Unstructured
	// Raced is true if others kept editing the object, so that Live and Applied are of different versions.
	Raced bool
}

// Compare reads an object and, if it is there, has the target say what applying it would do.
// So defaults, other spellings of a quantity, and the fields of others never count as differences.
func (a Applier) Compare(ctx context.Context, object manifest.Object) (found Comparison, err error) {
	// A write between the two requests would show as a difference.
	for range 3 {
		if found.Live, err = Get(ctx, a.Target, object.Ref); err != nil || found.Live == nil {
			return Comparison{}, err
		}
		found.Applied, err = a.DryRun(ctx, object)
		found.Raced = err == nil && FingerprintOf(found.Live).Edition != FingerprintOf(found.Applied).Edition && !found.isOfOneVersion()
		if !found.Raced {
			break
		}
	}
	return found, err
}

func (c Comparison) isOfOneVersion() bool {
	return c.Applied.GetResourceVersion() == "" || c.Applied.GetResourceVersion() == c.Live.GetResourceVersion()
}

// OwnsAll is true if convoy owns each field that it would apply, so that Fingerprint.Owned alone will show drift.
func (c Comparison) OwnsAll() bool {
	entry := ownEntry(c.Live)
	return entry != nil && reflect.DeepEqual(entry["fieldsV1"], ownEntry(c.Applied)["fieldsV1"])
}

// volatile are the fields that an apply changes, or that change by themselves, with no difference behind it.
var volatile = sets.New("/status", "/metadata/managedFields", "/metadata/resourceVersion", "/metadata/generation")

// Difference is a field that applying the object would change.
type Difference struct {
	// Field is a JSON pointer.
	Field         string
	Live, Applied any
}

// Differences returns each field that differs.
func (c Comparison) Differences() []Difference {
	return differences(c.Live.Object, c.Applied.Object, "")
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func differences(a, b any, at string) (found []Difference) {
	if volatile.Has(at) {
		return nil
	}
	mapA, _ := a.(map[string]any)
	mapB, _ := b.(map[string]any)
	listA, _ := a.([]any)
	listB, _ := b.([]any)
	switch {
	case mapA != nil && mapB != nil:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(mapA)), maps.Keys(mapB))
		for _, key := range sets.List(sets.New(keys...)) {
			found = append(found, differences(mapA[key], mapB[key], at+"/"+pointerEscapes.Replace(key))...)
		}
	case len(listA) > 0 && len(listA) == len(listB):
		for i := range listA {
			found = append(found, differences(listA[i], listB[i], at+"/"+strconv.Itoa(i))...)
		}
	case !reflect.DeepEqual(a, b):
		found = []Difference{{at, a, b}}
	}
	return found
}
