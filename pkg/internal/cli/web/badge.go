package web

import (
	"cmp"
	"regexp"
	"strings"
)

// tone selects the color and the icon of a state. Each tone has its own icon, so that no state is shown by color alone.
type tone string

const (
	toneGood    tone = "good"
	toneBad     tone = "bad"
	toneWaiting tone = "waiting"
	toneRunning tone = "running"
	toneIdle    tone = "idle"
)

// badge is a state as a page shows it.
type badge struct {
	Tone  tone
	Label string
}

// tones has the states of Releases, syncs, hooks, objects, stages and members. Every other state is idle.
var tones = map[string]tone{
	"Ready": toneGood, "Healthy": toneGood, "Succeeded": toneGood, "Passed": toneGood, "Applied": toneGood, "Open": toneGood,
	"Failed": toneBad, "TimedOut": toneBad, "Degraded": toneBad, "Missing": toneBad, "Halted": toneBad, "Rejected": toneBad, "RolledBack": toneBad,
	"Stalled": toneBad, "Warning": toneWaiting,
	"NeedsAction": toneWaiting, "WaitingForApproval": toneWaiting, "Waiting": toneWaiting, "Blocked": toneWaiting, "Drifted": toneWaiting,
	"Orphaned": toneWaiting, "Unassigned": toneWaiting, "Empty": toneWaiting, "Closed": toneWaiting,
	"Progressing": toneRunning, "Running": toneRunning, "Soaking": toneRunning, "Removing": toneRunning, "Deleting": toneRunning,
}

var wordStart = regexp.MustCompile(`[a-z][A-Z][a-z]`)

// badgeOf turns a state such as WaitingForApproval into a badge with the label "Waiting for approval".
func badgeOf(state string) badge {
	label := wordStart.ReplaceAllStringFunc(state, func(letters string) string { return letters[:1] + " " + strings.ToLower(letters[1:]) })
	return badge{cmp.Or(tones[state], toneIdle), label}
}
