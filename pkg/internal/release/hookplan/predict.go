package hookplan

import (
	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// OfSync lists the hooks of a sync of input.Content, in the order in which they would start. It leaves out the hooks of a
// deletion, and the workloads.
func OfSync(input Input) (hooks []core.PredictedHook) {
	planned := Plan(input)
	add := func(phase core.HookPhase) {
		for _, h := range planned {
			if h.Phase == phase {
				hooks = append(hooks, core.PredictedHook{
					Phase: protocol.FieldName(phase), Name: h.Name, Kind: h.Kind, Source: h.Source, Runs: text.Truncate(h.Prediction()),
				})
			}
		}
	}
	add(core.PhasePreSync)
	for _, object := range input.Content.Objects() {
		if object.PerSync != nil {
			hooks = append(hooks, core.PredictedHook{Phase: "sync", Name: object.Name, Kind: object.Kind, Source: core.HookFromChart, Runs: "yes"})
		}
	}
	add(core.PhasePostSync)
	add(core.PhaseSyncFailed)
	return hooks
}
