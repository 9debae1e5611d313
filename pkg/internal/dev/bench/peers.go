package main

import (
	"context"
	"fmt"
)

// singleInstalls is the number of releases that are installed and timed one at a time.
const singleInstalls = 7

// result contains the measurements of one tool.
type result struct {
	one   timings
	fleet cost
}

func comparePeers(ctx context.Context, o *options) error {
	results := map[string]*result{}
	rows := []string{fmt.Sprintf("\tOne release\t%d releases\t%s", o.fleet, costHeading)}
	for _, name := range o.tools {
		found, err := benchmarkTool(ctx, o, name, o.fleet)
		if err != nil {
			return err
		}
		results[name] = found
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", name, seconds(found.one.median()), seconds(found.fleet.duration), found.fleet.formatCells(name, o.fleet)))
	}
	printTable(rows...)
	floor, helm, convoy := results[floorTool], results[helmTool], results[convoyTool]
	if convoy != nil {
		printTarget("Share of the time until half are Ready", ratio(convoy.fleet.untilHalf, convoy.fleet.duration), atMost, 0.6)
		printTarget("Writes for each release", float64(convoy.fleet.allWrites())/float64(o.fleet), atMost, 24)
	}
	if floor != nil && convoy != nil {
		printTarget(fmt.Sprintf("%d releases, times the floor", o.fleet), ratio(convoy.fleet.duration, floor.fleet.duration), atMost, 2.3)
	}
	if helm != nil && convoy != nil {
		printTarget("One release, times as fast as Helm", ratio(helm.one.median(), convoy.one.median()), atLeast, 3)
		fmt.Printf("one=%.2f fleet=%.2f\n", ratio(helm.one.median(), convoy.one.median()), ratio(helm.fleet.duration, convoy.fleet.duration))
	}
	return nil
}

// benchmarkTool starts a new sandbox, in which a tool installs some releases one at a time and then a fleet of releases
// concurrently.
func benchmarkTool(ctx context.Context, o *options, name string, fleet int) (*result, error) {
	var found result
	return &found, withEnvironment(ctx, o, name, func(ctx context.Context, e *environment) error {
		t, err := e.tool(ctx, name)
		if err != nil {
			return err
		}
		if found.one, err = t.installOneByOne(ctx, names("one", singleInstalls)); err != nil {
			return err
		}
		if err := sleep(ctx, installInterval); err != nil {
			return err
		}
		if found.fleet, err = e.installFleet(ctx, t, names("app", fleet)); err != nil {
			return err
		}
		return e.checkInstalled(ctx, singleInstalls+fleet)
	})
}
