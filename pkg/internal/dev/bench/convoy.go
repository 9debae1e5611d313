package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// convoyDriver installs releases with convoy.
type convoyDriver struct {
	*environment
	// ready is reached when a Release first becomes Ready, and synced when it is Ready after a sync. syncKey returns the keys of synced.
	ready, synced milestones
	// dependsOn contains the dependencies that a Release gets when it is created.
	dependsOn map[string][]core.Dependency
}

// setUpConvoy creates the Cluster and the GitRepository, and starts watching Releases. The GitRepository has the default poll
// interval of one minute.
func (e *environment) setUpConvoy(ctx context.Context) (*convoyDriver, error) {
	driver := &convoyDriver{environment: e}
	go driver.watchReleases(ctx, "status.ready=true", func(release *core.Release) {
		driver.ready.reach(release.Name)
		driver.synced.reach(syncKey(release.Name, protocol.CurrentSync(release).Number))
	})
	go driver.watchReleases(ctx, "status.stalled=true", func(release *core.Release) {
		e.fail(fmt.Errorf("the Release %s is stalled: %s", release.Name, harness.Condition(release, core.ConditionStalled).Message))
	})
	return driver, e.prepareNamespace(ctx, namespace)
}

func syncKey(release string, number int64) string {
	return fmt.Sprintf("sync %d of %s", number, release)
}

// prepareNamespace creates what the Releases of a namespace need. The name must end with the name of the default namespace.
func (e *environment) prepareNamespace(ctx context.Context, namespace string) error {
	return errors.Join(
		client.IgnoreAlreadyExists(e.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})),
		e.Client.Create(ctx, &core.Cluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: harness.ClusterName},
			Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster},
		}),
		e.Client.Create(ctx, &source.GitRepository{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: harness.RepositoryName},
			Spec:       source.GitRepositorySpec{URL: e.GitURL + "/" + repository},
		}),
	)
}

// watchReleases calls handle for each version of a Release that matches a field selector. If the watch fails, it fails the
// measurement. The server does the filtering, because this process shares the CPU with the programs that it measures.
func (d *convoyDriver) watchReleases(ctx context.Context, selector string, handle func(*core.Release)) {
	for version := "0"; ; {
		events, err := d.Convoy.CoreV1alpha1().Releases(metav1.NamespaceAll).Watch(ctx, metav1.ListOptions{FieldSelector: selector, ResourceVersion: version, AllowWatchBookmarks: true})
		if err != nil {
			d.fail(fmt.Errorf("watching the Releases: %w", err))
			return
		}
		// The server closes a watch that falls behind. The loop then immediately watches again from the last resource version.
		for event := range events.ResultChan() {
			release, ok := event.Object.(*core.Release)
			if !ok {
				d.fail(fmt.Errorf("watching the Releases: %w", apierrors.FromObject(event.Object)))
				return
			}
			if version = release.ResourceVersion; event.Type == watch.Added || event.Type == watch.Modified {
				handle(release)
			}
		}
	}
}

func (d *convoyDriver) tool() tool {
	t := d.toolFor(core.HelmContent{Path: appChart})
	t.await = func(ctx context.Context, release string) error {
		if err := d.ready.await(ctx, release); err != nil {
			return err
		}
		return d.jobs.checkStarted(release+"-migrate", release+"-smoke")
	}
	return t
}

func (d *convoyDriver) toolFor(chart core.HelmContent) tool {
	return tool{name: convoyTool, concurrency: 16, await: d.ready.await, start: func(ctx context.Context, name string) error {
		release := newRelease(namespace, name, chart)
		release.Spec.DependsOn = d.dependsOn[name]
		return d.Client.Create(ctx, release)
	}}
}

func newRelease(namespace, name string, chart core.HelmContent) *core.Release {
	release := (&harness.App{Namespace: namespace, Name: name}).NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content = core.Content{Type: core.ContentHelm, Helm: chart.DeepCopy()}
	release.Spec.Content.Helm.ReleaseName = name
	return release
}

// addHook sets one postSync hook on a Release, through the releases/lifecycle subresource.
func (d *convoyDriver) addHook(ctx context.Context, release, hook string) error {
	patch, err := json.Marshal(map[string]core.ReleaseLifecycle{"lifecycle": {PostSync: []core.LifecycleHookSpec{harness.Job(hook, "true")}}})
	if err != nil {
		return err
	}
	named := &core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: release}}
	return d.Client.SubResource("lifecycle").Patch(ctx, named, client.RawPatch(types.MergePatchType, patch))
}
