package operations

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	etcdutl "go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/etcdmember"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// observations records what happened, as seen from outside convoy: the writes that were acknowledged, and the Pods of the hooks.
type observations struct {
	mutex   sync.Mutex
	written []string
	runs    map[run]int
}

type run struct{ namespace, hook, sync string }

func (l *observations) watchPods(i *installation) {
	pods := informers.NewSharedInformerFactory(i.Kube, 0).Core().V1().Pods().Informer()
	_, err := pods.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(obj any) {
		pod := obj.(*corev1.Pod)
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.runs[run{pod.Namespace, pod.Labels[core.LabelHookName], pod.Annotations["sync"]}]++
	}})
	require.NoError(i.t, err)
	go pods.RunWithContext(i.t.Context())
	i.await("the Pod informer to sync", pods.HasSynced)
}

// write keeps creating objects until the returned function is called.
func (l *observations) write(a *harness.App) (stop func()) {
	ctx, cancel := context.WithCancel(a.T.Context())
	var writer wait.Group
	writer.Start(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			obj := &extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, GenerateName: "written-"}}
			if a.Client.Create(ctx, obj) == nil {
				l.mutex.Lock()
				defer l.mutex.Unlock()
				l.written = append(l.written, obj.Name)
			}
		}, harness.PollInterval)
	})
	return func() {
		cancel()
		writer.Wait()
	}
}

func (l *observations) read() (written []string, runs map[run]int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.written), maps.Clone(l.runs)
}

// lost returns the names of the objects whose creation was acknowledged, but which do not exist.
func (l *observations) lost(a *harness.App) []string {
	written, _ := l.read()
	missing := sets.New(written...)
	var stored extensions.HealthRuleSetList
	a.Eventually("the API to respond", func() bool { return a.Client.List(a.T.Context(), &stored) == nil })
	for _, obj := range stored.Items {
		missing.Delete(obj.Name)
	}
	return sets.List(missing)
}

func (l *observations) repeated() map[run]int {
	_, runs := l.read()
	maps.DeleteFunc(runs, func(_ run, count int) bool { return count == 1 })
	return runs
}

func (i *installation) member(isLeader bool) (found *replica) {
	i.await("all members of etcd to follow one leader", func() bool {
		ctx, cancel := context.WithTimeout(i.t.Context(), requestTimeout)
		defer cancel()
		found = nil
		for _, member := range i.members {
			status, err := i.etcd.Status(ctx, member.url)
			if err != nil || status.Leader == 0 {
				return false
			}
			if isLeader == (status.Leader == status.Header.MemberId) {
				found = member
			}
		}
		return found != nil
	})
	return found
}

func (i *installation) leader(program string) *replica {
	var leaders []*replica
	i.await("one "+program+" to lead, and one to stand by", func() bool {
		leaders = nil
		for _, replica := range i.replicas[program] {
			page := scrapeURL(i.Sandbox, replica.url)
			if isLeader, _ := page.sum("leader_election_master_status"); isLeader == 1 {
				leaders = append(leaders, replica)
			} else if !page.has("convoy_syncs_total") || page.has("convoy_release_condition") {
				return false
			}
		}
		return len(leaders) == 1
	})
	return leaders[0]
}

// loadTest is an installation in which Releases are synced and objects are written.
type loadTest struct {
	*installation
	observations
	apps []*harness.App
	sync int64
}

var loadTestHooks = []string{"first", "second", "third", "last"}

func newLoadTest(t *testing.T) *loadTest {
	r := &loadTest{installation: install(t), observations: observations{runs: map[run]int{}}, sync: 1}
	r.watchPods(r.installation)
	hooks := core.ReleaseLifecycle{PostSync: []core.LifecycleHookSpec{gate(loadTestHooks[3])}}
	for weight, name := range loadTestHooks[:3] {
		hooks.PreSync = append(hooks.PreSync, gate(name))
		hooks.PreSync[weight].Weight = int32(weight)
	}
	for range 2 {
		r.apps = append(r.apps, r.NewApp(t))
		deploy(r.apps[len(r.apps)-1], hooks)
	}
	return r
}

// killDuringSync starts a sync, and kills a replica after the first hook has started. It checks that the other replicas finish
// the sync and accept more writes.
func (r *loadTest) killDuringSync(target *replica) {
	r.sync++
	for _, a := range r.apps {
		a.CommitWithoutPoll(version(r.sync))
	}
	for _, a := range r.apps {
		a.Eventually("the API to accept the reconcile annotation", func() bool {
			_, err := a.Kubectl("annotate", "--overwrite", "gitrepository", harness.RepositoryName, fmt.Sprint(core.AnnotationReconcileRequestedAt, "=", r.sync))
			return err == nil
		})
	}
	last := r.apps[len(r.apps)-1]
	r.await("a hook to start", func() bool {
		_, runs := r.read()
		return runs[run{last.Namespace, loadTestHooks[0], fmt.Sprint(r.sync)}] > 0
	})
	r.whileKilled(target, func() {
		killed := time.Now()
		before, _ := r.read()
		for _, a := range r.apps {
			a.AwaitReady(r.sync)
		}
		r.await("more writes", func() bool {
			written, _ := r.read()
			return len(written) > len(before)+5
		})
		r.t.Logf("Sync %d finished without %s, %.1fs after that replica was killed", r.sync, target.Name, time.Since(killed).Seconds())
		assert.Empty(r.t, r.lost(last), "writes were lost while %s was down", target.Name)
	})
}

func TestReplicasTakeOverAndNothingIsLostOrRepeated(t *testing.T) {
	r := newLoadTest(t)
	a := r.apps[0]
	stopWriting := r.write(r.NewApp(t))
	defer stopWriting()

	r.killDuringSync(r.member(false))
	r.killDuringSync(r.member(true))
	// Kill both API servers in turn. After the first has been down, the second has all the connections, whichever had them
	// before.
	for _, server := range r.replicas[apiServer] {
		r.awaitAPIServers()
		r.killDuringSync(server)
	}
	r.killDuringSync(r.leader(controllerManager))
	backup := r.saveEtcd()
	r.killDuringSync(r.leader(hookExecutor))
	stopWriting()

	written, runs := r.read()
	t.Log(len(written), "writes were acknowledged, and", len(runs), "hooks ran")
	assert.Empty(t, r.repeated())
	assert.Len(t, runs, len(r.apps)*len(loadTestHooks)*int(r.sync))

	// Show that the checks can fail. They count a manual retry as a repeated run, and the restore below loses the writes since
	// the snapshot.
	require.NoError(t, a.RequestHookAction(core.ActionRetry, a.AwaitState(core.PhasePostSync, loadTestHooks[3], core.HookSucceeded).Reference()))
	r.await("the second run", func() bool { return len(r.repeated()) == 1 })

	informer := watch(a)
	informer.await(a, 1, r.sync)
	r.restoreEtcd(backup)
	a.AwaitAPI()
	assert.NotEmpty(t, r.lost(a))
	for _, a := range r.apps {
		a.AwaitReason(core.ConditionApplied, core.ReasonSuspended)
		assert.Equal(t, r.sync-1, protocol.CurrentSync(a.AwaitExecutor()).Number)
	}
	informer.await(a, 1, r.sync-1)
	assert.False(t, informer.sawUnsuspended.Load())
	assert.Len(t, r.repeated(), 1)

	var names []string
	for _, program := range programs {
		for _, replica := range r.replicas[program] {
			names = append(names, loggers(t, filepath.Join(r.Dir, "logs", replica.Name+".log"))...)
		}
	}
	assert.Contains(t, names, "etcd-client")
}

func (i *installation) saveEtcd() string {
	file := filepath.Join(i.Dir, "backup")
	_, err := etcdutl.NewV3(zap.NewNop()).Save(i.t.Context(), clientv3.Config{Endpoints: []string{i.member(true).url}}, file)
	require.NoError(i.t, err)
	return file
}

// restoreEtcd restores a snapshot as docs/backup.md describes.
func (i *installation) restoreEtcd(file string) {
	stopped := slices.Concat(i.replicas[apiServer], i.members)
	for _, replica := range stopped {
		replica.supervisor.Stop()
	}
	for _, server := range i.replicas[apiServer] {
		server.Args = append(server.Args, "--restore-id=first")
	}
	for _, member := range i.members {
		dir := filepath.Join(i.Dir, member.Name)
		require.NoError(i.t, os.RemoveAll(dir))
		require.NoError(i.t, etcdutl.NewV3(zap.NewNop()).Restore(etcdutl.RestoreConfig{
			SnapshotPath: file, OutputDataDir: dir, RevisionBump: 1e9, MarkCompacted: true,
			Name: member.Name, PeerURLs: []string{etcdmember.PeerURL(member.Name, i.etcdCluster)}, InitialCluster: i.etcdCluster,
		}))
	}
	for _, replica := range slices.Backward(stopped) {
		require.NoError(i.t, replica.supervisor.Start(replica.Program))
	}
	i.awaitAPIServers()
}
