package store

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
)

func isCurrent() error { return nil }

// createSuspended creates a suspended Release. The syncer stores no revisions for it, so the test can store its own.
func createSuspended(a *harness.App) *core.Release {
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Suspend = true
	a.Create(release)
	a.AwaitExecutor()
	return release
}

// incompressible returns the content of a revision that uses about size bytes in the store, even after compression.
func incompressible(number int64, size int) *revision.Content {
	data := make([]byte, size)
	rand.Read(data)
	body := manifest.Body{JSON: json.RawMessage(`{"data":"` + base64.StdEncoding.EncodeToString(data) + `"}`)}
	return &revision.Content{Number: number, Rendered: revision.Rendered{Render: manifest.Render{Ref: "sha256:test", Objects: []manifest.Object{{Body: body}}}}}
}

func storedParts(a *harness.App) []string {
	return strings.Fields(a.MustKubectl("get", "releaserevisions", "--output=name"))
}

// putAndCrash simulates a process that crashes during Put: it writes every part except the head (part 0), and deletes nothing.
func putAndCrash(a *harness.App, release *core.Release, content *revision.Content) {
	errCrashed := errors.New("the process crashed")
	var crashed bool
	crashingClient := interceptor.NewClient(a.Client, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, options ...client.CreateOption) error {
			if crashed = obj.(*core.ReleaseRevision).Spec.Part == 0; crashed {
				return errCrashed
			}
			return c.Create(ctx, obj, options...)
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, options ...client.DeleteOption) error {
			if crashed {
				return errCrashed
			}
			return c.Delete(ctx, obj, options...)
		},
	})
	require.ErrorIs(a.T, revisionstore.New(crashingClient).Put(a.T.Context(), release, content, isCurrent), errCrashed)
}

func TestASmallStore(t *testing.T) {
	sandbox := start(t, "--embedded-etcd-quota=16Mi")
	for _, step := range []struct {
		name string
		run  func(*harness.App)
	}{
		{"renders that do not fit cause no other write to fail", checkRendersThatDoNotFit},
		{"a commit that does not fit is reported, and leaves no parts", checkCommitThatDoesNotFit},
		{"revisions can be deleted while the store is full", checkDeletingWhileFull},
		{"a Put detects a part that was deleted before the head was written", checkPartDeletedDuringPut},
		{"parts without a head are deleted", checkPartsWithoutHead},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(sandbox.NewApp(t)) })
	}
}

func checkRendersThatDoNotFit(a *harness.App) {
	t, store, release := a.T, revisionstore.New(a.Client), createSuspended(a)
	ctx, stop := context.WithCancel(t.Context())
	var neighbour sync.WaitGroup
	var failures []error
	neighbour.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			set := &extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, GenerateName: "neighbour-"}}
			if err := a.Client.Create(t.Context(), set); err != nil {
				failures = append(failures, err)
			}
		}, harness.PollInterval)
	})
	defer func() {
		stop()
		neighbour.Wait()
		assert.Empty(t, failures)
	}()

	tooLarge := incompressible(1, 25_000_000)
	for range 2 {
		err := store.Put(t.Context(), release, tooLarge, isCurrent)
		require.True(t, revisionstore.IsStoreFull(err), err)
		require.ErrorContains(t, err, "--embedded-etcd-quota")
		require.Empty(t, storedParts(a))
	}

	// Each of these revisions fits only if etcd's history of the previous one is compacted.
	for range 3 {
		require.NoError(t, store.Put(t.Context(), release, incompressible(1, 6<<20), isCurrent))
	}
	require.NoError(t, store.Delete(t.Context(), release, 1))

	// Each of these revisions would fit alone, but they do not all fit together.
	errs := make([]error, 3)
	var writers sync.WaitGroup
	for i := range errs {
		writers.Go(func() { errs[i] = store.Put(t.Context(), release, incompressible(int64(i+1), 6<<20), isCurrent) })
	}
	writers.Wait()
	require.Error(t, errors.Join(errs...))
	for i, err := range errs {
		if err == nil {
			require.NoError(t, store.Delete(t.Context(), release, int64(i+1)))
		} else {
			assert.True(t, revisionstore.IsStoreFull(err), err)
		}
	}
	assert.Empty(t, storedParts(a))
}

func checkCommitThatDoesNotFit(a *harness.App) {
	t := a.T
	deploy(a)
	before := storedParts(a)
	var large strings.Builder
	for i := range 36 {
		data := make([]byte, 520_000)
		rand.Read(data)
		large.WriteString(harness.ConfigMap(fmt.Sprint("large-", i), base64.StdEncoding.EncodeToString(data)))
	}
	a.Commit(harness.Files{"app/large.yaml": large.String()})
	assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonRevisionNotStored).Message, "--embedded-etcd-quota")
	a.Eventually("the parts to be deleted", func() bool { return slices.Equal(before, storedParts(a)) })

	a.CommitWithoutPoll(harness.Files{"app/large.yaml": ""})
	a.Commit(version(2))
	a.AwaitReady(2)
}

func checkDeletingWhileFull(a *harness.App) {
	t, store, etcd := a.T, revisionstore.New(a.Client), connectEmbedded(a)
	deploy(a)
	release, current := a.Release(), storedParts(a)
	require.NoError(t, store.Put(t.Context(), release, incompressible(7, 1<<20), isCurrent))
	require.NoError(t, store.Put(t.Context(), release, incompressible(8, 100), isCurrent))
	putAndCrash(a, release, incompressible(9, 1<<20))

	// Write so much filler that the deletions below do not clear etcd's NOSPACE alarm.
	var fillers int
	a.Eventually("the store to be full", func() bool {
		fillers++
		_, err := etcd.Put(t.Context(), fmt.Sprint("filler/", fillers), strings.Repeat("x", 1<<20))
		return errors.Is(err, rpctypes.ErrNoSpace) && fillers > 40
	})
	probe := func() error {
		return a.Client.Create(t.Context(), &extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, GenerateName: "probe-"}})
	}
	require.ErrorContains(t, probe(), "database space exceeded")

	_, err := a.Kubectl("delete", "releaserevision", revision.Name(release, 8, 0))
	require.Error(t, err, "deleting a complete revision must require --force")
	_, err = a.Kubectl("delete", "--force", current[0])
	require.Error(t, err, "the current revision must not be deleted even with --force")
	a.MustKubectl("delete", "--force", "releaserevision", revision.Name(release, 8, 0))
	a.MustKubectl("delete", "releaserevision", revision.Name(release, 9, 1))
	require.NoError(t, store.Delete(t.Context(), release, 7))
	assert.Equal(t, current, storedParts(a))

	for i := range fillers {
		_, err := etcd.Delete(t.Context(), fmt.Sprint("filler/", i+1))
		require.NoError(t, err)
	}
	a.Eventually("the store to accept writes again", func() bool { return probe() == nil })
}

func checkPartDeletedDuringPut(a *harness.App) {
	release := createSuspended(a)
	deletingClient := interceptor.NewClient(a.Client, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, options ...client.CreateOption) error {
			if obj.(*core.ReleaseRevision).Spec.Part == 0 {
				a.MustKubectl("delete", "releaserevision", revision.Name(release, 1, 1))
			}
			return c.Create(ctx, obj, options...)
		},
	})
	err := revisionstore.New(deletingClient).Put(a.T.Context(), release, incompressible(1, 2<<20), isCurrent)
	assert.True(a.T, apierrors.IsConflict(err), err)
	assert.Empty(a.T, storedParts(a))
}

func checkPartsWithoutHead(a *harness.App) {
	// With this long name, the names of the Release's parts are truncated at different positions.
	a = a.Named(strings.Repeat("long-name-", 6) + "app")
	t, store, release := a.T, revisionstore.New(a.Client), createSuspended(a)
	require.NoError(t, store.Put(t.Context(), release, incompressible(1, 1<<20), isCurrent))
	putAndCrash(a, release, incompressible(2, 2<<20))
	// A smaller render reuses the number 2, so the head of revision 2 does not include the leftover parts.
	require.NoError(t, store.Put(t.Context(), release, incompressible(2, 100), isCurrent))
	putAndCrash(a, release, incompressible(3, 1<<20))
	kill(a)
	a.AwaitExecutor()
	putAndCrash(a, release, incompressible(4, 1<<20))

	a.Eventually("only the complete revisions to be left", func() bool { return len(storedParts(a)) == 3 })
	for _, number := range []int64{1, 2} {
		_, err := store.Read(t.Context(), release, number)
		assert.NoError(t, err)
	}
}
