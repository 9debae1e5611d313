package window

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestCheck(t *testing.T) {
	const (
		weekend  = `{type: Deny, schedule: "0 15 * * 5", duration: 65h, timeZone: Europe/Berlin, reason: weekend}`
		holidays = `{type: Deny, from: "2026-12-20T00:00:00Z", until: "2027-01-04T00:00:00Z"}`
		office   = `{type: Allow, schedule: "0 9 * * 1-5", duration: 8h}`
		night    = `{type: Deny, schedule: "30 2 * * *", duration: 20m, timeZone: Europe/Berlin}`
		open     = "open"
		never    = "never"
	)
	for name, test := range map[string]struct {
		// lists has the windows of each list.
		lists []string
		now   string
		// want is when the lists allow a sync.
		want string
	}{
		"no windows":                          {[]string{""}, "2026-06-05T13:00:00Z", open},
		"just before a Deny window":           {[]string{weekend}, "2026-06-05T12:59:59Z", open},
		"at the start of a Deny window":       {[]string{weekend}, "2026-06-05T13:00:00Z", "2026-06-08T06:00:00Z"},
		"at the end of a Deny window":         {[]string{weekend}, "2026-06-08T06:00:00Z", open},
		"in winter":                           {[]string{weekend}, "2026-01-09T13:30:00Z", open},
		"after the clocks went forward":       {[]string{weekend}, "2026-03-30T06:30:00Z", "2026-03-30T07:00:00Z"},
		"after the clocks went back":          {[]string{weekend}, "2026-10-26T05:30:00Z", "2026-10-26T06:00:00Z"},
		"a start that the clocks skip":        {[]string{night}, "2026-03-29T01:10:00Z", "2026-03-29T01:20:00Z"},
		"a start that the clocks repeat":      {[]string{night}, "2026-10-25T01:40:00Z", "2026-10-25T01:50:00Z"},
		"a skipped midnight":                  {[]string{`{type: Deny, schedule: "0 0 * * *", duration: 1h, timeZone: America/Santiago}`}, "2026-09-06T04:10:00Z", "2026-09-06T05:00:00Z"},
		"the last day of a distant leap year": {[]string{`{type: Allow, schedule: "0 9 2 1 *", duration: 1h, timeZone: Europe/Berlin}`}, "2040-12-31T12:00:00Z", "2041-01-02T08:00:00Z"},
		"before a single window":              {[]string{holidays}, "2026-12-19T23:59:59Z", open},
		"in a single window":                  {[]string{holidays}, "2026-12-24T00:00:00Z", "2027-01-04T00:00:00Z"},
		"overlapping Deny windows":            {[]string{holidays + "," + weekend}, "2026-12-24T00:00:00Z", "2027-01-04T07:00:00Z"},
		"in an Allow window":                  {[]string{office}, "2026-06-05T10:00:00Z", open},
		"outside an Allow window":             {[]string{office}, "2026-06-05T17:00:00Z", "2026-06-08T09:00:00Z"},
		"one open Allow window is enough":     {[]string{office + `, {type: Allow, until: "2027-01-01T00:00:00Z"}`}, "2026-06-06T10:00:00Z", open},
		"Deny wins":                           {[]string{office + "," + weekend}, "2026-06-05T14:00:00Z", "2026-06-08T09:00:00Z"},
		"every list must agree":               {[]string{office, `{type: Allow, schedule: "0 16 * * *", duration: 2h}`}, "2026-06-04T10:00:00Z", "2026-06-04T16:00:00Z"},
		"lists that never agree":              {[]string{office, `{type: Allow, schedule: "0 20 * * *", duration: 1h}`}, "2026-06-04T10:00:00Z", never},
		"an Allow window that is over":        {[]string{`{type: Allow, until: "2026-01-01T00:00:00Z"}`}, "2026-06-04T10:00:00Z", never},
		"a Deny window without an end":        {[]string{`{type: Deny, from: "2026-01-01T00:00:00Z"}`}, "2026-06-04T10:00:00Z", never},
		"a window that cannot be read":        {[]string{`{type: Allow, schedule: "* * * * *", duration: 1h, timeZone: Mars/Base}`}, "2026-06-04T10:00:00Z", never},
	} {
		t.Run(name, func(t *testing.T) {
			lists := make([]List, len(test.lists))
			for i, text := range test.lists {
				require.NoError(t, yaml.UnmarshalStrict([]byte("["+text+"]"), &lists[i].Windows))
			}
			now, err := time.Parse(time.RFC3339, test.now)
			require.NoError(t, err)
			switch closure := Check(lists, now); {
			case closure == nil:
				assert.Equal(t, test.want, open)
			case closure.Opens.IsZero():
				assert.Equal(t, test.want, never)
			default:
				assert.Equal(t, test.want, closure.Opens.UTC().Format(time.RFC3339))
			}
		})
	}
}

func TestCheckScheduleAndZone(t *testing.T) {
	for _, text := range []string{"", "* * * *", "0 0 30 2 *", "TZ=UTC", "CRON_TZ=UTC * * * * *", "@every 1h", "61 * * * *"} {
		require.Error(t, CheckSchedule(text), text)
	}
	require.NoError(t, CheckSchedule("0 0 29 FEB *"))
	for _, name := range []string{"Local", "Berlin", "../etc/passwd"} {
		_, err := LoadZone(name)
		require.Error(t, err, name)
	}
}
