package main

import (
	"context"
	"fmt"
	"log"
	"time"
)

const (
	// settleDelay lets the cluster finish a burst of work before the next measurement starts.
	settleDelay = 30 * time.Second
	// idleWindow is long enough for two polls of the source, and for one of Go's periodic garbage collections.
	idleWindow = 2 * time.Minute
	// extraInstalls is the number of releases that are timed before the endless hooks start, and again while those hooks run.
	extraInstalls = 31
	// hookInterval is the delay between two writes to releases/lifecycle.
	hookInterval = 100 * time.Millisecond
)

// largeInstallation is a convoy installation with many Releases, and the result rows that have been measured on it.
type largeInstallation struct {
	*convoyDriver
	names []string
	rows  []string
}

// measureThousand measures convoy with five times --fleet Releases installed, which is 1,000 by default.
func measureThousand(ctx context.Context, o *options) error {
	return withEnvironment(ctx, o, convoyTool, func(ctx context.Context, e *environment) error {
		driver, err := e.setUpConvoy(ctx)
		if err != nil {
			return err
		}
		l := &largeInstallation{convoyDriver: driver, names: names("app", 5*o.fleet)}
		return l.runSteps(ctx, l.install, l.idle, l.timeHooks, l.timeExtraInstalls)
	})
}

// runSteps runs the steps in order, and prints their rows.
func (l *largeInstallation) runSteps(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	printTable(l.rows...)
	return nil
}

func (l *largeInstallation) addRow(format string, args ...any) {
	l.rows = append(l.rows, fmt.Sprintf(format, args...))
}

func (l *largeInstallation) install(ctx context.Context) error {
	measured, err := l.installFleet(ctx, l.tool(), l.names)
	if err != nil {
		return err
	}
	l.addRow("Installing %d Releases\t%s, peak memory %s, %.0f%% stolen",
		len(l.names), seconds(measured.duration), mebibytes(measured.used.of(convoyTool).resident), 100*measured.stolen)
	return l.checkInstalled(ctx, len(l.names))
}

func (l *largeInstallation) idle(ctx context.Context) error {
	log.Printf("Idle for %s", idleWindow)
	if err := sleep(ctx, settleDelay); err != nil {
		return err
	}
	before, err := l.activity(ctx)
	if err != nil {
		return err
	}
	measured, err := l.measure(ctx, convoyTool, len(l.names), func(ctx context.Context) error { return sleep(ctx, idleWindow) })
	if err != nil {
		return err
	}
	after, err := l.activity(ctx)
	used := measured.used.of(convoyTool)
	l.addRow("Idle for %s\t%d polls, %d writes, %d renders, %.2f%% of a core, peak memory %s, %.0f%% stolen",
		idleWindow, after.polls-before.polls, measured.allWrites(), after.renders-before.renders, 100*ratio(used.cpu, measured.duration),
		mebibytes(used.resident), 100*measured.stolen)
	printTarget("Memory while idle, in MiB", float64(used.resident>>20), atMost, 450)
	return err
}

func (l *largeInstallation) timeHooks(ctx context.Context) error {
	const hook = "late"
	chosen := l.names[:max(1, 3*len(l.names)/10)]
	log.Printf("Adding a hook to %d Releases, one at a time", len(chosen))
	times, err := timeEach(ctx, chosen, hookInterval, func(release string) error {
		if err := l.addHook(ctx, release, hook); err != nil {
			return err
		}
		return l.jobs.created.await(ctx, hookKey(release, hook))
	})
	if err == nil {
		l.addRow("From a write to releases/lifecycle to its Job\tmedian %s, 99th percentile %s, of %d",
			milliseconds(times.median()), milliseconds(times.percentile(99)), len(times))
	}
	return err
}

func (l *largeInstallation) timeExtraInstalls(ctx context.Context) error {
	before, err := l.tool().installOneByOne(ctx, names("before", extraInstalls))
	if err != nil {
		return err
	}
	chosen := l.names[len(l.names)/2:]
	log.Printf("Starting %d hooks that never finish", len(chosen))
	endless := tool{
		name: "hooks", concurrency: 16,
		start: func(ctx context.Context, release string) error { return l.addHook(ctx, release, endlessHook) },
		await: func(ctx context.Context, release string) error {
			return l.jobs.running.await(ctx, hookKey(release, endlessHook))
		},
	}
	if err := endless.install(ctx, chosen...); err != nil {
		return err
	}
	if err := sleep(ctx, settleDelay); err != nil {
		return err
	}
	var during timings
	measured, err := meter(ctx, convoyTool, func(ctx context.Context) (err error) {
		during, err = l.tool().installOneByOne(ctx, names("during", extraInstalls))
		return err
	})
	if err != nil {
		return err
	}
	l.addRow("One more Release\t%s", before.formatQuartiles())
	l.addRow("The same while %d hooks run\t%s, peak memory %s, %.0f%% stolen",
		len(chosen), during.formatQuartiles(), mebibytes(measured.used.of(convoyTool).resident), 100*measured.stolen)
	return l.checkRunning(ctx, len(chosen))
}
