// Package offline renders a Release without a cluster, for "kubectl convoy render". It gives the controller manager's renderer
// the user's files in place of the API server, and local directories in place of sources.
package offline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/hookplan"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// Input describes one render.
type Input struct {
	// Objects contains the Release, and the Cluster, sources, ConfigMaps and Secrets that it refers to.
	Objects []runtime.Object
	// Name selects the Release. It may be empty if there is only one.
	Name string
	// Namespace is the value of --namespace.
	Namespace string
	// Sources contains the local files of sources. A key is the name of a source, or NAME/CHART for one chart in a registry.
	Sources map[string]filetree.Local
	Cluster Cluster
	Upgrade bool
}

// Output is the result of a render.
type Output struct {
	Release *core.Release
	// Content is that of the Release's first sync.
	Content *revision.Content
	// HookErr describes the hooks whose conditions or templates fail with this render.
	HookErr error
}

// Render validates a Release as the API server does, and renders it as the controller manager does.
func Render(ctx context.Context, pool *render.Pool, input Input) (*Output, error) {
	release, objects, err := selectRelease(input.Objects, input.Name, input.Namespace)
	if err != nil {
		return nil, err
	}
	if errs := defaultAndValidate(release); len(errs) > 0 {
		return nil, fmt.Errorf("the Release %q is invalid: %w", release.Name, errs.ToAggregate())
	}
	options := upstream.Options{Dir: os.TempDir(), MaxSize: fetch.DefaultMaxSize}
	fetcher, err := fetch.NewClient(options)
	if err != nil {
		return nil, err
	}
	files := map[string]*filetree.Download{}
	for key, local := range input.Sources {
		if files[key], err = local.Unpack(&options); err != nil {
			return nil, fmt.Errorf("reading the files of source %q: %w", key, err)
		}
		defer files[key].Close()
	}
	job := renderer.OneOff{
		Config: renderer.Config{Fetcher: fetcher, Pool: pool}, Sources: source.NewOnDemand(objects, fetcher), Objects: objects, Release: release,
	}
	if job.Replacements, err = replacements(renderer.QueriesOf(release), files, objects); err != nil {
		return nil, err
	}
	hooks := hookplan.Input{Release: release, Cluster: &core.Cluster{}}
	hasCluster := objects.find(release.Spec.ClusterRef.Name, hooks.Cluster)
	if !hasCluster {
		hooks.Cluster.Name, hooks.Unknown = release.Spec.ClusterRef.Name, append(hooks.Unknown, hookplan.UnknownCluster)
	}
	job.Cluster = hooks.Cluster

	kind := core.SyncInstall
	if input.Upgrade {
		kind = core.SyncUpgrade
	}
	rendered, err := job.Offline(ctx, input.Cluster, kind)
	if err != nil {
		return nil, objects.explain(err)
	}
	missing := objects.warnings()
	if !hasCluster && slices.ContainsFunc(release.Mutations, func(step core.Mutation) bool { return step.Type != core.MutationSyncWave }) {
		missing = append(missing,
			fmt.Sprintf("Cluster %q is in none of the files, so the mutations see no Cluster metadata; add its file with --filename", job.Cluster.Name))
	}
	rendered.Warnings, rendered.Incomplete = append(rendered.Warnings, missing...), rendered.Incomplete || len(missing) > 0
	if release.Pin != nil {
		rendered.Warnings = append(rendered.Warnings, "the Release is pinned, so convoy deploys a stored render instead of this one")
	}
	empty := &revision.Content{}
	hooks.Content = revision.Successor(release, *rendered, revision.Basis{Current: empty, Successful: empty, Deployed: empty})
	return &Output{Release: release, Content: hooks.Content, HookErr: hookErrors(hooks)}, nil
}

func defaultAndValidate(release *core.Release) field.ErrorList {
	// The Release may be the output of "kubectl get".
	release.Status = core.ReleaseStatus{}
	protocol.SetDefaults(&release.Lifecycle)
	protocol.DefaultContent(&release.Spec.Content, "")
	for i := range release.Spec.Additional {
		protocol.DefaultContent(&release.Spec.Additional[i].Content, "")
	}
	return slices.Concat(
		apivalidation.ValidateObjectMeta(&release.ObjectMeta, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")),
		validation.ValidateRelease(release), hook.Check(&release.Lifecycle),
	)
}

// replacements assigns the local files to the queries. A source without local files is fetched, so its object must be given.
func replacements(queries []source.Query, files map[string]*filetree.Download, objects *objectSet) (map[source.Query]renderer.Replacement, error) {
	assigned, chartOf := map[source.Query]renderer.Replacement{}, map[string]string{}
	var missing error
	for _, query := range queries {
		key := query.Name + "/" + query.Selector.Name
		if files[key] == nil {
			key = query.Name
		}
		switch chart, isUsed := chartOf[key]; {
		case files[key] == nil:
			if missing == nil && !objects.has(string(query.Kind), query.Name) {
				missing = fmt.Errorf("the Release reads from %s; give its files with --source %s=DIR, "+
					"or add the file that contains the %s with --filename to fetch them", query, query.Name, query.Kind)
			}
		case isUsed && chart != query.Selector.Name:
			return nil, fmt.Errorf("the Release reads several charts or artifacts from %s; give each with --source %s/CHART=DIR", query, query.Name)
		default:
			assigned[query], chartOf[key] = renderer.Replacement{Files: files[key]}, query.Selector.Name
		}
	}
	for key := range files {
		if _, isUsed := chartOf[key]; !isUsed {
			return nil, fmt.Errorf("the Release reads nothing from a source named %q; its spec.source is %s", key, queries[0])
		}
	}
	return assigned, missing
}

func hookErrors(input hookplan.Input) error {
	var errs []error
	for _, planned := range hookplan.Plan(input) {
		if planned.Err != nil {
			errs = append(errs, fmt.Errorf("%s is invalid: %w", protocol.Describe(planned.HookReference), planned.Err))
		}
	}
	return errors.Join(errs...)
}
