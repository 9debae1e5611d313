package plugin

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const memoryCheckInterval = 100 * time.Millisecond

// watchMemory ends a command whose processes together hold more than the limit. A limit on address space would be
// exact, but the runtimes of Go, Java and Node reserve far more of it than they use.
func watchMemory(ctx context.Context, limit int64, end context.CancelCauseFunc) {
	for ticks := time.Tick(memoryCheckInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if memoryOfGroup() > limit {
				end(ErrMemory)
			}
		}
	}
}

// memoryOfGroup sums the resident memory of the other processes in this one's group. It is zero where there is no /proc.
func memoryOfGroup() (total int64) {
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		if group, err := syscall.Getpgid(process.PID); err != nil || group != syscall.Getpgrp() || process.PID == os.Getpid() {
			continue
		}
		if stat, err := process.Stat(); err == nil {
			total += int64(stat.ResidentMemory())
		}
	}
	return total
}
