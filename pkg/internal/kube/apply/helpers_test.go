package apply

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// parse reads YAML as a client reads JSON, so that integers become int64. The text does not need a kind.
func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	obj := &unstructured.Unstructured{}
	require.NoError(t, utiljson.Unmarshal(data, &obj.Object))
	return obj
}

// invalid returns the error with which the API server rejects an object that fails validation.
func invalid(kind string, errs ...*field.Error) *apierrors.StatusError {
	return apierrors.NewInvalid(schema.GroupKind{Kind: kind}, "web", errs)
}

var apiVersions = map[string]string{
	"ConfigMap": "v1", "Secret": "v1", "Pod": "v1", "Service": "v1", "Namespace": "v1", "PersistentVolume": "v1",
	"PersistentVolumeClaim": "v1", "Deployment": "apps/v1", "Job": "batch/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1",
}

// newObject returns the object shop/web of a kind. metadata contains more fields of its metadata, in YAML.
func newObject(t *testing.T, kind, metadata string) *unstructured.Unstructured {
	t.Helper()
	return parse(t, "{apiVersion: "+apiVersions[kind]+", kind: "+kind+", metadata: {namespace: shop, name: web, "+metadata+"}}")
}

func rendered(t *testing.T, obj *unstructured.Unstructured) manifest.Object {
	t.Helper()
	data, err := obj.MarshalJSON()
	require.NoError(t, err)
	return manifest.Object{Placed: manifest.Placed{Ref: manifest.RefOf(obj)}, Body: manifest.Body{JSON: data}}
}

// fakeServer is an API server in memory that has at most one object. It returns prepared errors, and stores nothing.
type fakeServer struct {
	kind schema.GroupVersionKind
	live *unstructured.Unstructured
	// applyErrs are the results of the first applies. Later applies succeed.
	applyErrs           []*apierrors.StatusError
	createErr, patchErr *apierrors.StatusError
	// writes lists the requests that are not reads, such as "apply" or "dry-run create".
	writes []string
}

// newApplier returns an Applier for sync 2 of the Release shop/app, whose UID is "ours". Only an object with the owner UID
// "theirs" belongs to another Release.
func newApplier(t *testing.T, server *fakeServer, options core.SyncOptions) Applier {
	t.Helper()
	config := &rest.Config{Host: "https://cluster.invalid", Transport: server, QPS: -1}
	cluster, err := target.NewTargets(t.Context(), config, nil, nil, types.NamespacedName{}).ForServiceAccount(types.NamespacedName{Namespace: "shop", Name: "deployer"})
	require.NoError(t, err)
	return Applier{
		Target: cluster, Sync: 2, Options: options,
		Release:                 &core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app", UID: "ours"}},
		BelongsToAnotherRelease: func(_ context.Context, _ manifest.Ref, owner Ownership) bool { return owner.OwnerUID == "theirs" },
	}
}

func (s *fakeServer) RoundTrip(request *http.Request) (*http.Response, error) {
	body, statusErr := s.respond(request)
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", "application/json")
	if statusErr != nil {
		status := statusErr.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		recorder.WriteHeader(int(status.Code))
		body = status
	}
	err := json.NewEncoder(recorder).Encode(body)
	return recorder.Result(), err
}

func (s *fakeServer) respond(request *http.Request) (any, *apierrors.StatusError) {
	resource, _ := meta.UnsafeGuessKindToResource(s.kind)
	version := metav1.GroupVersionForDiscovery{GroupVersion: s.kind.GroupVersion().String(), Version: s.kind.Version}
	if request.Method == http.MethodGet {
		switch request.URL.Path {
		case "/api":
			return metav1.APIVersions{Versions: []string{"v1"}}, nil
		case "/apis":
			groups := metav1.APIGroupList{}
			if s.kind.Group != "" {
				groups.Groups = []metav1.APIGroup{{Name: s.kind.Group, Versions: []metav1.GroupVersionForDiscovery{version}}}
			}
			return groups, nil
		case "/api/" + version.GroupVersion, "/apis/" + version.GroupVersion:
			served := metav1.APIResource{Name: resource.Resource, Kind: s.kind.Kind, Namespaced: true}
			return metav1.APIResourceList{GroupVersion: version.GroupVersion, APIResources: []metav1.APIResource{served}}, nil
		}
		if s.live == nil {
			return nil, apierrors.NewNotFound(resource.GroupResource(), "web")
		}
		return s.live, nil
	}

	verb, statusErr := request.Method, (*apierrors.StatusError)(nil)
	switch {
	case request.Method == http.MethodPost:
		verb, statusErr = "create", s.createErr
	case request.Header.Get("Content-Type") == string(types.MergePatchType):
		verb, statusErr = "merge patch", s.patchErr
	case request.Method == http.MethodPatch:
		verb = "apply"
		if len(s.applyErrs) > 0 {
			statusErr, s.applyErrs = s.applyErrs[0], s.applyErrs[1:]
		}
	}
	if request.URL.Query().Has("dryRun") {
		verb = "dry-run " + verb
	}
	s.writes = append(s.writes, verb)
	return metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: version.GroupVersion, Kind: s.kind.Kind}}, statusErr
}
