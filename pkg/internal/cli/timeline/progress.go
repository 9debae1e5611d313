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

// patience is how long a wait must last to be worth a line. A sync that goes well passes through many shorter ones.
const patience = 2 * time.Second

// Progress prints a timeline as it grows.
type Progress struct {
	out io.Writer
	now func() time.Time
	// layout has the date only if the timeline began on another day.
	layout string
	shown  sets.Set[Event]
	// waits says since when each line of the outlook has been true.
	waits map[Event]time.Time
}

// NewProgress returns a Progress that has printed nothing yet.
func NewProgress(out io.Writer) *Progress {
	return &Progress{out: out, now: time.Now}
}

// Track prints what is new in a Release's history, and what it has been waiting for for a while.
func (p *Progress) Track(release *core.Release) {
	events, waits := History(release), map[Event]time.Time{}
	for _, wait := range Outlook(release) {
		waits[wait] = cmp.Or(p.waits[wait], p.now())
		// The line of a running hook has said it all.
		redundant := len(protocol.Unfinished(release)) > 0 && slices.Contains([]string{stepWaiting, stepPending}, wait.step)
		if redundant && !p.shown.Has(wait) {
			delete(waits, wait)
		} else if wait.step == stepWarning || p.now().Sub(waits[wait]) >= patience {
			events = append(events, wait)
		}
	}
	p.waits = waits
	p.Show(events)
}

// Show prints the events that the last call did not have.
func (p *Progress) Show(events []Event) {
	shown := sets.New[Event]()
	for _, e := range events {
		// A run's start moves when its workload has been created, which is no news.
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
