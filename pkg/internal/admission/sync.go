package admission

import (
	"context"
	"slices"

	"k8s.io/apiserver/pkg/admission"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
)

type releaseKey struct{}

// WithRelease tells admission which Release a SyncRequest is posted to.
func WithRelease(ctx context.Context, release *core.Release) context.Context {
	return context.WithValue(ctx, releaseKey{}, release)
}

func releaseOf(ctx context.Context) *core.Release {
	return ctx.Value(releaseKey{}).(*core.Release)
}

// syncAuthorization keeps the right to ask for a sync from being the right to deploy anything, or to pass by the hooks.
type syncAuthorization struct {
	*rights
}

var _ admission.ValidationInterface = &syncAuthorization{}

func (s *syncAuthorization) Validate(ctx context.Context, write admission.Attributes, _ admission.ObjectInterfaces) error {
	request, ok := write.GetObject().(*core.SyncRequest)
	if !ok {
		return nil
	}
	asked, release := request.Spec, releaseOf(ctx)
	// A dry run too: a chart's lookup can read whatever the Cluster's identity can.
	if lifecycle.OverridesContent(asked) {
		if err := s.require(ctx, write, subresource(write, ""), "a sync of other content takes the right to update the Release", "update", "patch"); err != nil {
			return err
		}
	}
	if asked.DryRun || !lifecycle.SkipsHooks(&asked.SyncOverrides) || !hasSyncHooks(release) {
		return nil
	}
	return s.require(ctx, write, subresource(write, "hookaction"), "a sync that runs none of the Release's hooks takes the right to create releases/hookaction", "create")
}

func hasSyncHooks(release *core.Release) bool {
	for _, phase := range lifecycle.Phases {
		inChart := slices.Contains(lifecycle.CurrentSync(release).ChartHookPhases, phase)
		if !lifecycle.OfDeletion(phase) && (inChart || len(lifecycle.Hooks(&release.Lifecycle, phase)) > 0) {
			return true
		}
	}
	return false
}
