package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset"
	"github.com/convoy-release/convoy/pkg/internal/e2e/harness"
)

// releases drives convoy.
type releases struct {
	*rig
	ready milestones
}

// convoy makes the Cluster and the GitRepository, whose interval is the default minute, and begins to watch Releases.
func (r *rig) convoy(ctx context.Context) (*releases, error) {
	all := &releases{rig: r}
	// The server would compress each event of the watch on its own.
	config := rest.CopyConfig(r.Config)
	config.DisableCompression = true
	watched := cache.NewListWatchFromClient(clientset.NewForConfigOrDie(config).CoreV1alpha1().RESTClient(), "releases", namespace, fields.Everything())
	informer := cache.NewSharedInformer(watched, &core.Release{}, 0)
	return all, errors.Join(
		r.Client.Create(ctx, &core.Cluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: harness.ClusterName},
			Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster},
		}),
		r.Client.Create(ctx, &source.GitRepository{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: harness.RepositoryName},
			Spec:       source.GitRepositorySpec{URL: r.GitURL + "/" + repository},
		}),
		follow(ctx, informer, func(release *core.Release) {
			if meta.IsStatusConditionTrue(release.Status.Conditions, core.ConditionReady) {
				all.ready.reach(release.Name)
			} else if stalled := harness.Condition(release, core.ConditionStalled); stalled.Status == metav1.ConditionTrue {
				r.fail(fmt.Errorf("%s has stalled: %s", release.Name, stalled.Message))
			}
		}),
	)
}

func (r *releases) tool() tool {
	return r.toolFor(core.HelmContent{Path: appChart})
}

func (r *releases) toolFor(chart core.HelmContent) tool {
	return tool{name: convoyTool, lanes: 16, await: r.ready.await, begin: func(ctx context.Context, name string) error {
		release := (&harness.App{Namespace: namespace, Name: name}).NewRelease(core.ReleaseLifecycle{})
		release.Spec.Content = core.Content{Type: core.ContentHelm, Helm: chart.DeepCopy()}
		release.Spec.Content.Helm.ReleaseName = name
		return r.Client.Create(ctx, release)
	}}
}

// addHook gives a Release one postSync hook, through releases/lifecycle.
func (r *releases) addHook(ctx context.Context, release, hook string) error {
	patch, err := json.Marshal(map[string]core.ReleaseLifecycle{"lifecycle": {PostSync: []core.LifecycleHookSpec{harness.Job(hook, "true")}}})
	if err != nil {
		return err
	}
	named := &core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: release}}
	return r.Client.SubResource("lifecycle").Patch(ctx, named, client.RawPatch(types.MergePatchType, patch))
}

// renders asks the controller manager how many renders it has made.
func (r *releases) renders(ctx context.Context) (uint64, error) {
	var ports struct{ ControllerManager struct{ Metrics int } }
	stored, err := os.ReadFile(filepath.Join(r.Dir, "ports.json"))
	if err == nil {
		err = json.Unmarshal(stored, &ports)
	}
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/metrics", ports.ControllerManager.Metrics), nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	series := families["convoy_render_duration_seconds"].GetMetric()
	if len(series) != 1 {
		return 0, errors.Join(errors.New("the controller manager does not count its renders"), err)
	}
	return series[0].GetHistogram().GetSampleCount(), nil
}
