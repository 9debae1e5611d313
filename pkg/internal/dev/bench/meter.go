package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

const (
	// sampleInterval is the time between two samples of memory usage.
	sampleInterval = 500 * time.Millisecond
	// clockTick is the unit of the CPU times in /proc.
	clockTick = 10 * time.Millisecond

	sandboxProgram = "convoy-sandbox"
	benchProgram   = "bench"
)

// usage is the CPU time and resident memory of a program, including its child processes.
type usage struct {
	cpu      time.Duration
	resident int
}

// usages maps the name of a program to its usage.
type usages map[string]usage

// of sums the usage of the programs that belong to a tool.
func (u usages) of(tool string) (sum usage) {
	for program, used := range u {
		if toolOf(program) == tool {
			sum.cpu, sum.resident = sum.cpu+used.cpu, sum.resident+used.resident
		}
	}
	return sum
}

// toolOf returns the tool that a program's usage is attributed to. The sandbox process counts as Kubernetes, because it runs
// the etcd of Kubernetes and the Git server.
func toolOf(program string) string {
	switch {
	case program == benchProgram:
		return floorTool
	case program == helmTool:
		return helmTool
	case strings.HasPrefix(program, "convoy-") && program != sandboxProgram:
		return convoyTool
	default:
		return kubernetesTool
	}
}

// sample reads the usage so far of this process and all of its descendants.
func sample() (usages, error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	children, self := map[int][]procfs.ProcStat{}, procfs.ProcStat{}
	for _, proc := range procs {
		// Errors are ignored, because a process may exit at any time.
		if stat, err := proc.Stat(); err == nil && stat.PID == os.Getpid() {
			self = stat
		} else if err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	// The CPU time of exited children is attributed to Helm. All other children exit before a measurement starts, so their time
	// is subtracted again.
	used := usages{
		benchProgram: {cpu: time.Duration(self.UTime+self.STime) * clockTick, resident: self.ResidentMemory()},
		helmTool:     {cpu: time.Duration(self.CUTime+self.CSTime) * clockTick},
	}
	var add func(stat procfs.ProcStat, program string)
	add = func(stat procfs.ProcStat, program string) {
		if program == "" || program == sandboxProgram {
			program = programOf(stat, program)
		}
		ticks := int(stat.UTime+stat.STime) + stat.CUTime + stat.CSTime
		used[program] = usage{used[program].cpu + time.Duration(ticks)*clockTick, used[program].resident + stat.ResidentMemory()}
		for _, child := range children[stat.PID] {
			add(child, program)
		}
	}
	for _, child := range children[self.PID] {
		add(child, "")
	}
	return used, nil
}

// programOf returns the program name of a child of this process or of the sandbox. It uses the path of the executable, because
// the name in /proc/PID/stat is truncated.
func programOf(stat procfs.ProcStat, parent string) string {
	proc, err := procfs.NewProc(stat.PID)
	var path string
	if err == nil {
		path, err = proc.Executable()
	}
	switch name := filepath.Base(path); {
	case parent == "" && name != sandboxProgram:
		return helmTool
	case err != nil || !strings.HasPrefix(name, "convoy-") && !strings.HasPrefix(name, "kube-"):
		return sandboxProgram
	default:
		return name
	}
}

// stolenTime returns the average CPU steal time per core since the machine started.
func stolenTime() (time.Duration, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	stat, err := proc.Stat()
	return time.Duration(stat.CPUTotal.Steal / float64(max(len(stat.CPU), 1)) * float64(time.Second)), err
}

// cost is the time and the resources that a piece of work used.
type cost struct {
	startedAt time.Time
	duration  time.Duration
	// untilHalf is the time until half of the releases were installed. Only installFleet sets it.
	untilHalf time.Duration
	// used contains the CPU time of the work, and the memory at the moment of the tool's peak memory usage.
	used usages
	// stolen is the fraction of CPU time that the hypervisor gave to other virtual machines.
	stolen float64
	// writes is filled in by addWrites.
	writes map[string]int
}

func (c cost) allWrites() (sum int) {
	for _, count := range c.writes {
		sum += count
	}
	return sum
}

// meter runs the work of a tool, and returns its cost without the writes.
func meter(ctx context.Context, tool string, work func(context.Context) error) (cost, error) {
	before, err := sample()
	stolenBefore, stolenErr := stolenTime()
	if err := errors.Join(err, stolenErr); err != nil {
		return cost{}, err
	}
	startedAt, done, peak := time.Now(), make(chan error, 1), before
	var duration time.Duration
	go func() {
		err := work(ctx)
		duration = time.Since(startedAt)
		done <- err
	}()
	for ended := false; ; {
		select {
		case err = <-done:
			if ended = true; err != nil {
				return cost{}, err
			}
		case <-time.After(sampleInterval):
		}
		now, err := sample()
		if err != nil {
			return cost{}, err
		}
		if now.of(tool).resident > peak.of(tool).resident {
			peak = now
		}
		if ended {
			for program, used := range now {
				now[program] = usage{used.cpu - before[program].cpu, peak[program].resident}
			}
			stolen, err := stolenTime()
			return cost{startedAt: startedAt, duration: duration, used: now, stolen: ratio(stolen-stolenBefore, duration)}, err
		}
	}
}
