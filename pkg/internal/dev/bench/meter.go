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
	// samplePause spaces the looks at memory.
	samplePause = 500 * time.Millisecond
	// clockTick is the unit of the CPU times in /proc.
	clockTick = 10 * time.Millisecond

	sandboxProgram = "convoy-sandbox"
	benchProgram   = "bench"
)

// usage is that of a program, with its children.
type usage struct {
	cpu      time.Duration
	resident int
}

// usages are by program.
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

// toolOf gives Kubernetes the sandbox's own process, which holds its etcd and the Git server.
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

// sample reads what this process and all below it have used so far.
func sample() (usages, error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	children, self := map[int][]procfs.ProcStat{}, procfs.ProcStat{}
	for _, proc := range procs {
		// A process may end at any time.
		if stat, err := proc.Stat(); err == nil && stat.PID == os.Getpid() {
			self = stat
		} else if err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	// The children that have ended are helm's, but for what was over before a measurement began.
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

// programOf names a child of this process or of the sandbox. The name in its stat is cut short.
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

// stolenTime is for each core, since the machine started.
func stolenTime() (time.Duration, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	stat, err := proc.Stat()
	return time.Duration(stat.CPUTotal.Steal / float64(max(len(stat.CPU), 1)) * float64(time.Second)), err
}

// cost is what a piece of work took.
type cost struct {
	began time.Time
	took  time.Duration
	// used holds the CPU time that was spent, and the memory at the moment when the tool held the most.
	used usages
	// stolen is the share of the cores' time that a virtual machine's host kept from it.
	stolen float64
	// writes are filled in by addWrites.
	writes map[string]int
}

func (c cost) allWrites() (sum int) {
	for _, count := range c.writes {
		sum += count
	}
	return sum
}

// meter does a tool's work, and returns its cost.
func meter(ctx context.Context, tool string, work func(context.Context) error) (cost, error) {
	before, err := sample()
	stolenBefore, stolenErr := stolenTime()
	if err := errors.Join(err, stolenErr); err != nil {
		return cost{}, err
	}
	began, done, peak := time.Now(), make(chan error, 1), before
	var took time.Duration
	go func() {
		err := work(ctx)
		took = time.Since(began)
		done <- err
	}()
	for ended := false; ; {
		select {
		case err = <-done:
			if ended = true; err != nil {
				return cost{}, err
			}
		case <-time.After(samplePause):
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
			return cost{began: began, took: took, used: now, stolen: ratio(stolen-stolenBefore, took)}, err
		}
	}
}
