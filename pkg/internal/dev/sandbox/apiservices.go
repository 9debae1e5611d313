package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

const apiServicesPath = "/apis/apiregistration.k8s.io/v1/apiservices"

var (
	coreAPI    = schema.GroupVersion{Group: "core.convoy.kumodo.io", Version: "v1alpha1"}
	convoyAPIs = []schema.GroupVersion{
		coreAPI,
		{Group: "source.convoy.kumodo.io", Version: "v1alpha1"},
		{Group: "extensions.convoy.kumodo.io", Version: "v1alpha1"},
		{Group: "pullup.dev", Version: "v1beta1"},
	}
)

// apiService is the part of an APIService that the sandbox uses. Importing the real type would add a dependency.
type apiService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   apiServiceSpec `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status,omitzero"`
}

type apiServiceSpec struct {
	Group                string           `json:"group"`
	Version              string           `json:"version"`
	Service              serviceReference `json:"service"`
	CABundle             []byte           `json:"caBundle"`
	GroupPriorityMinimum int              `json:"groupPriorityMinimum"`
	VersionPriority      int              `json:"versionPriority"`
}

type serviceReference struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Port      port   `json:"port"`
}

func apiServiceName(api schema.GroupVersion) string {
	return api.Version + "." + api.Group
}

// registerAPIs registers convoy-apiserver as an aggregated API server, and waits until clients can discover its APIs.
func (s *sandbox) registerAPIs(ctx context.Context) error {
	// Kubernetes rejects a loopback address in Endpoints, but accepts it in an ExternalName Service.
	service := applycorev1.Service(convoyAPIServer, namespace).
		WithSpec(applycorev1.ServiceSpec().WithType(corev1.ServiceTypeExternalName).WithExternalName(loopback))
	if _, err := s.client.CoreV1().Services(namespace).Apply(ctx, service, applyOptions); err != nil {
		return err
	}
	for _, api := range convoyAPIs {
		if err := s.replaceAPIService(ctx, api); err != nil {
			return fmt.Errorf("registering %s: %w", api, err)
		}
	}
	for _, api := range convoyAPIs {
		if err := process.Await(ctx, api.String(), func(ctx context.Context) error { return s.checkAPI(ctx, api) }); err != nil {
			return err
		}
	}
	return nil
}

// replaceAPIService deletes the APIService of an earlier run, if it exists, and creates it again. kube-apiserver has just
// marked the old APIService as unavailable, and would take up to a minute to check it again.
func (s *sandbox) replaceAPIService(ctx context.Context, api schema.GroupVersion) error {
	client := s.client.Discovery().RESTClient()
	if err := client.Delete().AbsPath(apiServicesPath, apiServiceName(api)).Do(ctx).Error(); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	body, err := json.Marshal(apiService{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apiregistration.k8s.io/v1", Kind: "APIService"},
		ObjectMeta: metav1.ObjectMeta{Name: apiServiceName(api)},
		Spec: apiServiceSpec{
			Group:                api.Group,
			Version:              api.Version,
			Service:              serviceReference{Namespace: namespace, Name: convoyAPIServer, Port: s.ports.ConvoyAPIServer},
			CABundle:             s.cluster.Authority.Cert,
			GroupPriorityMinimum: 1000,
			VersionPriority:      10,
		},
	})
	if err != nil {
		return err
	}
	return client.Post().AbsPath(apiServicesPath).SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
}

// checkAPI returns an error unless the API is available, and is listed both in discovery and in OpenAPI.
func (s *sandbox) checkAPI(ctx context.Context, api schema.GroupVersion) error {
	body, err := s.get(ctx, apiServicesPath+"/"+apiServiceName(api)).Raw()
	if err != nil {
		return err
	}
	var service apiService
	if err := json.Unmarshal(body, &service); err != nil {
		return err
	}
	switch available := meta.FindStatusCondition(service.Status.Conditions, "Available"); {
	case available == nil:
		return fmt.Errorf("the APIService %s has no Available condition yet", service.Name)
	case available.Status != metav1.ConditionTrue:
		return fmt.Errorf("the APIService %s is not available: %s: %s", service.Name, available.Reason, available.Message)
	}

	// An unrelated API may be broken, so the error matters only if this API is missing from the result.
	_, lists, err := s.client.Discovery().ServerGroupsAndResources()
	if !slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool { return list.GroupVersion == api.String() }) {
		return errors.Join(errors.New("the API is not listed in discovery"), err)
	}

	documents, err := s.client.Discovery().OpenAPIV3().Paths()
	if _, listed := documents["apis/"+api.String()]; !listed {
		return errors.Join(errors.New("the API is not listed in OpenAPI"), err)
	}
	return nil
}
