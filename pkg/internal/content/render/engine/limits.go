package engine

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

// WithDefaults fills in the fields that are zero.
func (l Limits) WithDefaults() Limits {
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
		return l.BytesError()
	}
	return nil
}

// LimitError names the limit that a render has exceeded.
type LimitError string

func (e LimitError) Error() string { return "the render exceeds the " + string(e) }

// TimeError returns the error for a render that has taken too long.
func (l Limits) TimeError() error {
	return LimitError(fmt.Sprintf("time limit of %g s", l.Time.Seconds()))
}

// MemoryError returns the error for a render that has used too much memory.
func (l Limits) MemoryError() error {
	return LimitError("memory limit of " + formatBytes(l.Memory))
}

func (l Limits) objectsError() error {
	return LimitError(fmt.Sprintf("limit of %d objects", l.Objects))
}

// BytesError returns the error for a render that is too large.
func (l Limits) BytesError() error {
	return LimitError("size limit of " + formatBytes(l.Bytes))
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
