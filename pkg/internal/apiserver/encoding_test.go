package apiserver

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/randfill"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var corePackage = reflect.TypeFor[core.Release]().PkgPath()

// filler generates random values that can be represented in JSON.
func filler(seed int64, nilChance float64) *randfill.Filler {
	return randfill.NewWithSeed(seed).NilChance(nilChance).NumElements(1, 2).Funcs(
		func(*metav1.TypeMeta, randfill.Continue) {},
		func(raw *runtime.RawExtension, c randfill.Continue) { raw.Raw = fmt.Appendf(nil, `{"n":%d}`, c.Int()) },
		func(fields *metav1.FieldsV1, _ randfill.Continue) { fields.SetRawString(`{"f:spec":{}}`) },
		func(quantity *resource.Quantity, c randfill.Continue) {
			*quantity = resource.MustParse([]string{"0", "100m", "0.5", "512Mi", "1Gi", "1e3"}[c.Intn(6)])
		},
		// Decoding never produces a pointer to a nil list.
		func(windows *core.SyncWindows, c randfill.Continue) {
			*windows = make(core.SyncWindows, 1)
			c.Fill(&(*windows)[0])
		},
		func(time *metav1.Time, c randfill.Continue) { *time = metav1.Unix(1+c.Int63n(1<<32), 0) },
		func(time *metav1.MicroTime, c randfill.Continue) {
			*time = metav1.UnixMicro(1+c.Int63n(1<<32), 1000*c.Int63n(1e6))
		},
	)
}

func TestProtobufPreservesEverythingThatJSONDoes(t *testing.T) {
	scheme := newScheme()
	codec := protobuf.NewSerializer(scheme, scheme)
	for kind, goType := range scheme.KnownTypes(core.SchemeGroupVersion) {
		if goType.PkgPath() != corePackage {
			continue
		}
		for seed := range int64(10) {
			sent, read := reflect.New(goType).Interface().(runtime.Object), reflect.New(goType).Interface().(runtime.Object)
			filler(seed, float64(seed)/10).Fill(sent)
			encoded, err := runtime.Encode(codec, sent)
			require.NoError(t, err)
			require.NoError(t, runtime.DecodeInto(codec, encoded, read))
			read.GetObjectKind().SetGroupVersionKind(sent.GetObjectKind().GroupVersionKind())

			want, err := json.Marshal(sent)
			require.NoError(t, err)
			got, err := json.Marshal(read)
			require.NoError(t, err)
			require.JSONEq(t, string(want), string(got), "%s, seed %d", kind, seed)
		}
	}
}

// The API server applies a patch to the JSON form of the stored object. If that round trip changes an atomic field in any way,
// even in an unexported Go field, the field manager transfers ownership of the field to the sender of the patch.
func TestAJSONRoundTripDoesNotChangeAStoredObject(t *testing.T) {
	options := NewOptions()
	stored, asJSON := options.coreCodec(), options.codecs.LegacyCodec(groupVersions...)
	roundTrip := func(codec runtime.Codec, obj runtime.Object) runtime.Object {
		encoded, err := runtime.Encode(codec, obj)
		require.NoError(t, err)
		decoded, err := runtime.Decode(codec, encoded)
		require.NoError(t, err)
		return decoded
	}
	for seed := range int64(40) {
		for _, sent := range []runtime.Object{&core.Release{}, &core.Cluster{}, &core.HookRun{}, &core.ReleaseRevision{}} {
			filler(seed, float64(seed%10)/10).NumElements(0, 2).Fill(sent)
			live := roundTrip(stored, roundTrip(asJSON, sent))
			// The store encodes an object before it updates it.
			roundTrip(stored, live)
			require.Equal(t, live, roundTrip(asJSON, live), "seed %d", seed)
		}
	}
}

// Stored objects contain protobuf field numbers, not field names. Add each new field to testdata/field-numbers.txt. Never change
// or reuse a number.
func TestEachFieldKeepsItsProtobufNumber(t *testing.T) {
	numbers := sets.New[string]()
	var walk func(reflect.Type)
	walk = func(goType reflect.Type) {
		if kind := goType.Kind(); kind == reflect.Pointer || kind == reflect.Slice {
			walk(goType.Elem())
		}
		if goType.Kind() != reflect.Struct || goType.PkgPath() != corePackage {
			return
		}
		line := goType.Name()
		for field := range goType.Fields() {
			if field.Type != reflect.TypeFor[metav1.TypeMeta]() {
				line += " " + field.Name + "=" + strings.Split(field.Tag.Get("protobuf"), ",")[1]
				walk(field.Type)
			}
		}
		numbers.Insert(line)
	}
	for _, goType := range newScheme().KnownTypes(core.SchemeGroupVersion) {
		walk(goType)
	}
	pinned, err := os.ReadFile("testdata/field-numbers.txt")
	require.NoError(t, err)
	assert.Equal(t, string(pinned), strings.Join(sets.List(numbers), "\n")+"\n")
}
