package target

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

func TestAWatchThatCannotConnectEndsItsView(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "ConfigMapList", "metadata": {"resourceVersion": "1"}}`)
	}))
	defer server.Close()
	cluster, err := newTarget(t.Context(), &rest.Config{Host: server.URL})
	require.NoError(t, err)

	release, notified := types.NamespacedName{Namespace: "shop", Name: "web"}, make(chan types.NamespacedName, 1)
	watches := NewWatches(WatchConfig[string]{Transform: (*unstructured.Unstructured).GetName}, func(key types.NamespacedName) { notified <- key })
	mapping := &meta.RESTMapping{Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), Scope: meta.RESTScopeNamespace}
	_, err = watches.subscribe(t.Context(), viewKey{target: cluster, resource: mapping.Resource}, mapping, release)
	require.NoError(t, err)

	assert.Equal(t, release, <-notified)
	assert.Empty(t, watches.views, "the next reconcile has to list again, and so finds out whether the cluster is reachable")
}
