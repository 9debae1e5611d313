package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/containerlogs"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/kube/tree"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// podPollInterval is how often a command that follows logs looks for new Pods and restarted containers.
const podPollInterval = 2 * time.Second

// WorkloadLogsOptions configures WorkloadLogs.
type WorkloadLogsOptions struct {
	containerlogs.Options
	// Object selects one object of the Release's tree. If it is nil, all of the Release's Pods are read.
	Object *core.ResourceSelector
	// Target connects to the Release's target cluster. It is nil for the cluster that has the Release.
	Target *rest.Config
	// Servers has the URL of the server of each context in the user's kubeconfig. It is used only to suggest a context.
	Servers map[string]string
}

// WorkloadLogs prints the logs of the Pods below a Release's objects. It finds and reads the Pods with the user's own credentials,
// so it also works while the controller manager is down.
func (c *Client) WorkloadLogs(ctx context.Context, name string, options WorkloadLogsOptions) error {
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	if options.Target == nil {
		if err := c.checkNotAgentless(ctx, release, options.Servers); err != nil {
			return err
		}
		options.Target = c.Config
	}
	finder := &podFinder{client: c, release: release, object: options.Object}
	if finder.cluster, err = target.ForUser(ctx, options.Target); err != nil {
		return err
	}
	found, err := finder.find(ctx)
	if err != nil {
		return err
	}
	pods := found.pods()
	if err := found.explainNoPods(release, options.Object); err != nil && (!options.Follow || len(found.warnings) > 0 || !found.exists()) {
		return err
	}
	for _, warning := range found.warnings {
		c.warn("some Pods may be missing: %s", warning)
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	isOnePod := len(found.nodes) == 1 && found.nodes[0].Pod != nil
	printer := containerlogs.NewPrinter(finder.cluster.Core, c.Out, c.warn, options.Options, isOnePod)
	if options.Follow {
		if len(pods) == 0 {
			c.warn("there are no Pods yet; waiting for them")
		}
		return finder.follow(ctx, found, printer)
	}
	return printer.Print(ctx, pods)
}

// checkNotAgentless accepts a Cluster that the user cannot read. The Pods of another Release are still never read, because the
// objects must have this Release's UID in their label.
func (c *Client) checkNotAgentless(ctx context.Context, release *core.Release, servers map[string]string) error {
	cluster, err := c.Convoy.Clusters(c.Namespace).Get(ctx, release.Spec.ClusterRef.Name, metav1.GetOptions{})
	if isAgentless := err == nil && cluster.Spec.Agentless != nil; !isAgentless {
		return nil
	}
	contexts := slices.Sorted(maps.Keys(servers))
	suggestion := "CONTEXT"
	if i := slices.IndexFunc(contexts, func(name string) bool { return servers[name] != "" && servers[name] == cluster.Status.Server }); i >= 0 {
		suggestion = contexts[i]
	}
	return fmt.Errorf("release/%s deploys to Cluster %q, which is another cluster, and logs are read with your own credentials; "+
		"to use a context of your kubeconfig for that cluster, add: --target-context=%s", release.Name, cluster.Name, suggestion)
}

// podFinder finds the Pods of a Release in its target cluster.
type podFinder struct {
	client  *Client
	release *core.Release
	object  *core.ResourceSelector
	cluster *target.Target
	// health lists the objects of the current sync. It is read again only after a new sync has begun.
	health *core.ReleaseHealth
}

func (f *podFinder) find(ctx context.Context) (found foundPods, err error) {
	if f.health == nil {
		health, err := f.client.releases().GetHealth(ctx, f.release.Name, metav1.GetOptions{})
		if err != nil {
			return found, err
		}
		f.health = health
	}
	reader, roots := &tree.Reader{Target: f.cluster, Release: f.release.UID}, tree.Roots(f.health.Objects)
	if f.object != nil {
		found.nodes = reader.ReadSelected(ctx, roots, *f.object)
	} else {
		found.nodes = reader.Read(ctx, slices.DeleteFunc(roots, func(root *tree.Node) bool { return !root.MayHavePods() }))
	}
	found.warnings = reader.Warnings()
	return found, nil
}

// follow streams logs until nothing that was selected can start another container. It outlasts an outage of either cluster.
func (f *podFinder) follow(ctx context.Context, found foundPods, printer *containerlogs.Printer) error {
	lastProblem := strings.Join(found.warnings, "; ")
	for {
		if err := printer.Follow(ctx, found.pods(), time.Now()); err != nil {
			return err
		}
		if found.isOver(f.object != nil) {
			return printer.Wait()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(podPollInterval):
		}
		latest, err := f.client.getRelease(ctx, f.release.Name)
		if isObjectNotFound(err) || err == nil && latest.UID != f.release.UID {
			return errReleaseDeleted
		}
		if err == nil {
			if protocol.CurrentSync(latest).Number != protocol.CurrentSync(f.release).Number {
				f.release, f.health = latest, nil
			}
			found, err = f.find(ctx)
		}
		problem := strings.Join(found.warnings, "; ")
		if err != nil {
			found, problem = foundPods{warnings: []string{err.Error()}}, err.Error()
		}
		if problem != "" && problem != lastProblem {
			f.client.warn("cannot look for new Pods, retrying: %s", problem)
		}
		lastProblem = problem
	}
}
