package target

import (
	"context"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

const contentsPageSize = 500

// Contents yields the metadata of the objects that Kubernetes would delete together with a Namespace or a CRD. For a Namespace it
// skips Events and convoy's core API group. It also skips the resources that the identity may not list. The sequence ends after
// the first error.
func (t *Target) Contents(ctx context.Context, parent manifest.Ref) iter.Seq2[*metav1.PartialObjectMetadata, error] {
	return func(yield func(*metav1.PartialObjectMetadata, error) bool) {
		resources, namespace, err := t.resourcesIn(parent)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, resource := range resources {
			for options := (metav1.ListOptions{Limit: contentsPageSize}); ; {
				page, err := t.metadata.Resource(resource).Namespace(namespace).List(ctx, options)
				if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
					break
				}
				if err != nil {
					yield(nil, err)
					return
				}
				for i := range page.Items {
					if !yield(&page.Items[i], nil) {
						return
					}
				}
				if options.Continue = page.Continue; page.Continue == "" {
					break
				}
			}
		}
	}
}

// resourcesIn returns the resources that a Namespace can contain or that a CRD defines, and the namespace to list them in.
func (t *Target) resourcesIn(parent manifest.Ref) (resources []schema.GroupVersionResource, namespace string, err error) {
	lists, err := t.discovery.ServerPreferredResources()
	// An unavailable aggregated API must not block the deletion of every Namespace and CRD. Kubernetes cannot delete the objects
	// of that API either.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, "", err
	}
	if parent.Is(manifest.Namespace) {
		namespace = parent.Name
	}
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists) {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, "", err
		}
		for _, served := range list.APIResources {
			resource := version.WithResource(served.Name)
			isInNamespace := namespace != "" && served.Namespaced && served.Name != "events" && version.Group != core.SchemeGroupVersion.Group
			if isInNamespace || namespace == "" && resource.GroupResource().String() == parent.Name {
				resources = append(resources, resource)
			}
		}
	}
	return resources, namespace, nil
}
