// Package shards tests Releases whose namespaces belong to different shards. Two replicas of each controller share three shards.
// The sandbox has no node, so each test decides when a hook's Pod exits.
package shards

import (
	"context"
	"fmt"
	"os"
	"testing"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const shardCount = 3

var (
	sandbox     harness.Sandbox
	controllers *harness.Controllers
)

// testsWithControllers starts the replicas once the sandbox is running.
type testsWithControllers struct{ *testing.M }

func (m testsWithControllers) Run() int {
	var err error
	controllers, err = sandbox.StartControllers(context.Background(), 2, shardCount,
		"--leader-elect-lease-duration=8s", "--leader-elect-renew-deadline=6s", "--leader-elect-retry-period=250ms")
	defer controllers.Stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.M.Run()
}

func TestMain(m *testing.M) {
	harness.Main(testsWithControllers{m}, &sandbox, append([]string{"--node=none"}, harness.IdleControllers...)...)
}

func appIn(t *testing.T, index int) *harness.App {
	return sandbox.NewAppIn(t, shard.Shard{Index: index, Count: shardCount})
}

// twoApps returns Apps of two shards. The second has its own GitRepository for the repository of the first, and polls it only
// when it is asked to.
func twoApps(t *testing.T, files harness.Files) (first, second *harness.App) {
	t.Parallel()
	first, second = appIn(t, 1), appIn(t, 2)
	first.Commit(files)
	for _, a := range []*harness.App{first, second} {
		a.MustKubectl("patch", "gitrepositories.source.convoy.kumodo.io", harness.RepositoryName, "--type=merge",
			fmt.Sprintf(`--patch={"spec":{"url":%q,"interval":"1h"}}`, sandbox.GitURL+"/"+first.Namespace))
		a.Eventually("the GitRepository to be polled", func() bool {
			var repository source.GitRepository
			return a.Exists(harness.RepositoryName, &repository) && repository.Status.ObservedGeneration == repository.Generation
		})
	}
	return first, second
}

// newRelease returns a Release that deploys a directory to the namespace of another App.
func newRelease(a, target *harness.App, dir string, preSync ...core.LifecycleHookSpec) *core.Release {
	release := a.NewRelease(core.ReleaseLifecycle{PreSync: preSync})
	release.Spec.Content.Manifests.Paths, release.Spec.TargetNamespace = []string{dir}, target.Namespace
	return release
}

func migration() core.LifecycleHookSpec {
	return harness.Pod("migrate", "true")
}
