package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// progressPause spaces the lines that show progress.
	progressPause = 10 * time.Second
	// restPause lets the cluster finish with one release before the next is timed.
	restPause = 500 * time.Millisecond
)

func names(prefix string, count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return all
}

// install returns once all of the releases are installed.
func (t tool) install(ctx context.Context, releases ...string) error {
	var installed atomic.Int64
	all, ctx := errgroup.WithContext(ctx)
	lanes := make(chan struct{}, t.lanes)
	go func() {
		for pause(ctx, progressPause) == nil {
			log.Printf("%s: %d of %d", t.name, installed.Load(), len(releases))
		}
	}()
	for _, release := range releases {
		lanes <- struct{}{}
		all.Go(func() error {
			err := t.begin(ctx, release)
			if <-lanes; err == nil && t.await != nil {
				err = t.await(ctx, release)
			}
			installed.Add(1)
			return err
		})
	}
	return all.Wait()
}

// installFleet installs many releases at once.
func (r *rig) installFleet(ctx context.Context, t tool, releases []string) (cost, error) {
	log.Printf("%s: %d releases at once", t.name, len(releases))
	return r.measure(ctx, t.name, len(releases), func(ctx context.Context) error { return t.install(ctx, releases...) })
}

// measure returns the whole cost of work on some releases.
func (r *rig) measure(ctx context.Context, tool string, releases int, work func(context.Context) error) (cost, error) {
	spent, err := meter(ctx, tool, work)
	if err == nil {
		err = r.addWrites(ctx, &spent)
	}
	if err == nil {
		r.showBreakdown(spent, releases)
	}
	return spent, err
}

// installSingly times each of the releases on its own.
func (t tool) installSingly(ctx context.Context, releases []string) (timings, error) {
	log.Printf("%s: %d releases, one at a time", t.name, len(releases))
	return timeEach(ctx, releases, restPause, func(release string) error { return t.install(ctx, release) })
}

// timings are sorted.
type timings []time.Duration

func timeEach(ctx context.Context, releases []string, rest time.Duration, work func(release string) error) (timings, error) {
	var all timings
	for _, release := range releases {
		if err := pause(ctx, rest); err != nil {
			return nil, err
		}
		began := time.Now()
		if err := work(release); err != nil {
			return nil, err
		}
		all = append(all, time.Since(began))
	}
	slices.Sort(all)
	return all, nil
}

// percentile goes by the nearest rank.
func (t timings) percentile(percent float64) time.Duration {
	return t[int(math.Ceil(percent*float64(len(t))/100))-1]
}

func (t timings) median() time.Duration {
	return t.percentile(50)
}

// spread gives the middle half too, which tells a difference from noise.
func (t timings) spread() string {
	return fmt.Sprintf("median %s, quartiles %s and %s, of %d", milliseconds(t.median()), milliseconds(t.percentile(25)), milliseconds(t.percentile(75)), len(t))
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
