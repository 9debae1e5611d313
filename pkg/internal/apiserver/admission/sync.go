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
	if what := editorsWish(release, asked); what != "" {
		if err := s.require(ctx, write, subresource(write, ""), what+" takes the right to update the Release", "update", "patch"); err != nil {
			return err
		}
	}
	if asked.DryRun || !protocol.SkipsHooks(&asked.SyncOverrides) || !hasSyncHooks(release) {
		return nil
	}
	return s.require(ctx, write, subresource(write, "hookaction"), "a sync that runs none of the Release's hooks takes the right to create releases/hookaction", "create")
}

// editorsWish names what a request asks for that is up to the Release's editors, if anything.
func editorsWish(release *core.Release, asked core.SyncRequestSpec) string {
	switch {
	case protocol.OverridesContent(asked):
		// A dry run too: a chart's lookup can read whatever the Cluster's identity can.
		return "a sync of other content"
	case asked.CreateNamespace != nil && !equality.Semantic.DeepEqual(asked.CreateNamespace, release.Spec.SyncPolicy.CreateNamespace):
		// A namespace's labels decide its Pod Security level, and which policies apply to it.
		return "a sync with another createNamespace"
	case release.Spec.SyncPolicy.Options.ConfirmPrune && !protocol.Policy(release, &asked.SyncOverrides).Options.ConfirmPrune:
		// An approval is a write to the Release.
		return "a sync without confirmPrune"
	default:
		return ""
	}
}

func hasSyncHooks(release *core.Release) bool {
	for _, phase := range protocol.Phases {
		inChart := slices.Contains(protocol.CurrentSync(release).ChartHookPhases, phase)
		if !protocol.OfDeletion(phase) && (inChart || len(protocol.Hooks(&release.Lifecycle, phase)) > 0) {
			return true
		}
	}
	return false
}
