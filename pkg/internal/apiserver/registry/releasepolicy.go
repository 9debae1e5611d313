package registry

import (
	"fmt"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var releasePolicyKind = kind[extensions.ReleasePolicy]{
	resource:      extensions.SchemeGroupVersion.WithResource("releasepolicies"),
	list:          &extensions.ReleasePolicyList{},
	clusterScoped: true,
	desired:       func(policy *extensions.ReleasePolicy) any { return policy.Spec },
	copyStatus:    func(to, from *extensions.ReleasePolicy) { to.Status = from.Status },
	validate:      validation.ValidateReleasePolicy,
	warn: func(policy *extensions.ReleasePolicy) (warnings []string) {
		for _, err := range hook.Check(&policy.Spec.Lifecycle) {
			warnings = append(warnings, fmt.Sprintf("spec.%s: %s; the hook will fail for every selected Release", err.Field, err.Detail))
		}
		return warnings
	},
	columns: []column[extensions.ReleasePolicy]{
		{name: "Hooks", description: "The number of hooks.", cell: func(policy *extensions.ReleasePolicy) string {
			var count int
			for _, phase := range protocol.Phases {
				count += len(protocol.Hooks(&policy.Spec.Lifecycle, phase))
			}
			return fmt.Sprint(count)
		}},
		{name: "Windows", description: "The number of windows.", cell: func(policy *extensions.ReleasePolicy) string {
			return fmt.Sprint(len(policy.Spec.Windows))
		}},
		{name: "Selected", description: "The number of Releases that the policy selects.", cell: func(policy *extensions.ReleasePolicy) string {
			return fmt.Sprint(policy.Status.SelectedReleases)
		}},
		{name: "Blocked", description: "The number of Releases that the policy holds back.", cell: func(policy *extensions.ReleasePolicy) string {
			return fmt.Sprint(policy.Status.BlockedReleases)
		}},
	},
}
