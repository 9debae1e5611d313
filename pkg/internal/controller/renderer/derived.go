package renderer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/derived"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// maxStandInRenders limits the renders with stand-ins. Together, they also have the time limit of one render.
const maxStandInRenders = 32

// addDerivedValues adds to a render's decrypted values what its templates and mutations have computed from them. See package derived.
func (j *job) addDerivedValues(ctx context.Context, plan *renderPlan, parts []engine.Part, options render.Options, prepared *render.Prepared) error {
	if j.Release.Spec.Decryption == nil || j.oneOff.withoutKeys || len(prepared.Render.Decrypted) == 0 || !j.mayDeriveValues(plan) {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, j.Pool.Limits().Time)
	defer cancel()
	var (
		count   int
		failure error
	)
	found, unknown := derived.Search(&prepared.Render, func(standIns map[string]string) *manifest.Render {
		if count++; count > maxStandInRenders || failure != nil || limited.Err() != nil {
			return nil
		}
		other, err := j.renderWithStandIns(limited, plan, parts, options, standIns)
		// Any other error is dropped, because it may quote a stand-in.
		if limited.Err() == nil && (errors.As(err, &unreachableError{}) || errors.As(err, &source.NotReadyError{})) {
			failure = err
		}
		return other
	})
	// A stored render is reused, so a passing failure must not leave it with less masking.
	if err := errors.Join(failure, ctx.Err()); err != nil {
		return err
	}
	if unknown > 0 {
		prepared.Warnings = append(prepared.Warnings, fmt.Sprintf("convoy could not find out what the render computes from %d of the encrypted values, "+
			"so it masks those values, but not a changed form of them, such as their upper case; encrypt only the secret fields", unknown))
	}
	prepared.Render.Decrypted = sets.List(sets.New(prepared.Render.Decrypted...).Insert(found...))
	return engine.CheckDecryptedSize(prepared.Render.Decrypted)
}

// mayDeriveValues reports false for plain manifests without mutations, which contain each value as it was decrypted.
func (j *job) mayDeriveValues(plan *renderPlan) bool {
	return len(j.Release.Mutations) > 0 || slices.ContainsFunc(plan.parts, func(p *part) bool {
		content := p.plan.Content
		return content.Manifests == nil || content.Manifests.Jsonnet != nil || content.Compatibility == core.CompatibilityArgoCD
	})
}

// renderWithStandIns reuses the output of each content that has decrypted nothing.
func (j *job) renderWithStandIns(ctx context.Context, plan *renderPlan, parts []engine.Part, options render.Options, standIns map[string]string) (*manifest.Render, error) {
	other := *j
	other.standIns = standIns
	planned, err := other.planParts(ctx)
	if err != nil {
		return nil, err
	}
	parts = slices.Clone(parts)
	for i, p := range planned {
		if len(parts[i].Output.Decrypted) == 0 {
			continue
		}
		options.Dependencies = plan.parts[i].dependencies
		if parts[i].Output, err = j.Pool.Render(ctx, p.plan, options); err != nil {
			return nil, err
		}
	}
	prepared, err := j.Pool.Prepare(ctx, parts, other.mutations(plan), j.namespaced)
	if err != nil {
		return nil, err
	}
	return &prepared.Render, nil
}
