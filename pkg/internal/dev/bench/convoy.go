package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// releases drives convoy.
type releases struct {
	*rig
	ready milestones
}

// convoy makes the Cluster and the GitRepository, whose interval is the default minute, and begins to watch Releases.
func (r *rig) convoy(ctx context.Context) (*releases, error) {
	all := &releases{rig: r}
	go all.follow(ctx, "status.ready=true", func(release *core.Release) { all.ready.reach(release.Name) })
	go all.follow(ctx, "status.stalled=true", func(release *core.Release) {
		r.fail(fmt.Errorf("%s has stalled: %s", release.Name, harness.Condition(release, core.ConditionStalled).Message))
	})
	return all, errors.Join(
		r.Client.Create(ctx, &core.Cluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: harness.ClusterName},
			Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster},
		}),
		r.Client.Create(ctx, &source.GitRepository{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: harness.RepositoryName},
			Spec:       source.GitRepositorySpec{URL: r.GitURL + "/" + repository},
		}),
	)
}

// follow passes on each Release that comes to match a selector, until it cannot. The server does the selecting,
// since the watch shares the cores with what it times.
func (r *releases) follow(ctx context.Context, selector string, see func(*core.Release)) {
	for version := "0"; ; {
		events, err := r.Convoy.CoreV1alpha1().Releases(namespace).Watch(ctx, metav1.ListOptions{FieldSelector: selector, ResourceVersion: version, AllowWatchBookmarks: true})
		if err != nil {
			r.fail(fmt.Errorf("watching the Releases: %w", err))
			return
		}
		// A server ends a watch that falls behind, and then the next goes on from there at once.
		for event := range events.ResultChan() {
			release, ok := event.Object.(*core.Release)
			if !ok {
				r.fail(fmt.Errorf("watching the Releases: %w", apierrors.FromObject(event.Object)))
				return
			}
			if version = release.ResourceVersion; event.Type == watch.Added {
				see(release)
			}
		}
	}
}

func (r *releases) tool() tool {
	t := r.toolFor(core.HelmContent{Path: appChart})
	t.await = func(ctx context.Context, release string) error {
		if err := r.ready.await(ctx, release); err != nil {
			return err
		}
		return r.jobs.checkStarted(release+"-migrate", release+"-smoke")
	}
	return t
}

func (r *releases) toolFor(chart core.HelmContent) tool {
	return tool{name: convoyTool, lanes: 16, await: r.ready.await, begin: func(ctx context.Context, name string) error {
		release := (&harness.App{Namespace: namespace, Name: name}).NewRelease(core.ReleaseLifecycle{})
		release.Spec.Content = core.Content{Type: core.ContentHelm, Helm: chart.DeepCopy()}
		release.Spec.Content.Helm.ReleaseName = name
		return r.Client.Create(ctx, release)
	}}
}

// addHook gives a Release one postSync hook, through releases/lifecycle.
func (r *releases) addHook(ctx context.Context, release, hook string) error {
	patch, err := json.Marshal(map[string]core.ReleaseLifecycle{"lifecycle": {PostSync: []core.LifecycleHookSpec{harness.Job(hook, "true")}}})
	if err != nil {
		return err
	}
	named := &core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: release}}
	return r.Client.SubResource("lifecycle").Patch(ctx, named, client.RawPatch(types.MergePatchType, patch))
}
