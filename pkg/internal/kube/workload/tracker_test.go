package workload

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

var crash = diagnosis.Cause{Kind: diagnosis.Crashing, Pod: "web-1", Summary: "it crashes", SettleTime: 12 * time.Second}

// fixture is a Tracker whose diagnoses take three requests each, and all have the same result.
type fixture struct {
	*Tracker
	t *testing.T

	lock          sync.Mutex
	cause         diagnosis.Cause
	err           error
	reads, wakeUp int
}

func withTracker(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t}
		f.Tracker = NewTracker(func(types.NamespacedName) { f.change(func() { f.wakeUp++ }) })
		f.diagnose = func(Clients, context.Context, *diagnosis.Workload, report) (result report, err error) {
			f.change(func() { f.reads, result, err = f.reads+1, report{cause: f.cause, cost: 3}, f.err })
			return result, err
		}
		test(f)
		f.Retain(types.NamespacedName{}, nil)
		f.wait(time.Minute)
		assert.Empty(t, f.entries)
	})
}

func (f *fixture) change(change func()) {
	f.lock.Lock()
	defer f.lock.Unlock()
	change()
}

func (f *fixture) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// counts returns the numbers of diagnoses and of requested reconciles.
func (f *fixture) counts() (counts [2]int) {
	f.change(func() { counts = [2]int{f.reads, f.wakeUp} })
	return counts
}

func (f *fixture) observe(name string, changes ...func(*Observation)) Finding {
	o := Observation{
		Workload: &diagnosis.Workload{Ref: manifest.Ref{APIVersion: "apps/v1", Kind: "Deployment"}, UID: types.UID(name)},
		Budget:   Budget{rate: maxRequestRate},
	}
	for _, change := range changes {
		change(&o)
	}
	return f.Observe(f.t.Context(), o)
}

func healthy(o *Observation) { o.Healthy = true }

func TestNothingIsReadForAQuickRolloutOrAJobAtWork(t *testing.T) {
	withTracker(t, func(f *fixture) {
		f.observe("job", func(o *Observation) { o.Workload.Working = true })
		f.observe("web")
		f.wait(3 * time.Second)
		f.observe("web", healthy)
		f.wait(time.Hour)
		assert.Equal(t, [2]int{0, 0}, f.counts())

		f.observe("job")
		f.wait(firstReadAfter)
		assert.Equal(t, [2]int{1, 0}, f.counts(), "the Job's Pod is no longer ready")
	})
}

func TestALateCauseWakesTheReleaseOnceAndSurvivesAnError(t *testing.T) {
	withTracker(t, func(f *fixture) {
		f.observe("web")
		f.wait(time.Hour)
		f.change(func() { f.cause = crash })
		f.wait(readInterval)
		assert.Equal(t, crash, f.observe("web").Cause)
		f.change(func() { f.cause, f.err = diagnosis.Cause{}, errors.New("timeout") })
		f.wait(time.Hour)
		assert.Equal(t, crash, f.observe("web").Cause)
		assert.Equal(t, 1, f.counts()[1])
		assert.Equal(t, crash, f.observe("web", healthy, func(o *Observation) { o.Workload.Generation = 2 }).Cause, "scaling does not end a crash loop")
		assert.Zero(t, f.observe("web", func(o *Observation) { o.Workload.Template[0] = 1 }), "a new template starts without a cause")
	})
}

func TestACrashLoopIsOverOnlyAfterItsSettleTime(t *testing.T) {
	withTracker(t, func(f *fixture) {
		f.cause = crash
		f.observe("web")
		f.wait(firstReadAfter)
		for range 3 {
			assert.Equal(t, Finding{Cause: crash, SettlesAt: time.Now().Add(crash.SettleTime)}, f.observe("web", healthy))
			f.wait(11 * time.Second)
			assert.Equal(t, Finding{Cause: crash}, f.observe("web"))
		}
		assert.Equal(t, [2]int{1, 1}, f.counts(), "nothing is read while the workload looks healthy")
		f.wait(firstReadAfter)
		assert.Equal(t, [2]int{2, 1}, f.counts())
		f.observe("web", healthy)
		f.wait(crash.SettleTime)
		assert.Zero(t, f.observe("web", healthy))
	})
}

func TestAFailedJobIsReadAtOnceAndOnlyOnce(t *testing.T) {
	withTracker(t, func(f *fixture) {
		f.cause = crash
		failed := func(o *Observation) { o.Urgent, o.Workload.Failed = true, true }
		assert.Equal(t, crash, f.observe("job", failed).Cause)
		f.observe("job", failed)
		f.wait(time.Hour)
		assert.Equal(t, 1, f.counts()[0])
	})
}

func TestAStoredCauseIsReportedUntilTheFirstRead(t *testing.T) {
	withTracker(t, func(f *fixture) {
		assert.Equal(t, crash, f.observe("web", func(o *Observation) { o.Stored = crash }).Cause)
		f.wait(firstReadAfter)
		assert.Zero(t, f.observe("web"))
		assert.Equal(t, crash, f.observe("between-crashes", healthy, func(o *Observation) { o.Stored = crash }).Cause)
	})
}

func TestAThousandWorkloadsShareABudgetAndANewOneComesFirst(t *testing.T) {
	withTracker(t, func(f *fixture) {
		f.cause = crash
		for i := range 1000 {
			f.observe(fmt.Sprint(i), func(o *Observation) { o.Urgent = true })
		}
		f.wait(10 * time.Minute)
		assert.LessOrEqual(t, f.counts()[0], urgentBurst+maxWorkers+(600*maxRequestRate+requestBurst)/3)
		assert.Equal(t, 1000, f.counts()[1], "each workload has been read")
		f.observe("new")
		f.wait(firstReadAfter + time.Second)
		assert.Equal(t, crash, f.observe("new").Cause)
	})
}
