package renderer

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

var renderSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
	Name: "convoy_render_duration_seconds", Help: "Duration of a render in seconds, including the wait for a free worker.",
	Buckets: prometheus.ExponentialBuckets(0.01, 4, 8),
})

// render renders the Release as a Helm install or as an upgrade. Before the first sync it renders as an install. If a workload in
// the result already exists in the cluster, the sync will take over a running application, so it renders again as an upgrade.
func (j *job) render(ctx context.Context, plan *renderPlan, secrets *redactor) (*revision.Rendered, error) {
	defer prometheus.NewTimer(renderSeconds).ObserveDuration()
	for _, p := range plan.parts {
		if err := j.downloadDependencies(ctx, p); err != nil {
			return nil, p.wrapError(err)
		}
	}
	current := protocol.CurrentSync(j.Release)
	if j.Release.Status.LastSuccessful != nil || current.Kind == core.SyncUpgrade {
		return j.renderAs(ctx, plan, secrets, core.SyncUpgrade)
	}
	rendered, err := j.renderAs(ctx, plan, secrets, core.SyncInstall)
	if err != nil || current.Number > 0 {
		return rendered, err
	}
	for _, object := range rendered.Render.Objects {
		if id := object.ID(); id.Group != "apps" || !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, id.Kind) {
			continue
		}
		// Ignore a Forbidden error here, because the sync's dry run reports a missing permission more clearly.
		switch live, err := apply.Get(ctx, j.Target, object.Ref); {
		case err != nil && !apierrors.IsForbidden(err):
			return nil, unreachableError{err}
		case live != nil:
			return j.renderAs(ctx, plan, secrets, core.SyncUpgrade)
		}
	}
	return rendered, nil
}

func (j *job) renderAs(ctx context.Context, plan *renderPlan, secrets *redactor, kind core.SyncKind) (*revision.Rendered, error) {
	parts, err := j.renderParts(ctx, plan, render.Options{
		IsUpgrade: kind == core.SyncUpgrade, Revision: int(protocol.CurrentSync(j.Release).Number) + 1, Lookup: lookup(j.Target, secrets),
	})
	if err != nil {
		return nil, err
	}
	prepared, err := j.Pool.Prepare(ctx, parts, j.mutations(plan), j.namespaced)
	if err != nil {
		return nil, err
	}
	return &revision.Rendered{
		Render: prepared.Render, Kind: kind, ForInstall: kind == core.SyncInstall, Warnings: sanitizeWarnings(prepared.Warnings, secrets),
	}, nil
}

// renderParts renders each content. It applies the size limit to their total, because the pool checks only one content at a time.
func (j *job) renderParts(ctx context.Context, plan *renderPlan, options render.Options) (parts []engine.Part, err error) {
	var size int64
	for _, p := range plan.parts {
		if content := p.plan.Content; content.Helm != nil || content.Plugin != nil {
			capabilities, err := j.Target.Capabilities(j.createdAt)
			if err != nil {
				return nil, unreachableError{err}
			}
			options.Capabilities = engine.Capabilities(capabilities)
		}
		options.Dependencies = p.dependencies
		output, err := j.Pool.Render(ctx, p.plan, options)
		if err != nil {
			return nil, p.wrapError(err)
		}
		size += output.Size()
		if err := j.Pool.Limits().CheckSize(size); err != nil {
			return nil, err
		}
		parts = append(parts, engine.Part{Name: p.field, Output: output})
	}
	return parts, nil
}

func (j *job) namespaced(kind schema.GroupVersionKind) (bool, error) {
	namespaced, err := j.Target.Namespaced(kind)
	if err != nil {
		return false, unreachableError{err}
	}
	return namespaced, nil
}

// sanitizeWarnings redacts and truncates warnings, so that they can be stored in the status.
func sanitizeWarnings(warnings []string, secrets *redactor) []string {
	for i, warning := range warnings {
		warnings[i] = text.Truncate(secrets.redact(warning))
	}
	return warnings
}
