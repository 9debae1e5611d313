package apiserver

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubefields "k8s.io/apimachinery/pkg/util/managedfields"
	endpointsopenapi "k8s.io/apiserver/pkg/endpoints/openapi"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/kube-openapi/pkg/builder3"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	publicscheme "github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
)

// It fails when the status gets a field that is not owned whole.
func TestTheOwnersOfAStatusAreThoseThatKubernetesWouldRecord(t *testing.T) {
	scheme, kind := publicscheme.Scheme, core.SchemeGroupVersion.WithKind("Release")
	models, err := builder3.BuildOpenAPIDefinitionsForResources(
		genericserver.DefaultOpenAPIV3Config(definitions, endpointsopenapi.NewDefinitionNamer(scheme)), core.Release{}.OpenAPIModelName())
	require.NoError(t, err)
	converter, err := kubefields.NewTypeConverter(models, false)
	require.NoError(t, err)
	library, err := kubefields.NewDefaultFieldManager(converter, scheme, scheme, scheme, kind, kind.GroupVersion(), "status", nil)
	require.NoError(t, err)

	random := rand.New(rand.NewPCG(1, 1))
	release := &core.Release{ObjectMeta: metav1.ObjectMeta{UID: "uid", ManagedFields: []metav1.ManagedFieldsEntry{{
		Manager: "kubectl", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: kind.GroupVersion().String(),
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:suspend":{}}}`),
	}}}}
	for step := range 150 {
		next, manager := release.DeepCopy(), []string{"syncer", "executor", "person"}[random.IntN(3)]
		changeStatus(&next.Status, random)
		got, err := managedfields.AfterStatusPut(release, &next.Status, manager, metav1.Now())
		require.NoError(t, err)
		want, err := library.Update(release, next, manager)
		require.NoError(t, err)

		release = want.(*core.Release)
		require.ElementsMatch(t, withoutTimes(release.ManagedFields), withoutTimes(got), "step %d", step)
		// An idle write by the library must find them in its own order.
		release.ManagedFields = got
		idle, err := library.Update(release, release.DeepCopy(), manager)
		require.NoError(t, err)
		require.Equal(t, withoutTimes(got), withoutTimes(idle.(*core.Release).ManagedFields), "step %d", step)
	}
}

// changeStatus sets or clears up to two fields, and keeps, changes or drops each condition.
func changeStatus(status *core.ReleaseStatus, random *rand.Rand) {
	before, fields := status.Conditions, reflect.ValueOf(status).Elem()
	for range random.IntN(3) {
		field := fields.Field(random.IntN(fields.NumField()))
		if field.SetZero(); random.IntN(3) > 0 {
			filler(random.Int64(), 0).Fill(field.Addr().Interface())
		}
	}
	status.Conditions = nil
	for _, name := range []string{core.ConditionReady, core.ConditionStalled} {
		switch i := slices.IndexFunc(before, func(old metav1.Condition) bool { return old.Type == name }); random.IntN(3) {
		case 0:
			status.Conditions = append(status.Conditions, metav1.Condition{Type: name, ObservedGeneration: random.Int64()})
		case 1:
			status.Conditions = append(status.Conditions, before[max(i, 0):i+1]...)
		}
	}
}

func withoutTimes(entries []metav1.ManagedFieldsEntry) (described []string) {
	for _, entry := range entries {
		entry.Time = nil
		described = append(described, entry.String())
	}
	return described
}
