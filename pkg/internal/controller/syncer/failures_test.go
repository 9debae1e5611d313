package syncer

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

func TestClassifyingTheErrorsOfTheCluster(t *testing.T) {
	pods := schema.GroupResource{Resource: "pods"}
	forbidden := func(message string) error { return apierrors.NewForbidden(pods, "web", errors.New(message)) }
	immutable := field.ErrorList{field.Invalid(field.NewPath("spec"), "", "field is immutable")}
	for name, test := range map[string]struct {
		err  error
		want syncplan.Failure
	}{
		"a timeout":                {context.DeadlineExceeded, syncplan.Failure{Unreachable: true}},
		"a missing permission":     {forbidden(`User "deployer" cannot delete resource "pods" in API group ""`), syncplan.Failure{Unreachable: true}},
		"an admission policy":      {forbidden(`ValidatingAdmissionPolicy 'protect' denied request`), syncplan.Failure{}},
		"a missing ServiceAccount": {forbidden(`serviceaccount "web" not found`), syncplan.Failure{NotFound: true}},
		"a missing kind":           {&meta.NoKindMatchError{}, syncplan.Failure{NotFound: true}},
		"a missing namespace":      {apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "shop"), syncplan.Failure{NotFound: true, NamespaceNotFound: true}},
		"an immutable field":       {apierrors.NewInvalid(manifest.Pod, "web", immutable), syncplan.Failure{ImmutableField: true}},
		"another owner":            {ownedByOtherError(manifest.Ref{}, types.NamespacedName{}), syncplan.Failure{OwnedByOther: true}},
		"an old Sync hook":         {&apply.DeletionRequiredError{Terminating: true}, syncplan.Failure{Obstacle: &syncplan.Obstacle{Terminating: true}}},
	} {
		wrapped := fmt.Errorf("Pod shop/web: %w", test.err)
		test.want.Message = wrapped.Error()
		assert.Equal(t, test.want, classify(manifest.Object{}, wrapped), name)
	}
}
