package renderer

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

var renderSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
	Name: "convoy_render_duration_seconds", Help: "Duration of a render in seconds, including the wait for a free worker.",
	Buckets: prometheus.ExponentialBuckets(0.01, 4, 8),
})

// render renders the Release as a Helm install or as an upgrade.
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
	if current.Number > 0 {
		return j.renderAs(ctx, plan, secrets, core.SyncInstall)
	}
	return j.renderFirst(ctx, plan, secrets)
}

// renderFirst renders for the Release's first sync. That sync is an upgrade if it takes over an existing installation.
func (j *job) renderFirst(ctx context.Context, plan *renderPlan, secrets *redactor) (*revision.Rendered, error) {
	// Look for Helm's records before rendering, because a chart may require values for an install that an upgrade does not need.
	installed, err := j.hasHelmRelease(ctx, plan)
	if err != nil {
		return nil, err
	}
	if !installed {
		rendered, err := j.renderAs(ctx, plan, secrets, core.SyncInstall)
		if err != nil {
			return nil, err
		}
		if installed, err = j.hasInstalledObject(ctx, objectsToCheck(&rendered.Render, plan.hasChart())); err != nil {
			return nil, err
		}
		if !installed {
			return rendered, nil
		}
	}
	return j.renderAs(ctx, plan, secrets, core.SyncUpgrade)
}

func (j *job) renderAs(ctx context.Context, plan *renderPlan, secrets *redactor, kind core.SyncKind) (*revision.Rendered, error) {
	var capabilities target.Capabilities
	if slices.ContainsFunc(plan.parts, func(p *part) bool { return p.plan.Content.Helm != nil || p.plan.Content.Plugin != nil }) {
		var err error
		if capabilities, err = j.discovery().Capabilities(j.createdAt); err != nil {
			return nil, unreachableError{err}
		}
	}
	lookups := &lookups{cluster: j.Target, secrets: secrets}
	options := render.Options{
		IsUpgrade: kind == core.SyncUpgrade, Revision: int(protocol.CurrentSync(j.Release).Number) + 1,
		Lookup: lookups.lookup, Capabilities: engine.Capabilities(capabilities),
	}
	parts, err := j.renderParts(ctx, plan, options)
	if err != nil {
		return nil, err
	}
	prepared, err := j.Pool.Prepare(ctx, parts, j.mutations(plan), j.namespaced)
	if err != nil {
		return nil, err
	}
	options.Lookup = lookups.repeat
	if err := j.addDerivedValues(ctx, plan, parts, options, prepared); err != nil {
		return nil, err
	}
	reads := lookups.record(j.Release, &prepared.Render)
	var notes []string
	for _, part := range parts {
		reads.Capabilities.Add(part.Output.Capabilities)
		if part.Output.Notes != "" {
			notes = append(notes, part.Output.Notes)
		}
	}
	reads.CapabilitiesDigest = capabilitiesDigest(reads.Capabilities, capabilities, &prepared.Render)
	return &revision.Rendered{
		Render: prepared.Render, Kind: kind, ForInstall: kind == core.SyncInstall, Warnings: sanitizeWarnings(prepared.Warnings, secrets), Reads: reads,
		Notes: notes, Incomplete: prepared.HasPlaceholders,
	}, nil
}

// renderParts renders each content. It applies the size limit to their total, because the pool checks only one content at a time.
func (j *job) renderParts(ctx context.Context, plan *renderPlan, options render.Options) (parts []engine.Part, err error) {
	var size int64
	for _, p := range plan.parts {
		options.Dependencies, options.ReleaseUID = p.dependencies, string(j.Release.UID)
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
	namespaced, err := j.discovery().Namespaced(kind)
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
