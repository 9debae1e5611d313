package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

const fleetName = "app"

// measureFleet compares the time to install one Release on each of --fleet Clusters with the time that a Fleet takes for the same
// Releases. It fails if the idle Fleet makes a write.
func measureFleet(ctx context.Context, o *options) error {
	clusters := names("cluster", o.fleet)
	var plain, asFleet, idle cost
	if err := withClusters(ctx, o, clusters, func(ctx context.Context, d *convoyDriver) (err error) {
		plain, err = d.installMembers(ctx, clusters, d.createPlainMember, nil)
		return err
	}); err != nil {
		return err
	}
	if err := withClusters(ctx, o, clusters, func(ctx context.Context, d *convoyDriver) (err error) {
		if asFleet, err = d.installMembers(ctx, clusters, nil, d.createFleet); err != nil {
			return err
		}
		log.Printf("Idle for %s", idleWindow)
		if err := sleep(ctx, settleDelay); err != nil {
			return err
		}
		idle, err = d.measure(ctx, convoyTool, len(clusters), func(ctx context.Context) error { return sleep(ctx, idleWindow) })
		return err
	}); err != nil {
		return err
	}
	printTable("\tTime\t"+costHeading,
		fmt.Sprintf("%d Releases\t%s\t%s", o.fleet, seconds(plain.duration), plain.formatCells(convoyTool, o.fleet)),
		fmt.Sprintf("A Fleet of %d\t%s\t%s", o.fleet, seconds(asFleet.duration), asFleet.formatCells(convoyTool, o.fleet)))
	fmt.Printf("fleet=%.2f fleet_status_writes=%d idle_writes=%d\n", ratio(asFleet.duration, plain.duration), asFleet.writes["update fleets/status"], idle.allWrites())
	if idle.allWrites() > 0 {
		return fmt.Errorf("the idle Fleet has made these writes in %s: %v", idleWindow, idle.writes)
	}
	return nil
}

// withClusters runs a measurement in a new environment, once the Clusters exist and are Ready.
func withClusters(ctx context.Context, o *options, clusters []string, measure func(context.Context, *convoyDriver) error) error {
	return withEnvironment(ctx, o, convoyTool, func(ctx context.Context, e *environment) error {
		driver, err := e.setUpConvoy(ctx)
		if err != nil {
			return err
		}
		for _, name := range clusters {
			if err := e.Client.Create(ctx, &core.Cluster{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{harness.StageLabel: "all"}},
				Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster},
			}); err != nil {
				return err
			}
		}
		if err := wait.PollUntilContextTimeout(ctx, time.Second, awaitTimeout, false, func(ctx context.Context) (bool, error) {
			var list core.ClusterList
			err := e.Client.List(ctx, &list, client.InNamespace(namespace))
			return !slices.ContainsFunc(list.Items, func(cluster core.Cluster) bool {
				return !meta.IsStatusConditionTrue(cluster.Status.Conditions, core.ConditionReady)
			}), err
		}); err != nil {
			return fmt.Errorf("waiting for the Clusters to be Ready: %w", err)
		}
		return measure(ctx, driver)
	})
}

// installMembers measures how long it takes until the Release of each Cluster is Ready, and its hooks have run. createEach is
// called for each Cluster, and createAll once. One of them is nil.
func (d *convoyDriver) installMembers(ctx context.Context, clusters []string, createEach func(context.Context, string) error, createAll func(context.Context) error) (cost, error) {
	t := d.tool()
	await := t.await
	t.await = func(ctx context.Context, cluster string) error {
		return await(ctx, fleet.MemberName(fleetName, cluster))
	}
	if t.start = createEach; createEach == nil {
		t.start = func(context.Context, string) error { return nil }
	}
	measured, err := d.measure(ctx, convoyTool, len(clusters), func(ctx context.Context) error {
		work, ctx := errgroup.WithContext(ctx)
		if createAll != nil {
			work.Go(func() error { return createAll(ctx) })
		}
		work.Go(func() error { return t.install(ctx, clusters...) })
		return work.Wait()
	})
	if err != nil {
		return measured, err
	}
	return measured, d.checkInstalled(ctx, len(clusters))
}

func memberContent(releaseName string) core.Content {
	return core.Content{Type: core.ContentHelm, Helm: &core.HelmContent{Path: appChart, ReleaseName: releaseName}}
}

func (d *convoyDriver) createPlainMember(ctx context.Context, cluster string) error {
	release := (&harness.App{Namespace: namespace, Name: fleet.MemberName(fleetName, cluster)}).NewRelease(core.ReleaseLifecycle{})
	release.Spec.ClusterRef.Name, release.Spec.Content = cluster, memberContent(release.Name)
	return d.Client.Create(ctx, release)
}

// createFleet returns when the Fleet itself is Ready.
func (d *convoyDriver) createFleet(ctx context.Context) error {
	obj := (&harness.App{Namespace: namespace, Name: fleetName}).NewFleet(core.ReleaseLifecycle{})
	obj.Spec.Template.Spec.Content = memberContent("{{ .fleet.name }}-{{ .cluster.name }}")
	if err := d.Client.Create(ctx, obj); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, awaitTimeout)
	defer cancel()
	events, err := d.Convoy.CoreV1alpha1().Fleets(namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: obj.ResourceVersion})
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if changed, ok := event.Object.(*core.Fleet); ok && meta.IsStatusConditionTrue(changed.Status.Conditions, core.ConditionReady) {
			return nil
		}
	}
	return errors.New("the watch has ended before the Fleet was Ready")
}
