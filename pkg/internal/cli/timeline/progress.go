package timeline

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// minWaitToShow is how long the Release must wait for something before Track prints a line about it. A normal sync has many
// shorter waits, which are not worth printing.
const minWaitToShow = 2 * time.Second

// Progress prints a timeline as it grows.
type Progress struct {
	out io.Writer
	now func() time.Time
	// layout is the format of the timestamps. It includes the date only if the first event was not today.
	layout string
	shown  sets.Set[Event]
	// firstSeen contains the time at which each line of CurrentState first appeared.
	firstSeen map[Event]time.Time
}

// NewProgress returns a Progress that has printed nothing yet.
func NewProgress(out io.Writer) *Progress {
	return &Progress{out: out, now: time.Now}
}

// Track prints the new events in a Release's history. It also prints what the Release is waiting for, if the wait has lasted at
// least minWaitToShow. Warnings are printed immediately.
func (p *Progress) Track(release *core.Release) {
	events, firstSeen := History(release), map[Event]time.Time{}
	for _, wait := range CurrentState(release) {
		firstSeen[wait] = cmp.Or(p.firstSeen[wait], p.now())
		// While a hook is running, the line for that hook already explains what the Release is waiting for.
		redundant := len(protocol.Unfinished(release)) > 0 && slices.Contains([]string{stepWaiting, stepPending}, wait.step)
		if redundant && !p.shown.Has(wait) {
			delete(firstSeen, wait)
		} else if wait.step == stepWarning || p.now().Sub(firstSeen[wait]) >= minWaitToShow {
			events = append(events, wait)
		}
	}
	p.firstSeen = firstSeen
	p.Show(events)
}

// Show prints the events that were not passed to the previous call.
func (p *Progress) Show(events []Event) {
	shown := sets.New[Event]()
	for _, e := range events {
		// The key omits the time, because the start time of a run changes when its workload is created. That change should not
		// print the line again.
		key := Event{sync: e.sync, step: e.step, text: e.text}
		if shown.Insert(key); !p.shown.Has(key) {
			p.print(e)
		}
	}
	p.shown = shown
}

func (p *Progress) print(e Event) {
	at := cmp.Or(e.at, p.now()).Local()
	if p.layout == "" {
		p.layout = time.TimeOnly
		if at.Format(time.DateOnly) != p.now().Local().Format(time.DateOnly) {
			p.layout = time.DateTime
		}
	}
	fmt.Fprintf(p.out, "%s  %-10s  %s\n", at.Format(p.layout), e.step, terminal.Printable(e.text))
}
