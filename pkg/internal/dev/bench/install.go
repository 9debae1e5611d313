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
	// progressInterval is the time between two progress messages.
	progressInterval = 10 * time.Second
	// installInterval is the delay before each timed install, in which the cluster finishes its work on the previous release.
	installInterval = 500 * time.Millisecond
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
	semaphore := make(chan struct{}, t.concurrency)
	go func() {
		for sleep(ctx, progressInterval) == nil {
			log.Printf("%s: %d of %d", t.name, installed.Load(), len(releases))
		}
	}()
	for _, release := range releases {
		semaphore <- struct{}{}
		all.Go(func() error {
			err := t.start(ctx, release)
			if <-semaphore; err == nil && t.await != nil {
				err = t.await(ctx, release)
			}
			if count := installed.Add(1); t.onProgress != nil {
				t.onProgress(int(count))
			}
			return err
		})
	}
	return all.Wait()
}

// installFleet installs many releases concurrently, and returns the cost.
func (e *environment) installFleet(ctx context.Context, t tool, releases []string) (cost, error) {
	log.Printf("%s: %d releases at once", t.name, len(releases))
	var halfAt time.Time
	t.onProgress = func(installed int) {
		if installed == (len(releases)+1)/2 {
			halfAt = time.Now()
		}
	}
	measured, err := e.measure(ctx, t.name, len(releases), func(ctx context.Context) error { return t.install(ctx, releases...) })
	measured.untilHalf = halfAt.Sub(measured.startedAt)
	return measured, err
}

// measure runs work, and returns its cost including the writes. releases is the number of releases that the work affects.
func (e *environment) measure(ctx context.Context, tool string, releases int, work func(context.Context) error) (cost, error) {
	measured, err := meter(ctx, tool, work)
	if err == nil {
		err = e.addWrites(ctx, &measured)
	}
	if err == nil {
		e.showBreakdown(measured, releases)
	}
	return measured, err
}

// installOneByOne installs the releases one after the other, and returns the duration of each install.
func (t tool) installOneByOne(ctx context.Context, releases []string) (timings, error) {
	log.Printf("%s: %d releases, one at a time", t.name, len(releases))
	return timeEach(ctx, releases, installInterval, func(release string) error { return t.install(ctx, release) })
}

// timings is a list of durations in ascending order.
type timings []time.Duration

func timeEach(ctx context.Context, releases []string, interval time.Duration, work func(release string) error) (timings, error) {
	var all timings
	for _, release := range releases {
		if err := sleep(ctx, interval); err != nil {
			return nil, err
		}
		startedAt := time.Now()
		if err := work(release); err != nil {
			return nil, err
		}
		all = append(all, time.Since(startedAt))
	}
	slices.Sort(all)
	return all, nil
}

// percentile returns a percentile by the nearest-rank method.
func (t timings) percentile(percent float64) time.Duration {
	return t[int(math.Ceil(percent*float64(len(t))/100))-1]
}

func (t timings) median() time.Duration {
	return t.percentile(50)
}

// formatQuartiles formats the median and the quartiles. The quartiles help to distinguish a real difference from noise.
func (t timings) formatQuartiles() string {
	return fmt.Sprintf("median %s, quartiles %s and %s, of %d", milliseconds(t.median()), milliseconds(t.percentile(25)), milliseconds(t.percentile(75)), len(t))
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
