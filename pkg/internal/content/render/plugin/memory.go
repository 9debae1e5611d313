package plugin

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const memoryCheckInterval = 100 * time.Millisecond

// watchMemory cancels a command when its processes together use more memory than the limit. A limit on the address space would be
// exact, but the Go, Java and Node runtimes reserve far more address space than they use.
func watchMemory(ctx context.Context, limit int64, cancel context.CancelCauseFunc) {
	for ticks := time.Tick(memoryCheckInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if processGroupMemory() > limit {
				cancel(ErrMemory)
			}
		}
	}
}

// processGroupMemory returns the total resident memory of the other processes in this process's group. It returns
// zero on systems without /proc.
func processGroupMemory() (total int64) {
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
