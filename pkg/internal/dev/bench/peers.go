package main

import (
	"context"
	"fmt"
)

// singles is how many releases are timed one at a time.
const singles = 7

// result is how one tool did.
type result struct {
	one   timings
	fleet cost
}

func comparePeers(ctx context.Context, o *options) error {
	results := map[string]*result{}
	rows := []string{fmt.Sprintf("\tOne release\t%d releases\t%s", o.fleet, costHeading)}
	for _, name := range o.tools {
		found, err := race(ctx, o, name, o.fleet)
		if err != nil {
			return err
		}
		results[name] = found
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", name, seconds(found.one.median()), seconds(found.fleet.took), found.fleet.cells(name, o.fleet)))
	}
	table(rows...)
	if helm, convoy := results[helmTool], results[convoyTool]; helm != nil && convoy != nil {
		fmt.Printf("one=%.2f fleet=%.2f\n", ratio(helm.one.median(), convoy.one.median()), ratio(helm.fleet.took, convoy.fleet.took))
	}
	return nil
}

// race has a tool install single releases and then a fleet, on a fresh sandbox.
func race(ctx context.Context, o *options, name string, fleet int) (*result, error) {
	var found result
	return &found, onRig(ctx, o, name, func(ctx context.Context, r *rig) error {
		t, err := r.tool(ctx, name)
		if err != nil {
			return err
		}
		if found.one, err = t.installSingly(ctx, names("one", singles)); err != nil {
			return err
		}
		if err := pause(ctx, restPause); err != nil {
			return err
		}
		if found.fleet, err = r.installFleet(ctx, t, names("app", fleet)); err != nil {
			return err
		}
		return r.checkInstalled(ctx, singles+fleet)
	})
}
