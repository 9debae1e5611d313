package api

import (
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestRevisionsDoNotOutliveTheirReleaseAfterARequestToDeleteThemAll(t *testing.T) {
	a := newApp(t)
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)
	revisions := func() []core.ReleaseRevision {
		var list core.ReleaseRevisionList
		require.NoError(t, a.Client.List(t.Context(), &list, client.InNamespace(a.Namespace)))
		return list.Items
	}

	require.NoError(t, a.Client.DeleteAllOf(t.Context(), &core.ReleaseRevision{}, client.InNamespace(a.Namespace)))

	require.NotEmpty(t, revisions())
	for _, revision := range revisions() {
		require.Nil(t, revision.DeletionTimestamp, revision.Name)
	}
	a.Delete()
	a.Eventually("the revisions to be deleted", func() bool { return len(revisions()) == 0 })
}
