// Command bench times convoy on sandboxes, beside its peers and at scale. docs/benchmark.md has the method. It needs Linux.
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// options are the command's flags.
type options struct {
	fleet       int
	tools       []string
	sandboxArgs []string
	dir         string
	breakdown   bool
}

var scenarios = map[string]func(context.Context, *options) error{
	"peers":    comparePeers,
	"growth":   measureGrowth,
	"thousand": measureThousand,
	"objects":  measureObjects,
}

func main() {
	log.SetFlags(log.Ltime)
	ctrllog.SetLogger(logr.Discard())
	var o options
	pflag.IntVar(&o.fleet, "fleet", 200, "How many releases make a fleet. thousand takes 5 times as many, and growth 10 times.")
	pflag.StringSliceVar(&o.tools, "tools", []string{floorTool, helmTool, convoyTool}, "Whom peers runs.")
	pflag.StringArrayVar(&o.sandboxArgs, "arg", nil, "A further argument for a program of the sandbox, as in convoy-hook-executor=--workers=4.")
	pflag.StringVar(&o.dir, "dir", "", "Where the sandboxes go, and stay. By default they are temporary.")
	pflag.BoolVar(&o.breakdown, "breakdown", false, "Also show CPU and memory by program, and writes by resource.")
	pflag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, &o, pflag.Args())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o *options, names []string) error {
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return scenarios[name] == nil }) {
		return fmt.Errorf("name one or more of %s", strings.Join(slices.Sorted(maps.Keys(scenarios)), ", "))
	}
	if o.fleet < 1 {
		return fmt.Errorf("--fleet is %d, and must be at least 1", o.fleet)
	}
	for _, name := range names {
		if err := scenarios[name](ctx, o); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
