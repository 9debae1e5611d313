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

// Fingerprint summarizes a live object. Comparing two fingerprints shows whether the object may have drifted, without a request
// to the API server.
type Fingerprint struct {
	// OwnedFields is a hash of convoy's entry in managedFields. It changes when someone else changes or removes a field that convoy
	// owns, because the API server then removes that field from the entry.
	OwnedFields string
	// ContentVersion changes whenever the object is edited. For kinds that have a metadata.generation, it does not change when only the
	// status is updated.
	ContentVersion string
}

// FingerprintOf returns the fingerprint of a live object.
func FingerprintOf(live *unstructured.Unstructured) Fingerprint {
	fingerprint := Fingerprint{ContentVersion: live.GetResourceVersion()}
	if generation := live.GetGeneration(); generation > 0 {
		fingerprint.ContentVersion = naming.Hash(live.GetUID(), generation, live.GetLabels(), live.GetAnnotations(), live.GetFinalizers(), live.GetOwnerReferences())
	}
	if entry := convoyEntry(live); entry != nil {
		fingerprint.OwnedFields = naming.Hash(live.GetUID(), entry)
	}
	return fingerprint
}

func convoyEntry(live *unstructured.Unstructured) map[string]any {
	for owner, entry := range managedfields.Entries(live) {
		if isConvoyEntry(owner) {
			return entry
		}
	}
	return nil
}

// Comparison contains a live object, and the object that would result from applying its manifest.
type Comparison struct {
	// Live is nil if the object does not exist.
	Live *unstructured.Unstructured
	// Applied is the result of the dry run. It is nil if the object does not exist, or if the dry run failed.
	Applied *unstructured.Unstructured
	// Raced is true if someone edited the object during every attempt to compare it. Live and Applied are then based on different
	// versions of the object, and their differences mean nothing.
	Raced bool
}

// Compare reads an object and, if it exists, applies its manifest as a server-side dry run. Because the API server computes both
// sides, these never count as differences: default values, equivalent quantities such as 1 and 1000m, and fields that only other
// field managers set.
func (a Applier) Compare(ctx context.Context, object manifest.Object) (found Comparison, err error) {
	// A write between the two requests would look like a difference, so try again if there was one.
	for range 3 {
		if found.Live, err = Get(ctx, a.Target, object.Ref); err != nil || found.Live == nil {
			return Comparison{}, err
		}
		found.Applied, err = a.DryRun(ctx, object)
		found.Raced = err == nil && FingerprintOf(found.Live).ContentVersion != FingerprintOf(found.Applied).ContentVersion && !found.hasSameResourceVersion()
		if !found.Raced {
			break
		}
	}
	return found, err
}

func (c Comparison) hasSameResourceVersion() bool {
	return c.Applied.GetResourceVersion() == "" || c.Applied.GetResourceVersion() == c.Live.GetResourceVersion()
}

// OwnsAll reports whether convoy already owns every field that it would apply. If it does, any drift changes
// Fingerprint.OwnedFields.
func (c Comparison) OwnsAll() bool {
	entry := convoyEntry(c.Live)
	return entry != nil && reflect.DeepEqual(entry["fieldsV1"], convoyEntry(c.Applied)["fieldsV1"])
}

// volatileFields are left out of a comparison. An apply or a controller changes them even if the object matches its manifest.
var volatileFields = sets.New("/status", "/metadata/managedFields", "/metadata/resourceVersion", "/metadata/generation")

// Difference is a field that applying the object would change.
type Difference struct {
	// Field is a JSON pointer.
	Field         string
	Live, Applied any
}

// Differences returns the fields that applying the object would change. Live and Applied must not be nil.
func (c Comparison) Differences() []Difference {
	return differences(c.Live.Object, c.Applied.Object, "")
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func differences(a, b any, path string) (found []Difference) {
	if volatileFields.Has(path) {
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
			found = append(found, differences(mapA[key], mapB[key], path+"/"+pointerEscapes.Replace(key))...)
		}
	case len(listA) > 0 && len(listA) == len(listB):
		for i := range listA {
			found = append(found, differences(listA[i], listB[i], path+"/"+strconv.Itoa(i))...)
		}
	case !reflect.DeepEqual(a, b):
		found = []Difference{{path, a, b}}
	}
	return found
}
