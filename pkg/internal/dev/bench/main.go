// Command bench measures convoy in sandboxes, in comparison with other tools and with many Releases. docs/benchmark.md
// describes the method. It runs only on Linux.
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

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/etcdmember"
)

// options are the command's flags.
type options struct {
	fleet       int
	tools       []string
	sandboxArgs []string
	replicaArgs []string
	dir         string
	breakdown   bool
	headless    bool
	chart, set  string

	// The remaining fields are set by scenarios, and not by flags.

	// simulatesNode has the Job controller and a simulated node run the Jobs. By default, the benchmark completes them itself.
	simulatesNode bool
	// sandboxFlags are passed to convoy-sandbox.
	sandboxFlags []string
}

var scenarios = map[string]func(context.Context, *options) error{
	"peers":    comparePeers,
	"large":    compareLarge,
	"busy":     measureBusy,
	"commit":   measureCommits,
	"shards":   measureShards,
	"chain":    measureChain,
	"policy":   measurePolicy,
	"fleet":    measureFleet,
	"growth":   measureGrowth,
	"thousand": measureThousand,
	"objects":  measureObjects,
	"page":     measurePage,
}

func main() {
	etcdmember.RunIfAsked()
	log.SetFlags(log.Ltime)
	ctrllog.SetLogger(logr.Discard())
	var o options
	pflag.IntVar(&o.fleet, "fleet", 200, "The number of releases to install concurrently. The scenarios thousand, commit and policy install 5 times as many, growth 10 times as many, and shards both 5 and 50 times as many.")
	pflag.StringSliceVar(&o.tools, "tools", []string{floorTool, helmTool, convoyTool}, "The tools that the scenarios peers and large compare. floor is a plain client that only creates the objects.")
	pflag.StringArrayVar(&o.sandboxArgs, "arg", nil, "An extra argument for a program in the sandbox, such as convoy-hook-executor=--workers=4.")
	pflag.StringArrayVar(&o.replicaArgs, "replica-arg", nil, "An extra argument for each replica of both controllers in the scenario shards, such as --workers=4.")
	pflag.StringVar(&o.dir, "dir", "", "An existing directory in which to create and keep the sandboxes. By default, they are deleted after a successful run.")
	pflag.BoolVar(&o.breakdown, "breakdown", false, "Also show CPU and memory by program, and writes by resource.")
	pflag.BoolVar(&o.headless, "headless", false, "Give the Service of the small chart no cluster IP. kube-apiserver takes longer to allocate one with every Service that exists.")
	pflag.StringVar(&o.chart, "chart", "", "The directory of a chart that the scenario large installs instead of the generated one. It must contain its dependencies.")
	pflag.StringVar(&o.set, "set", "operator.logLevel=debug", "The value that the scenario large changes in its upgrade, as KEY=VALUE.")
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
		return fmt.Errorf("specify one or more of these scenarios: %s", strings.Join(slices.Sorted(maps.Keys(scenarios)), ", "))
	}
	if o.fleet < 1 {
		return fmt.Errorf("--fleet must be at least 1, but is %d", o.fleet)
	}
	for _, name := range names {
		if err := scenarios[name](ctx, o); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
