package apply

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

var specPath = field.NewPath("spec")

// immutableField returns the error that most of Kubernetes' validation uses for an immutable field.
func immutableField(kind string) *apierrors.StatusError {
	return invalid(kind, apivalidation.ValidateImmutableField("new", "old", specPath.Child("selector"))...)
}

// The messages in this table are those that Kubernetes' validation returns.
func TestWhichErrorsAreAboutAnImmutableField(t *testing.T) {
	resource := schema.GroupResource{Resource: "configmaps"}
	policyDenial := apierrors.NewForbidden(resource, "web", errors.New("denied request"))
	policyDenial.ErrStatus.Reason, policyDenial.ErrStatus.Code = metav1.StatusReasonInvalid, http.StatusUnprocessableEntity
	policyDenial.ErrStatus.Details.Causes = []metav1.StatusCause{{Message: "ValidatingAdmissionPolicy 'team' denied request: the label is immutable"}}
	forbiddenWithCause := immutableField("ConfigMap")
	forbiddenWithCause.ErrStatus.Reason, forbiddenWithCause.ErrStatus.Code = metav1.StatusReasonForbidden, http.StatusForbidden
	withoutDetails := immutableField("ConfigMap")
	withoutDetails.ErrStatus.Details = nil
	negative := field.Invalid(specPath.Child("replicas"), -1, "must be greater than or equal to 0")
	forbidden := func(kind, path, message string) error {
		return invalid(kind, field.Forbidden(field.NewPath(path), message))
	}
	invalidValue := func(kind, path, message string) error {
		return invalid(kind, field.Invalid(field.NewPath(path), "new", message))
	}

	for name, test := range map[string]struct {
		err  error
		want bool
	}{
		"the selector of a Deployment":       {immutableField("Deployment"), true},
		"the data of an immutable ConfigMap": {forbidden("ConfigMap", "data", "field is immutable when `immutable` is set"), true},
		"the cluster IP of a Service":        {invalidValue("Service", "spec.clusterIPs[0]", "may not change once set"), true},
		"the spec of a Pod": {
			forbidden("Pod", "spec", "pod updates may not change fields other than `spec.containers[*].image`\n@@ -1 +1 @@"), true,
		},
		"a toleration of a Pod": {forbidden("Pod", "spec.tolerations", "existing toleration can not be modified except its tolerationSeconds"), true},
		"the spec of a PVC": {
			forbidden("PersistentVolumeClaim", "spec", "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims"), true,
		},
		"the spec of a StatefulSet, in older versions": {
			forbidden("StatefulSet", "spec", "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', "+
				"'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden"), true,
		},
		"the role of a RoleBinding, in older versions": {invalidValue("RoleBinding", "roleRef", "cannot change roleRef"), true},
		"the parameters of a VolumeAttributesClass":    {forbidden("VolumeAttributesClass", "parameters", "updates to parameters are forbidden."), true},
		"the value of a PriorityClass":                 {forbidden("PriorityClass", "value", "may not be changed in an update."), true},
		"a field with declarative validation":          {invalidValue("Node", "spec.providerID", "field cannot be modified once set"), true},
		"a CRD's validation rule, in any case":         {invalidValue("Widget", "spec.size", "Size is Immutable"), true},
		"an immutable field next to another error":     {invalid("Deployment", negative, field.Invalid(specPath, "new", apivalidation.FieldImmutableErrorMsg)), true},
		"the containers of a Pod":                      {forbidden("Pod", "spec.containers", "pod updates may not add or remove containers"), true},
		"an AppArmor annotation of a Pod":              {forbidden("Pod", "metadata.annotations[a]", "may not remove or update AppArmor annotations"), true},
		"a longer deadline of a Pod":                   {invalidValue("Pod", "spec.activeDeadlineSeconds", "must be less than or equal to previous value"), true},
		"a removed deadline of a Pod":                  {invalidValue("Pod", "spec.activeDeadlineSeconds", "must not update from a positive integer to nil value"), true},
		"a new scheduling gate":                        {forbidden("Pod", "spec.schedulingGates[0].name", "only deletion is allowed, but found new scheduling gate 'a'"), true},
		"the node selector of a gated Pod":             {invalidValue("Pod", "spec.nodeSelector", "only additions to spec.nodeSelector are allowed (no mutations or deletions)"), true},
		"a removed cluster IP":                         {invalidValue("Service", "spec.clusterIPs[0]", "primary clusterIP can not be unset"), true},
		"a CRD's rule without a message":               {invalidValue("Widget", "spec.size", "failed rule: self == oldSelf"), true},
		"a wrapped error":                              {fmt.Errorf("applying: %w", immutableField("Job")), true},

		"no error":                                {nil, false},
		"an invalid value":                        {invalid("Deployment", negative), false},
		"a CRD's rule that allows some changes":   {invalidValue("Widget", "spec.size", "failed rule: self >= oldSelf"), false},
		"a missing field":                         {invalid("Pod", field.Required(specPath.Child("containers"), "")), false},
		"a duplicate port":                        {invalid("Service", field.Duplicate(specPath.Child("ports"), "http")), false},
		"fields that exclude each other":          {invalidValue("Pod", "spec.containers[0].env[0].valueFrom", "may not be specified when `value` is not empty"), false},
		"a PVC that would shrink":                 {forbidden("PersistentVolumeClaim", "spec.resources.requests.storage", "field can not be less than status.capacity"), false},
		"an error about a field named immutable":  {invalid("ConfigMap", field.Required(field.NewPath("immutable"), "")), false},
		"an admission policy with the same words": {policyDenial, false},
		"a Forbidden error with the same cause":   {forbiddenWithCause, false},
		"an Invalid error without details":        {withoutDetails, false},
		"a conflict":                              {apierrors.NewConflict(resource, "web", errors.New("field is immutable")), false},
		"an error that is not from the server":    {errors.New("spec: field is immutable"), false},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, IsImmutableFieldError(test.err))
		})
	}
}

// outcome is what Apply decides to do with an object.
type outcome string

const (
	applied     outcome = "the object is applied"
	deleteFirst outcome = "the live object must be deleted first"
	failed      outcome = "the apply fails"
)

func outcomeOf(err error) outcome {
	if _, ok := errors.AsType[*DeletionRequiredError](err); ok {
		return deleteFirst
	}
	if err != nil {
		return failed
	}
	return applied
}

// These are fields of an object's metadata.
const (
	keep           = "annotations: {helm.sh/resource-policy: keep}"
	anotherRelease = "labels: {" + core.LabelOwnerUID + ": theirs}"
)

func syncOption(option string) string {
	return "annotations: {argocd.argoproj.io/sync-options: '" + option + "'}"
}

func TestWhichObjectsAreRecreated(t *testing.T) {
	const protected = "; the object is not recreated because "
	recreate := core.SyncOptions{Recreate: true}
	for name, test := range map[string]struct {
		kind    string
		options core.SyncOptions
		// live and desired are fields of the metadata.
		live, desired string
		liveIsMissing bool
		// applyErr defaults to an error about an immutable field, and createErr to AlreadyExists.
		applyErr, createErr *apierrors.StatusError
		want                outcome
		// wantSuffix is how the message continues after the API server's error. It is empty if nothing is added.
		wantSuffix string
	}{
		"a Deployment, with the option on the Release": {kind: "Deployment", options: recreate, want: deleteFirst},
		"a Deployment, with Force=true on the object":  {kind: "Deployment", desired: syncOption("Replace=true, Force=true"), want: deleteFirst},
		"a Secret":                      {kind: "Secret", options: recreate, want: deleteFirst},
		"a Job, even with Prune=false":  {kind: "Job", options: recreate, live: syncOption("Prune=false"), want: deleteFirst},
		"a Pod, even with Delete=false": {kind: "Pod", options: recreate, live: syncOption("Delete=false"), want: deleteFirst},

		"not without the option": {
			kind: "Deployment", want: failed,
		},
		"not with Replace=true alone":                 {kind: "Deployment", desired: syncOption("Replace=true"), want: failed},
		"not with Force=true on the live object only": {kind: "Deployment", live: syncOption("Force=true"), want: failed},
		"the option is not suggested for a PVC":       {kind: "PersistentVolumeClaim", want: failed},
		"not for an error about something else": {
			kind: "Deployment", options: recreate, applyErr: apierrors.NewServiceUnavailable("restarting"), want: failed,
		},
		"not if the new object is invalid": {
			kind: "Job", options: recreate, createErr: invalid("Job", field.Required(specPath.Child("template"), "")), want: failed,
		},
		"not if creating the object is forbidden": {
			kind: "Job", options: recreate, createErr: apierrors.NewForbidden(schema.GroupResource{}, "web", errors.New("exceeded quota")), want: failed,
		},
		"not if the live object has just been deleted": {kind: "Deployment", options: recreate, liveIsMissing: true, want: failed},

		"not a PVC":                                         {kind: "PersistentVolumeClaim", options: recreate, want: failed, wantSuffix: protected},
		"not a PersistentVolume":                            {kind: "PersistentVolume", options: recreate, want: failed, wantSuffix: protected},
		"not a Namespace":                                   {kind: "Namespace", options: recreate, want: failed, wantSuffix: protected},
		"not a CRD":                                         {kind: "CustomResourceDefinition", options: recreate, want: failed, wantSuffix: protected},
		"not an object of another Release":                  {kind: "Job", options: recreate, live: anotherRelease, want: failed, wantSuffix: protected},
		"not a Job with resource-policy: keep":              {kind: "Job", options: recreate, live: keep, want: failed, wantSuffix: protected},
		"not an object with Prune=false":                    {kind: "Secret", options: recreate, live: syncOption("Prune=false"), want: failed, wantSuffix: protected},
		"not an object with Delete=confirm":                 {kind: "Secret", options: recreate, live: syncOption("Delete=confirm"), want: failed, wantSuffix: protected},
		"not an object that only its new manifest protects": {kind: "Secret", options: recreate, desired: keep, want: failed, wantSuffix: protected},
	} {
		t.Run(name, func(t *testing.T) {
			desired := newObject(t, test.kind, test.desired)
			object := rendered(t, desired)
			applyErr := cmp.Or(test.applyErr, immutableField(test.kind))
			server := &fakeServer{
				kind: desired.GroupVersionKind(), applyErrs: []*apierrors.StatusError{applyErr, applyErr},
				createErr: cmp.Or(test.createErr, apierrors.NewAlreadyExists(schema.GroupResource{}, "web")),
			}
			if !test.liveIsMissing {
				server.live = newObject(t, test.kind, "uid: old, "+test.live)
			}
			applier := newApplier(t, server, test.options)

			_, dryRunErr := applier.DryRun(t.Context(), object)
			_, err := applier.Apply(t.Context(), object)
			require.Equal(t, test.want, outcomeOf(err), "the error is: %v", err)
			assert.Subset(t, []string{"dry-run apply", "dry-run create", "apply"}, server.writes, "the Applier must not create or delete anything")
			if test.want == deleteFirst {
				require.NoError(t, dryRunErr)
				assert.Equal(t, &DeletionRequiredError{ObjectDeletion: deletion.NewEntry(object.Ref, "old", core.CauseRecreated)}, err)
				return
			}
			require.EqualError(t, dryRunErr, err.Error())
			if message := object.String() + ": " + applyErr.Error(); test.wantSuffix == "" {
				assert.EqualError(t, err, message)
			} else {
				assert.ErrorContains(t, err, message+test.wantSuffix)
			}
		})
	}
}

func TestWhenAnObjectIsOverwrittenWithAMergePatch(t *testing.T) {
	duplicate := invalid("Service", field.Duplicate(specPath.Child("ports"), "http"))
	exists := apierrors.NewAlreadyExists(schema.GroupResource{}, "web")
	for name, test := range map[string]struct {
		applyErr, createErr, patchErr *apierrors.StatusError
		dryRun                        bool
		wantWrites                    []string
		wantErr                       bool
	}{
		"the manifest is invalid only together with the fields of others": {
			applyErr: duplicate, createErr: exists, wantWrites: []string{"apply", "dry-run create", "merge patch", "apply"},
		},
		"a dry run changes nothing": {
			applyErr: duplicate, createErr: exists, dryRun: true, wantWrites: []string{"dry-run apply", "dry-run create", "dry-run merge patch"},
		},
		"a failed merge patch returns the error of the apply": {
			applyErr: duplicate, createErr: exists, patchErr: apierrors.NewBadRequest("other"),
			wantWrites: []string{"apply", "dry-run create", "merge patch"}, wantErr: true,
		},
		"not if the manifest is invalid by itself": {applyErr: duplicate, createErr: duplicate, wantWrites: []string{"apply", "dry-run create"}, wantErr: true},
		"not for an immutable field":               {applyErr: immutableField("Service"), wantWrites: []string{"apply"}, wantErr: true},
		"not for other errors":                     {applyErr: apierrors.NewBadRequest("other"), wantWrites: []string{"apply"}, wantErr: true},
		"not if the apply succeeds":                {wantWrites: []string{"apply"}},
	} {
		t.Run(name, func(t *testing.T) {
			service := newObject(t, "Service", "")
			server := &fakeServer{
				kind: service.GroupVersionKind(), live: service,
				applyErrs: []*apierrors.StatusError{test.applyErr}, createErr: test.createErr, patchErr: test.patchErr,
			}
			applier := newApplier(t, server, core.SyncOptions{})
			write := applier.Apply
			if test.dryRun {
				write = applier.DryRun
			}
			_, err := write(t.Context(), rendered(t, service))
			assert.Equal(t, test.wantWrites, server.writes)
			if test.wantErr {
				assert.ErrorContains(t, err, test.applyErr.Error())
			} else {
				assert.NoError(t, err)
			}
		})
	}
}

func TestPropagation(t *testing.T) {
	for kind, want := range map[string]metav1.DeletionPropagation{
		"Deployment": metav1.DeletePropagationForeground,
		"Job":        metav1.DeletePropagationForeground,
		"ConfigMap":  metav1.DeletePropagationBackground,
	} {
		assert.Equal(t, want, Propagation(manifest.RefOf(newObject(t, kind, ""))), kind)
	}
}
