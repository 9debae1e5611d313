package syncer

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func TestWhatThePruneDeletesFirst(t *testing.T) {
	placed := func(apiVersion, kind, namespace, name string, wave int32, tier manifest.Tier) manifest.Placed {
		return manifest.Placed{Ref: manifest.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}, Wave: wave, Tier: tier}
	}
	var (
		namespace  = placed("v1", "Namespace", "", "shop", 9, 10)
		own        = placed("v1", "Namespace", "", "own", 0, 10)
		crd        = placed("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "widgets.example.com", 0, 10)
		widget     = placed("example.com/v1", "Widget", "shop", "widget", 0, 50)
		kept       = placed("v1", "Secret", "shop", "kept", 0, 20)
		claim      = placed("v1", "PersistentVolumeClaim", "shop", "data", 5, 20)
		deployment = placed("apps/v1", "Deployment", "shop", "web", 0, 40)
	)
	type places = []manifest.Placed
	for name, test := range map[string]struct {
		rendered, orphans places
		want              []manifest.Ref
	}{
		"a custom resource goes before its operator":                   {orphans: places{deployment, widget, crd}, want: []manifest.Ref{widget.Ref}},
		"a claim goes after what mounts it, whatever its wave":         {orphans: places{claim, deployment, namespace}, want: []manifest.Ref{deployment.Ref}},
		"an empty Namespace goes":                                      {orphans: places{namespace}, want: []manifest.Ref{namespace.Ref}},
		"a Namespace and a CRD stay while they hold a rendered object": {rendered: places{widget}, orphans: places{namespace, crd}},
		"a Namespace stays while it holds an object that is kept":      {orphans: places{namespace, kept}},
		"the Release's own Namespace stays":                            {orphans: places{own}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &state{release: &core.Release{}, content: &revision.Content{Inherited: test.orphans}, live: map[manifest.Ref]sighting{}}
			s.release.Namespace, s.others.checked = own.Name, true
			s.release.Spec.SyncPolicy.Prune = core.PrunePolicy{Orphaned: true, IncludeCRDs: true, IncludeNamespaces: true, AllowEmpty: true}
			for _, object := range test.rendered {
				s.content.Render.Objects = append(s.content.Render.Objects, manifest.Object{Placed: object})
			}
			for _, object := range s.content.Inventory(true) {
				seen := sighting{Live: &apply.Live{UID: types.UID(object.Name)}}
				if object == kept {
					seen.Prune = deletion.Denied
				}
				if object == widget {
					seen.resource = crd.Name
				}
				s.live[object.Ref] = seen
			}
			next, _ := s.prune()
			var deleted []manifest.Ref
			for _, object := range next.deletions {
				deleted = append(deleted, deletion.RefOf(object))
			}
			assert.Equal(t, test.want, deleted)
		})
	}
}

func TestOnlyALackOfRightsCountsTowardsGivingUpADeletion(t *testing.T) {
	for refusal, want := range map[string]bool{
		`User "system:serviceaccount:shop:deployer" cannot delete resource "secrets" in API group ""`: true,
		`ValidatingAdmissionPolicy 'protect' denied request: it cannot be deleted`:                    false,
	} {
		s := &state{}
		s.recordDeletion(outcome{faults: []fault{{err: apierrors.NewForbidden(schema.GroupResource{Resource: "secrets"}, "key", errors.New(refusal))}}})
		assert.Equal(t, want, s.trouble != "", refusal)
	}
}
