package window

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // convoy's image has no database of time zones.

	"github.com/robfig/cron/v3"
)

// schedule is the start times of a recurring window.
type schedule struct {
	cron.Schedule
	zone *time.Location
}

var parser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

// CheckSchedule returns an error unless the text is a cron expression with five fields that matches some date.
func CheckSchedule(text string) error {
	parsed, err := parseSchedule(text)
	if err == nil && parsed.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return errors.New("matches no date")
	}
	return err
}

func parseSchedule(text string) (cron.Schedule, error) {
	// The library would read this prefix as a time zone, and panics if nothing follows it.
	if strings.Contains(text, "TZ=") {
		return nil, errors.New("must not name a time zone; set timeZone instead")
	}
	return parser.Parse(text)
}

// LoadZone returns a time zone by its name in the IANA database. The empty name means UTC.
func LoadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// The zone "Local" would depend on the machine.
	if err != nil || zone == time.Local {
		return nil, errors.New("is not a known time zone; use a name such as Europe/Berlin")
	}
	return zone, nil
}

// startAfter returns the first start after a time, or the zero time if there is none.
//
// The library leaves out a start whose time of day is skipped when the clocks go forward, so a Deny window would not occur on
// that day. So startAfter asks the library about one period with a fixed offset at a time, and handles the jumps itself.
func (s schedule) startAfter(after time.Time) time.Time {
	for period := after; ; {
		_, offset := period.In(s.zone).Zone()
		_, end := period.In(s.zone).ZoneBounds()
		if !end.IsZero() && !end.After(period) {
			// On the last day of some leap years, ZoneBounds returns an end that has already passed.
			end = period.Add(24 * time.Hour)
		}
		start := s.Next(after.In(time.FixedZone("", offset)))
		if start.IsZero() || end.IsZero() || start.Before(end) {
			return start
		}
		if _, nextOffset := end.In(s.zone).Zone(); start.Before(end.Add(time.Duration(nextOffset-offset) * time.Second)) {
			return end
		}
		period, after = end, end.Add(-time.Second)
	}
}
