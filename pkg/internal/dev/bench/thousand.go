package main

import (
	"context"
	"fmt"
	"log"
	"time"
)

const (
	// settlePause lets the cluster finish with a burst before anything else is measured.
	settlePause = 30 * time.Second
	// idleWindow holds two polls of the source, and one of the collections that Go forces.
	idleWindow = 2 * time.Minute
	// neighbours is how many releases are timed before the endless hooks start, and again while they run.
	neighbours = 31
	// hookPause spaces the writes to releases/lifecycle.
	hookPause = 100 * time.Millisecond
)

// population is a convoy with many Releases, and what has been found out about it.
type population struct {
	*releases
	names []string
	rows  []string
}

// measureThousand measures convoy with five fleets installed.
func measureThousand(ctx context.Context, o *options) error {
	return onRig(ctx, o, convoyTool, func(ctx context.Context, r *rig) error {
		all, err := r.convoy(ctx)
		if err != nil {
			return err
		}
		p := &population{releases: all, names: names("app", 5*o.fleet)}
		for _, step := range []func(context.Context) error{p.install, p.idle, p.timeHooks, p.timeNeighbours} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		table(p.rows...)
		return nil
	})
}

func (p *population) note(format string, args ...any) {
	p.rows = append(p.rows, fmt.Sprintf(format, args...))
}

func (p *population) install(ctx context.Context) error {
	spent, err := p.installFleet(ctx, p.tool(), p.names)
	if err != nil {
		return err
	}
	p.note("Installing %d Releases\t%s, peak memory %s, %.0f%% stolen",
		len(p.names), seconds(spent.took), mebibytes(spent.used.of(convoyTool).resident), 100*spent.stolen)
	return p.checkInstalled(ctx, len(p.names))
}

func (p *population) idle(ctx context.Context) error {
	log.Printf("Idle for %s", idleWindow)
	if err := pause(ctx, settlePause); err != nil {
		return err
	}
	before, err := p.activity(ctx)
	if err != nil {
		return err
	}
	spent, err := p.measure(ctx, convoyTool, len(p.names), func(ctx context.Context) error { return pause(ctx, idleWindow) })
	if err != nil {
		return err
	}
	after, err := p.activity(ctx)
	used := spent.used.of(convoyTool)
	p.note("Idle for %s\t%d polls, %d writes, %d renders, %.2f%% of a core, peak memory %s, %.0f%% stolen",
		idleWindow, after.polls-before.polls, spent.allWrites(), after.renders-before.renders, 100*ratio(used.cpu, spent.took),
		mebibytes(used.resident), 100*spent.stolen)
	return err
}

func (p *population) timeHooks(ctx context.Context) error {
	const hook = "late"
	chosen := p.names[:max(1, 3*len(p.names)/10)]
	log.Printf("Adding a hook to %d Releases, one at a time", len(chosen))
	times, err := timeEach(ctx, chosen, hookPause, func(release string) error {
		if err := p.addHook(ctx, release, hook); err != nil {
			return err
		}
		return p.jobs.created.await(ctx, hookKey(release, hook))
	})
	if err == nil {
		p.note("From a write to releases/lifecycle to its Job\tmedian %s, 99th percentile %s, of %d",
			milliseconds(times.median()), milliseconds(times.percentile(99)), len(times))
	}
	return err
}

func (p *population) timeNeighbours(ctx context.Context) error {
	before, err := p.tool().installSingly(ctx, names("before", neighbours))
	if err != nil {
		return err
	}
	chosen := p.names[len(p.names)/2:]
	log.Printf("Starting %d hooks that do not end", len(chosen))
	endless := tool{
		name: "hooks", lanes: 16,
		begin: func(ctx context.Context, release string) error { return p.addHook(ctx, release, endlessHook) },
		await: func(ctx context.Context, release string) error {
			return p.jobs.running.await(ctx, hookKey(release, endlessHook))
		},
	}
	if err := endless.install(ctx, chosen...); err != nil {
		return err
	}
	if err := pause(ctx, settlePause); err != nil {
		return err
	}
	var during timings
	spent, err := meter(ctx, convoyTool, func(ctx context.Context) (err error) {
		during, err = p.tool().installSingly(ctx, names("during", neighbours))
		return err
	})
	if err != nil {
		return err
	}
	p.note("One more Release\t%s", before.spread())
	p.note("The same while %d hooks run\t%s, peak memory %s, %.0f%% stolen",
		len(chosen), during.spread(), mebibytes(spent.used.of(convoyTool).resident), 100*spent.stolen)
	return p.checkRunning(ctx, len(chosen))
}
