package admission

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apiserver/pkg/admission"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

type releaseKey struct{}

// WithRelease returns a context that tells the admission plugins which Release a SyncRequest is posted to.
func WithRelease(ctx context.Context, release *core.Release) context.Context {
	return context.WithValue(ctx, releaseKey{}, release)
}

func releaseFrom(ctx context.Context) *core.Release {
	return ctx.Value(releaseKey{}).(*core.Release)
}

// syncAuthorization ensures that permission to request a sync is not enough to deploy arbitrary content or to bypass the hooks.
type syncAuthorization struct {
	*permissionChecker
}

var _ admission.ValidationInterface = &syncAuthorization{}

func (s *syncAuthorization) Validate(ctx context.Context, attrs admission.Attributes, _ admission.ObjectInterfaces) error {
	if _, isDiff := attrs.GetObject().(*core.DiffRequest); isDiff {
		return s.decideDiffAccess(ctx, attrs)
	}
	request, ok := attrs.GetObject().(*core.SyncRequest)
	if !ok {
		return nil
	}
	spec, release := request.Spec, releaseFrom(ctx)
	if override := overrideRequiringUpdate(release, spec); override != "" {
		reason := override + " requires permission to update the Release"
		if err := s.require(ctx, attrs, subresourceAttributes(attrs, ""), reason, "update", "patch"); err != nil {
			return err
		}
	}
	if spec.DryRun || !protocol.SkipsHooks(&spec.SyncOverrides) || !hasSyncHooks(release) {
		return nil
	}
	return s.require(ctx, attrs, subresourceAttributes(attrs, "hookaction"),
		"a sync that skips the Release's hooks requires permission to create releases/hookaction", "create")
}

// overrideRequiringUpdate describes the part of a sync request that only a user who may update the Release can ask for. It
// returns "" if the request has no such part.
func overrideRequiringUpdate(release *core.Release, spec core.SyncRequestSpec) string {
	switch {
	case protocol.OverridesContent(spec):
		// This includes dry runs, because Helm's lookup function lets a chart read everything that the Cluster's identity can
		// read.
		return "a sync that overrides the revision, source or manifests"
	case spec.CreateNamespace != nil && !equality.Semantic.DeepEqual(spec.CreateNamespace, release.Spec.SyncPolicy.CreateNamespace):
		// A namespace's labels decide its Pod Security level, and which policies apply to it.
		return "a sync that overrides createNamespace"
	case release.Spec.SyncPolicy.Options.ConfirmPrune && !protocol.Policy(release, &spec.SyncOverrides).Options.ConfirmPrune:
		// Approving a prune requires a write to the Release, so skipping the approval requires the same permission.
		return "a sync that turns off confirmPrune"
	default:
		return ""
	}
}

// hasSyncHooks reports whether the Release's lifecycle or its chart has a hook that runs during a sync, as opposed to a deletion.
func hasSyncHooks(release *core.Release) bool {
	for _, phase := range protocol.Phases {
		inChart := slices.Contains(protocol.CurrentSync(release).ChartHookPhases, phase)
		if !protocol.IsDeletionPhase(phase) && (inChart || len(protocol.Hooks(&release.Lifecycle, phase)) > 0) {
			return true
		}
	}
	return false
}
