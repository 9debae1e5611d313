package harness

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	convoyscheme "github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
)

// DeleteAPIServices deletes convoy's APIServices, and returns a function that creates them again. Until that function is
// called, kube-apiserver responds with 404 to every request for convoy's kinds.
func (s *Sandbox) DeleteAPIServices(ctx context.Context) (restore func(context.Context) error, err error) {
	client, err := dynamic.NewForConfig(s.Config)
	if err != nil {
		return nil, err
	}
	services := client.Resource(schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"})
	var deleted []*unstructured.Unstructured
	for _, version := range convoyscheme.Scheme.PrioritizedVersionsAllGroups() {
		if version.Group == "" {
			continue
		}
		name := version.Version + "." + version.Group
		service, err := services.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			err = services.Delete(ctx, name, metav1.DeleteOptions{})
		}
		if err != nil {
			return nil, fmt.Errorf("deleting APIService %s: %w", name, err)
		}
		service.SetResourceVersion("")
		service.SetUID("")
		deleted = append(deleted, service)
	}
	return func(ctx context.Context) error {
		for _, service := range deleted {
			if _, err := services.Create(ctx, service, metav1.CreateOptions{}); err != nil {
				return fmt.Errorf("creating APIService %s again: %w", service.GetName(), err)
			}
		}
		return nil
	}, nil
}
