package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	largeChart = "charts/large"
	largeName  = "stack"
	// largeRuns is the number of sandboxes for each tool. A sandbox serves only once, because no tool removes a chart's CRDs.
	largeRuns = 3
	// upgradeDelay lets kube-apiserver finish publishing the schemas of the new CRDs.
	upgradeDelay = 5 * time.Second
)

// largeSteps install the large chart and upgrade it. Each returns when the release is healthy and its hooks have run.
type largeSteps struct {
	install, upgrade func(context.Context) error
}

// compareLarge times the installation of a large chart, and an upgrade that changes one value.
func compareLarge(ctx context.Context, o *options) error {
	if !strings.Contains(o.set, "=") {
		return fmt.Errorf("--set must have the form KEY=VALUE, but is %q", o.set)
	}
	withNode := *o
	withNode.simulatesNode = true
	tools := slices.DeleteFunc(slices.Clone(o.tools), func(name string) bool { return name == floorTool })
	installs, upgrades := map[string]timings{}, map[string]timings{}
	// The tools take turns, so that a slow period of the machine affects both.
	for range largeRuns {
		for _, name := range tools {
			if err := withEnvironment(ctx, &withNode, name, func(ctx context.Context, e *environment) error {
				install, upgrade, err := e.timeLarge(ctx, name)
				installs[name], upgrades[name] = append(installs[name], install), append(upgrades[name], upgrade)
				return err
			}); err != nil {
				return err
			}
		}
	}
	rows := []string{"\tInstall a large chart\tUpgrade it"}
	for _, name := range tools {
		slices.Sort(installs[name])
		slices.Sort(upgrades[name])
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s", name, seconds(installs[name].median()), seconds(upgrades[name].median())))
	}
	printTable(rows...)
	if installs[helmTool] != nil && installs[convoyTool] != nil {
		printTarget("Install, times as fast as Helm", ratio(installs[helmTool].median(), installs[convoyTool].median()), atLeast, 1.3)
		printTarget("Upgrade, times as fast as Helm", ratio(upgrades[helmTool].median(), upgrades[convoyTool].median()), atLeast, 3)
	}
	return nil
}

func (e *environment) timeLarge(ctx context.Context, tool string) (install, upgrade time.Duration, err error) {
	if err := e.commitLargeChart(); err != nil {
		return 0, 0, err
	}
	steps, err := e.largeSteps(ctx, tool)
	if err != nil {
		return 0, 0, err
	}
	installed, err := e.measure(ctx, tool, 1, steps.install)
	if err = cmp.Or(err, sleep(ctx, upgradeDelay)); err != nil {
		return 0, 0, err
	}
	upgraded, err := e.measure(ctx, tool, 1, steps.upgrade)
	log.Printf("%s: install %s, upgrade %s", tool, seconds(installed.duration), seconds(upgraded.duration))
	return installed.duration, upgraded.duration, err
}

func (e *environment) largeSteps(ctx context.Context, tool string) (largeSteps, error) {
	switch tool {
	case helmTool:
		return largeSteps{
			install: func(ctx context.Context) error { return e.helm(ctx, "install", largeName, largeChart) },
			upgrade: func(ctx context.Context) error { return e.helm(ctx, "upgrade", largeName, largeChart, "--set="+e.set) },
		}, nil
	case convoyTool:
		driver, err := e.setUpConvoy(ctx)
		return driver.largeSteps(), err
	default:
		return largeSteps{}, fmt.Errorf("unknown tool %q: must be helm or convoy", tool)
	}
}

func (d *convoyDriver) largeSteps() largeSteps {
	release := newRelease(namespace, largeName, core.HelmContent{Path: largeChart})
	return largeSteps{
		install: func(ctx context.Context) error {
			if err := d.Client.Create(ctx, release); err != nil {
				return err
			}
			return d.synced.await(ctx, syncKey(largeName, 1))
		},
		// A value that changes nothing starts no sync, so convoy cannot appear fast because of a mistake in --set.
		upgrade: func(ctx context.Context) error {
			name, value, _ := strings.Cut(d.set, "=")
			changed := release.DeepCopy()
			changed.Spec.Content.Helm.Values = []core.HelmValues{{Type: core.ValuesSet, Set: &core.SetValue{Name: name, Value: value}}}
			if err := d.Client.Patch(ctx, changed, client.MergeFrom(release)); err != nil {
				return err
			}
			return d.synced.await(ctx, syncKey(largeName, 2))
		},
	}
}

// commitLargeChart adds the generated CRDs to the large chart, or replaces that chart with the one in --chart.
func (e *environment) commitLargeChart() error {
	if e.chart != "" {
		if err := errors.Join(os.RemoveAll(e.workTreePath(largeChart)), os.CopyFS(e.workTreePath(largeChart), os.DirFS(e.chart))); err != nil {
			return fmt.Errorf("copying --chart %s: %w", e.chart, err)
		}
		return e.commit("Replace the large chart")
	}
	for number := range largeCRDs {
		manifest, err := largeCRD(number)
		if err = cmp.Or(err, e.writeFile(fmt.Sprintf("%s/charts/crds/crds/%d.yaml", largeChart, number), string(manifest))); err != nil {
			return err
		}
	}
	return e.commit("Add the CRDs")
}
