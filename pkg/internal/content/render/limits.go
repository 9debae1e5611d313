package render

import (
	"cmp"
	"fmt"
	"time"
)

// Limits bounds one render. A field left zero takes its value from DefaultLimits.
type Limits struct {
	// Time does not include the wait for a free child.
	Time time.Duration
	// Memory is the bytes that a child may use.
	Memory  int64
	Objects int
	// Bytes is the size of all objects, as JSON.
	Bytes int64
}

// DefaultLimits leave room for the largest public charts.
var DefaultLimits = Limits{Time: 60 * time.Second, Memory: 1 << 30, Objects: 5000, Bytes: 64 << 20}

func (l Limits) withDefaults() Limits {
	return Limits{
		Time:    cmp.Or(l.Time, DefaultLimits.Time),
		Memory:  cmp.Or(l.Memory, DefaultLimits.Memory),
		Objects: cmp.Or(l.Objects, DefaultLimits.Objects),
		Bytes:   cmp.Or(l.Bytes, DefaultLimits.Bytes),
	}
}

// CheckSize refuses objects that are larger than the limit in all.
func (l Limits) CheckSize(bytes int64) error {
	if bytes > l.Bytes {
		return l.bytesError()
	}
	return nil
}

// limitError names the limit that a render has exceeded.
type limitError string

func (e limitError) Error() string { return "the render exceeds the " + string(e) }

func (l Limits) timeError() error {
	return limitError(fmt.Sprintf("time limit of %g s", l.Time.Seconds()))
}

func (l Limits) memoryError() error {
	return limitError("memory limit of " + formatBytes(l.Memory))
}

func (l Limits) objectsError() error {
	return limitError(fmt.Sprintf("limit of %d objects", l.Objects))
}

func (l Limits) bytesError() error {
	return limitError("size limit of " + formatBytes(l.Bytes))
}

func formatBytes(n int64) string {
	switch {
	case n%(1<<30) == 0:
		return fmt.Sprintf("%d GiB", n>>30)
	case n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}
