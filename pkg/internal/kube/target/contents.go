package target

import (
	"context"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

const contentsPageSize = 500

// Contents yields the metadata of the objects that Kubernetes would delete with a Namespace or a CRD. It leaves out Events,
// convoy's core group, and what the identity may not list. It ends after the first error.
func (t *Target) Contents(ctx context.Context, holder manifest.Ref) iter.Seq2[*metav1.PartialObjectMetadata, error] {
	return func(yield func(*metav1.PartialObjectMetadata, error) bool) {
		resources, namespace, err := t.resourcesIn(holder)
		if err != nil {
			yield(nil, err)
			return
		}
		client, err := metadata.NewForConfigAndClient(t.config, t.http)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, resource := range resources {
			for options := (metav1.ListOptions{Limit: contentsPageSize}); ; {
				page, err := client.Resource(resource).Namespace(namespace).List(ctx, options)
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

// resourcesIn returns the resources that a Namespace or a CRD can hold, and the namespace to list them in.
func (t *Target) resourcesIn(holder manifest.Ref) (resources []schema.GroupVersionResource, namespace string, err error) {
	lists, err := t.discovery.ServerPreferredResources()
	// One aggregated API that is down must not block every such deletion. Kubernetes cannot delete its objects either.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, "", err
	}
	if holder.Is(manifest.Namespace) {
		namespace = holder.Name
	}
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists) {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, "", err
		}
		for _, served := range list.APIResources {
			resource := version.WithResource(served.Name)
			isInNamespace := namespace != "" && served.Namespaced && served.Name != "events" && version.Group != core.SchemeGroupVersion.Group
			if isInNamespace || namespace == "" && resource.GroupResource().String() == holder.Name {
				resources = append(resources, resource)
			}
		}
	}
	return resources, namespace, nil
}
