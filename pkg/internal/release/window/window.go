// Package window decides whether the windows of a Release and of its policies let a sync begin, and if not, when they will.
package window

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// maxSteps limits the search for the time at which all windows allow a sync.
const maxSteps = 1000

// List is the windows of one ReleasePolicy, or the Release's own.
type List struct {
	// Policy is empty for the Release's own windows.
	Policy  string
	Windows []core.SyncWindow
}

// Closure says why windows do not allow a sync.
type Closure struct {
	// Lists are the lists that do not allow a sync now.
	Lists []List
	// Cause describes the first of those lists.
	Cause string
	// Opens is when all lists allow a sync. It is zero if no such time was found.
	Opens time.Time
	// CheckAt is when to check again. It is Opens, or else the end of the search. It is zero if the lists never allow a sync again.
	CheckAt time.Time
}

// Check returns nil if all the lists allow a sync now.
func Check(lists []List, now time.Time) *Closure {
	var closure Closure
	parsed := make([][]window, len(lists))
	for i, list := range lists {
		for _, spec := range list.Windows {
			parsed[i] = append(parsed[i], parse(spec))
		}
		if deny, _, closed := closedAt(parsed[i], now); closed {
			closure.Lists, closure.Cause = append(closure.Lists, list), cmp.Or(closure.Cause, describe(list, deny))
		}
	}
	if len(closure.Lists) == 0 {
		return nil
	}
	closure.CheckAt = now
	for range maxSteps {
		before := closure.CheckAt
		for _, windows := range parsed {
			if _, until, closed := closedAt(windows, closure.CheckAt); closed {
				if closure.CheckAt = until; until.IsZero() {
					return &closure
				}
			}
		}
		if closure.CheckAt.Equal(before) {
			closure.Opens = before
			break
		}
	}
	return &closure
}

func describe(list List, deny *window) string {
	owner := "spec.syncPolicy.windows"
	if list.Policy != "" {
		owner = fmt.Sprintf("ReleasePolicy %q", list.Policy)
	}
	switch {
	case deny == nil:
		return "no Allow window of " + owner + " is open"
	case deny.Reason == "":
		return "a Deny window of " + owner + " is open"
	default:
		return fmt.Sprintf("a Deny window of %s is open (%s)", owner, deny.Reason)
	}
}

// closedAt reports whether the windows of one list forbid a sync at a time. If so, it returns the Deny window that is open, if
// there is one, and a later time before which the list stays closed. That time is zero if the list stays closed for ever.
func closedAt(windows []window, at time.Time) (deny *window, until time.Time, closed bool) {
	var hasAllow, isAllowed bool
	for i, window := range windows {
		start, end, found := window.occurrence(at)
		isOpen := found && !start.After(at)
		if window.Type != core.WindowAllow {
			if isOpen {
				return &windows[i], end, true
			}
			continue
		}
		hasAllow, isAllowed = true, isAllowed || isOpen
		if found && (until.IsZero() || start.Before(until)) {
			until = start
		}
	}
	return nil, until, hasAllow && !isAllowed
}

type window struct {
	core.SyncWindow
	// schedule is nil for a single window.
	schedule *schedule
}

// parse turns a window that cannot be read into one that denies every sync. The API server rejects such a window, but its
// database of time zones may be newer than this program's.
func parse(spec core.SyncWindow) window {
	if spec.Schedule == "" {
		return window{SyncWindow: spec}
	}
	starts, scheduleErr := parseSchedule(spec.Schedule)
	zone, zoneErr := LoadZone(spec.TimeZone)
	if scheduleErr != nil || zoneErr != nil || spec.Duration == nil {
		return window{SyncWindow: core.SyncWindow{Type: core.WindowDeny, Reason: "its schedule or its time zone cannot be read"}}
	}
	return window{spec, &schedule{starts, zone}}
}

// occurrence returns the first occurrence of the window that has not ended at a time. A zero start or end means no limit.
func (w window) occurrence(at time.Time) (start, end time.Time, found bool) {
	if w.schedule != nil {
		start = w.schedule.startAfter(at.Add(-w.Duration.Duration))
		return start, start.Add(w.Duration.Duration), !start.IsZero()
	}
	start, end = ptr.Deref(w.From, metav1.Time{}).Time, ptr.Deref(w.Until, metav1.Time{}).Time
	return start, end, end.IsZero() || end.After(at)
}
