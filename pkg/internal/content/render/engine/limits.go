package engine

import (
	"cmp"
	"fmt"
	"time"
)

// Limits are the limits of one render. A field that is zero gets its value from DefaultLimits.
type Limits struct {
	// Time does not include the wait for a free child.
	Time time.Duration
	// Memory is the number of bytes that a child may use.
	Memory  int64
	Objects int
	// Bytes is the maximum total size of all objects, as JSON.
	Bytes int64
}

// DefaultLimits are high enough for the largest public charts.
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

// CheckSize returns an error if the total size of a render's objects exceeds the limit.
func (l Limits) CheckSize(bytes int64) error {
	if bytes > l.Bytes {
		return l.BytesError()
	}
	return nil
}

// LimitError names the limit that a render has exceeded.
type LimitError string

func (e LimitError) Error() string { return "the render exceeds the " + string(e) }

func newLimitError(limit, flag string) LimitError {
	return LimitError(limit + " (controller manager flag " + flag + ")")
}

// TimeError returns the error for a render that has taken too long.
func (l Limits) TimeError() error {
	return newLimitError(fmt.Sprintf("time limit of %g s", l.Time.Seconds()), "--max-render-time")
}

// MemoryError returns the error for a render that has used too much memory.
func (l Limits) MemoryError() error {
	return newLimitError("memory limit of "+formatBytes(l.Memory), "--max-render-memory")
}

func (l Limits) objectsError() error {
	return newLimitError(fmt.Sprintf("limit of %d objects", l.Objects), "--max-render-objects")
}

// BytesError returns the error for a render that is too large.
func (l Limits) BytesError() error {
	return newLimitError("size limit of "+formatBytes(l.Bytes), "--max-render-size")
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
