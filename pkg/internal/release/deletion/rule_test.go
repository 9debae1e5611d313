package deletion

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

var (
	namespace = manifest.Ref{APIVersion: "v1", Kind: "Namespace", Name: "shop"}
	crd       = manifest.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "widgets.example.com"}
	volume    = manifest.Ref{APIVersion: "v1", Kind: "PersistentVolume", Name: "disk"}
	pvc       = manifest.Ref{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: "shop", Name: "data"}
	secret    = manifest.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: "key"}
	job       = manifest.Ref{APIVersion: "batch/v1", Kind: "Job", Namespace: "shop", Name: "migrate"}
)

const (
	keep        = "helm.sh/resource-policy=keep"
	syncOptions = "argocd.argoproj.io/sync-options="
	helmPolicy  = "helm.sh/hook-delete-policy="
	argoPolicy  = "argocd.argoproj.io/hook-delete-policy="
)

// annotated reads annotations that are written as key=value.
func annotated(pairs ...string) Annotations {
	var meta metav1.ObjectMeta
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		metav1.SetMetaDataAnnotation(&meta, key, value)
	}
	return AnnotationsOf(&meta)
}

func TestDecideForEveryCauseAndProtection(t *testing.T) {
	const yes, ask, no = Allowed, NeedsApproval, Denied
	// Argo CD's Sync hooks need no column of their own, because they are replaced and cleaned up with the same
	// causes as other hooks.
	causes := [...]core.DeletionCause{
		core.CausePruned, core.CauseReleaseDeleted, core.CauseRecreated, core.CauseHookReplaced, core.CauseHookCleanedUp, core.CauseHookStopped,
	}
	assert.Len(t, causeText, len(causes), "each cause needs a column")
	type want = [len(causes)]Permission
	everything := core.PrunePolicy{IncludeCRDs: true, IncludeNamespaces: true}
	always := helmPolicy + "before-hook-creation,hook-succeeded"

	for name, test := range map[string]struct {
		request Request
		want    want
	}{
		"an ordinary object": {Request{Object: secret}, want{yes, yes, yes, yes, yes, yes}},

		"a Namespace":                           {Request{Object: namespace}, want{no, no, no, no, no, no}},
		"a Namespace with a hook delete policy": {Request{Object: namespace, Annotations: annotated(always)}, want{no, no, no, no, no, no}},
		"a Namespace that the policy includes":  {Request{Object: namespace, Policy: everything}, want{yes, yes, no, no, no, no}},
		"a Namespace with objects to keep":      {Request{Object: namespace, Policy: everything, ContainsObjectsToKeep: true}, want{no, no, no, no, no, no}},

		"a CRD":                           {Request{Object: crd}, want{no, no, no, no, no, no}},
		"a CRD with a hook delete policy": {Request{Object: crd, Annotations: annotated(always)}, want{no, no, no, no, no, no}},
		"a CRD that the policy includes":  {Request{Object: crd, Policy: everything}, want{yes, yes, no, no, no, no}},
		"a CRD with objects to keep":      {Request{Object: crd, Policy: everything, ContainsObjectsToKeep: true}, want{no, no, no, no, no, no}},

		"a PersistentVolume":                           {Request{Object: volume}, want{yes, yes, no, no, no, no}},
		"a PersistentVolume with a hook delete policy": {Request{Object: volume, Annotations: annotated(always)}, want{yes, yes, no, yes, yes, no}},

		"a PVC":                           {Request{Object: pvc}, want{yes, yes, no, no, no, no}},
		"a PVC with hook-failed":          {Request{Object: pvc, Annotations: annotated(helmPolicy + "hook-failed")}, want{yes, yes, no, no, yes, no}},
		"a PVC with before-hook-creation": {Request{Object: pvc, Annotations: annotated(helmPolicy + "before-hook-creation")}, want{yes, yes, no, yes, no, no}},
		"a PVC with BeforeHookCreation":   {Request{Object: pvc, Annotations: annotated(argoPolicy + "BeforeHookCreation")}, want{yes, yes, no, yes, no, no}},
		"a kept PVC with a delete policy": {Request{Object: pvc, Annotations: annotated(keep, always)}, want{no, no, no, no, no, no}},

		"a kept object":                 {Request{Object: secret, Annotations: annotated(keep)}, want{no, no, no, no, no, no}},
		"keep with spaces and capitals": {Request{Object: secret, Annotations: annotated("helm.sh/resource-policy= Keep\n")}, want{no, no, no, no, no, no}},
		"an object with Prune=false":    {Request{Object: secret, Annotations: annotated(syncOptions + "Prune=false")}, want{no, yes, no, no, no, no}},
		"an object with Delete=false":   {Request{Object: secret, Annotations: annotated(syncOptions + "Replace=true, Delete=false")}, want{yes, no, no, no, no, no}},
		"an object with Prune=confirm":  {Request{Object: secret, Annotations: annotated(syncOptions + "Prune=confirm")}, want{ask, yes, no, no, no, no}},
		"an object with Delete=confirm": {Request{Object: secret, Annotations: annotated(syncOptions + "Delete=confirm")}, want{yes, ask, no, no, no, no}},

		"a kept Job":             {Request{Object: job, Annotations: annotated(keep)}, want{no, no, no, no, no, yes}},
		"a Job with Prune=false": {Request{Object: job, Annotations: annotated(syncOptions + "Prune=false")}, want{no, yes, yes, yes, yes, yes}},

		"another Release's object": {Request{Object: secret, OwnedByAnotherRelease: true}, want{no, no, no, no, no, no}},
		"another Release's Job":    {Request{Object: job, OwnedByAnotherRelease: true}, want{no, no, no, no, no, no}},
	} {
		t.Run(name, func(t *testing.T) {
			for i, cause := range causes {
				test.request.Cause = cause
				decision := Decide(test.request)
				assert.Equal(t, test.want[i], decision.Permission, cause)
				assert.Equal(t, decision.Permission == Denied, decision.Reason != "", "%s: only a denial has a reason", cause)
			}
		})
	}
}

func TestBothVersionsOfAnObjectCanProtectIt(t *testing.T) {
	replace := helmPolicy + "before-hook-creation"
	for name, test := range map[string]struct {
		live, next Annotations
		want       Permission
	}{
		"both ask for the replacement":         {annotated(replace), annotated(replace), Allowed},
		"the next version removes the policy":  {annotated(replace), annotated(), Denied},
		"only the next version has the policy": {annotated(), annotated(replace), Denied},
		"the next version is kept":             {annotated(replace), annotated(replace, keep), Denied},
		"the live version is kept":             {annotated(replace, keep), annotated(replace), Denied},
	} {
		request := Request{Cause: core.CauseHookReplaced, Object: pvc, Annotations: test.live.WithProtectionOf(test.next)}
		assert.Equal(t, test.want, Decide(request).Permission, name)
	}
}
