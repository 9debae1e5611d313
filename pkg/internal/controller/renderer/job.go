package renderer

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/apply"
	"github.com/convoy-release/convoy/pkg/internal/fetch"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
	"github.com/convoy-release/convoy/pkg/internal/manifest"
	"github.com/convoy-release/convoy/pkg/internal/mutation"
	"github.com/convoy-release/convoy/pkg/internal/naming"
	"github.com/convoy-release/convoy/pkg/internal/render"
	"github.com/convoy-release/convoy/pkg/internal/revision"
	"github.com/convoy-release/convoy/pkg/internal/target"
)

type jobKey struct {
	uid        types.UID
	generation int64
	request    int64
	commit     string
}

// job renders one commit for one generation of a Release.
type job struct {
	key     jobKey
	release *core.Release
	cluster *core.Cluster
	remote  fetch.Remote
	target  *target.Target
	current *revision.Content
	askedAt time.Time

	cancel func()
	done   chan struct{}
	result Result
}

// unreachable marks a failure that is not the fault of the inputs.
type unreachable struct{ error }

func (r *Renderer) run(ctx context.Context, job *job) Result {
	result := Result{Commit: job.key.commit}
	snapshot, err := r.Git.Read(ctx, job.remote, job.key.commit, pathsOf(&job.release.Spec.Content))
	if err != nil {
		result.Failure, result.RetryAt = sourceFailure(job.release, err), time.Now().Add(retryPause)
		return result
	}
	inputs := inputsOf(job.release, snapshot.Digest)
	if known := job.release.Status.Render; known != nil && known.Inputs == inputs && lifecycle.PendingSyncRequest(job.release) == nil {
		return result
	}
	rendered, err := r.stored(ctx, job, inputs)
	if err == nil && (rendered == nil || isInstallOfThePast(job.release, rendered, snapshot.Files)) {
		rendered, err = r.render(ctx, job, snapshot.Files)
	}
	switch _, passing := errors.AsType[unreachable](err); {
	case passing:
		result.Failure, result.RetryAt = failure(core.ReasonClusterNotReady, err), time.Now().Add(retryPause)
	case err != nil:
		result.Failure, result.RetryAt = failure(core.ReasonRenderFailed, err), time.Now().Add(brokenPause)
	default:
		rendered.Inputs, rendered.Revision = inputs, job.key.commit
		result.Rendered = rendered
	}
	return result
}

func pathsOf(content *core.Content) []string {
	switch {
	case content.Helm != nil:
		return []string{content.Helm.Path}
	case content.Manifests != nil && len(content.Manifests.Paths) > 0:
		return content.Manifests.Paths
	default:
		return []string{"."}
	}
}

// inputsOf digests all that causes a render. The commit is left out, so that an unrelated one cannot rotate random values.
func inputsOf(release *core.Release, files string) string {
	return naming.Digest([]any{files, release.Spec.Content, lifecycle.TargetNamespace(release), append([]core.Mutation{}, release.Mutations...)})
}

// stored returns the render that was made from these inputs before, if it is still kept.
func (r *Renderer) stored(ctx context.Context, job *job, inputs string) (*revision.Rendered, error) {
	candidates := append(slices.Clone(job.current.History), revision.Past{Number: job.current.Number, Inputs: job.current.Inputs})
	if known := job.release.Status.Render; known != nil {
		candidates = append(candidates, revision.Past{Number: known.Number, Inputs: known.Inputs})
	}
	for _, past := range slices.Backward(candidates) {
		if past.Inputs != inputs {
			continue
		}
		content, err := r.Revisions.Read(ctx, job.release, past.Number)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, unreachable{err}
		}
		// The next sync's revision may have been replaced since the status named it.
		if err == nil && (content.Inputs == inputs || content.Render.Ref == job.release.Status.Render.RenderRef) {
			return &content.Rendered, nil
		}
	}
	return nil, nil
}

// isInstallOfThePast is true if going back to a stored render would repeat what a chart does only on install,
// and leave out what it does on upgrade. An archive cannot be searched, so it is taken to tell the two apart.
func isInstallOfThePast(release *core.Release, stored *revision.Rendered, files map[string][]byte) bool {
	if !stored.ForInstall || release.Spec.Content.Helm == nil || release.Status.LastSuccessful == nil ||
		stored.Render.Ref == lifecycle.DeployedSync(release).RenderRef {
		return false
	}
	for name, data := range files {
		if strings.HasSuffix(name, ".tgz") || bytes.Contains(data, []byte("IsInstall")) || bytes.Contains(data, []byte("IsUpgrade")) {
			return true
		}
	}
	return false
}

// render renders as an install, and once more as an upgrade if a first sync would take over running workloads.
func (r *Renderer) render(ctx context.Context, job *job, files map[string][]byte) (*revision.Rendered, error) {
	current := lifecycle.CurrentSync(job.release)
	if job.release.Status.LastSuccessful != nil || current.Kind == core.SyncUpgrade {
		return r.renderAs(ctx, job, files, core.SyncUpgrade)
	}
	rendered, err := r.renderAs(ctx, job, files, core.SyncInstall)
	if err != nil || current.Number > 0 {
		return rendered, err
	}
	for _, object := range rendered.Render.Objects {
		if id := object.ID(); id.Group != "apps" || !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, id.Kind) {
			continue
		}
		// The dry run reports a lack of rights better.
		switch live, err := apply.Get(ctx, job.target, object.Ref); {
		case err != nil && !apierrors.IsForbidden(err):
			return nil, unreachable{err}
		case live != nil:
			return r.renderAs(ctx, job, files, core.SyncUpgrade)
		}
	}
	return rendered, nil
}

func (r *Renderer) renderAs(ctx context.Context, job *job, files map[string][]byte, kind core.SyncKind) (*revision.Rendered, error) {
	request, err := requestOf(job, kind)
	if err != nil {
		return nil, unreachable{err}
	}
	plan, err := r.Pool.Plan(ctx, render.Input{
		Content: job.release.Spec.Content, Source: render.FilesReader(files),
		App: render.App{Name: job.release.Name, Namespace: lifecycle.TargetNamespace(job.release)},
	})
	if err != nil {
		return nil, err
	}
	output, err := r.Pool.Render(ctx, plan, request)
	if err != nil {
		return nil, err
	}
	objects := output.Objects
	mutator, err := mutation.Compile(job.release, job.cluster, nil)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, render.DefaultLimits.Time)
	defer cancel()
	prepared, err := manifest.Prepare(objects, manifest.Options{
		Namespace: lifecycle.TargetNamespace(job.release),
		Mutate: func(objects []*unstructured.Unstructured) error {
			return mutator.Apply(ctx, objects, render.DefaultLimits.Bytes)
		},
		Namespaced: func(kind schema.GroupVersionKind) (bool, error) {
			namespaced, err := job.target.Namespaced(kind)
			if err != nil {
				return false, unreachable{err}
			}
			return namespaced, nil
		},
	})
	if err != nil {
		return nil, err
	}
	return &revision.Rendered{Render: *prepared, Kind: kind, ForInstall: kind == core.SyncInstall}, nil
}

func requestOf(job *job, kind core.SyncKind) (render.Options, error) {
	if job.release.Spec.Content.Manifests != nil {
		return render.Options{}, nil
	}
	capabilities, err := job.target.Capabilities(job.askedAt)
	return render.Options{
		IsUpgrade: kind == core.SyncUpgrade, Revision: int(lifecycle.CurrentSync(job.release).Number) + 1, Capabilities: render.Capabilities(capabilities),
	}, err
}
