package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	quietNamespace = "quiet-" + namespace
	quietRelease   = "requested"
	// requestInterval is the delay before each requested sync.
	requestInterval = time.Second
)

// measureBusy times the requested syncs of one Release, first in an idle installation, and then while another namespace
// installs one and a half times --fleet Releases.
func measureBusy(ctx context.Context, o *options) error {
	return withEnvironment(ctx, o, convoyTool, func(ctx context.Context, e *environment) error {
		driver, err := e.setUpConvoy(ctx)
		if err != nil {
			return err
		}
		requester := &requester{convoyDriver: driver}
		if err := requester.install(ctx); err != nil {
			return err
		}
		idle, err := requester.timeSyncs(ctx, func(done int) bool { return done < singleInstalls })
		if err != nil {
			return err
		}

		others, installed := names("app", 3*o.fleet/2), make(chan error, 1)
		log.Printf("Requesting syncs while %d Releases are installed", len(others))
		go func() { installed <- driver.tool().install(ctx, others...) }()
		busy, err := requester.timeSyncs(ctx, func(int) bool { return len(installed) == 0 })
		if err = cmp.Or(err, <-installed); err != nil {
			return err
		}
		if len(busy) == 0 {
			return errors.New("the other Releases were installed before the first sync was requested; raise --fleet")
		}
		printTable("A requested sync, while idle\t"+idle.formatQuartiles(),
			fmt.Sprintf("The same, while another namespace installs %d Releases\t%s, slowest %s", len(others), busy.formatQuartiles(), milliseconds(slices.Max(busy))))
		printTarget("A requested sync under load, times idle", ratio(busy.median(), idle.median()), atMost, 5)
		return e.checkCount(ctx, configMapKind, 1+len(others))
	})
}

// requester requests the syncs of a Release that has a preSync and a postSync hook.
type requester struct {
	*convoyDriver
	// sync is the number of the last sync.
	sync int64
}

func (r *requester) install(ctx context.Context) error {
	release := newRelease(quietNamespace, quietRelease, core.HelmContent{Path: appChart})
	release.Lifecycle.PreSync = []core.LifecycleHookSpec{harness.Job("before", "true")}
	release.Lifecycle.PostSync = []core.LifecycleHookSpec{harness.Job("after", "true")}
	if err := errors.Join(r.prepareNamespace(ctx, quietNamespace), r.Client.Create(ctx, release)); err != nil {
		return err
	}
	r.sync = 1
	return r.synced.await(ctx, syncKey(quietRelease, r.sync))
}

// timeSyncs requests one sync after the other, for as long as goOn reports true for the number of syncs so far.
func (r *requester) timeSyncs(ctx context.Context, goOn func(done int) bool) (all timings, err error) {
	for {
		if err := sleep(ctx, requestInterval); err != nil || !goOn(len(all)) {
			slices.Sort(all)
			return all, err
		}
		startedAt := time.Now()
		if _, err := r.Convoy.CoreV1alpha1().Releases(quietNamespace).RequestSync(ctx, quietRelease, &core.SyncRequest{}, metav1.CreateOptions{}); err != nil {
			return nil, err
		}
		r.sync++
		if err := r.synced.await(ctx, syncKey(quietRelease, r.sync)); err != nil {
			return nil, err
		}
		all = append(all, time.Since(startedAt))
	}
}
