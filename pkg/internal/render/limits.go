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

// Check refuses a number of objects, or their size, past the limits.
func (l Limits) Check(objects int, bytes int64) error {
	switch {
	case objects > l.Objects:
		return l.objectsError()
	case bytes > l.Bytes:
		return l.bytesError()
	}
	return nil
}

func (l Limits) timeError() error {
	return fmt.Errorf("the render exceeds the time limit of %g s", l.Time.Seconds())
}

func (l Limits) memoryError() error {
	return fmt.Errorf("the render exceeds the memory limit of %s", formatBytes(l.Memory))
}

func (l Limits) objectsError() error {
	return fmt.Errorf("the render exceeds the limit of %d objects", l.Objects)
}

func (l Limits) bytesError() error {
	return fmt.Errorf("the render exceeds the size limit of %s", formatBytes(l.Bytes))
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
