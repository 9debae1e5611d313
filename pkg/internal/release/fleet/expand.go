package fleet

import core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"

// Expanded returns a copy of the Fleet's template, expanded for a Cluster. Unlike Desired, it leaves the refs of the sources as they are.
func Expanded(fleet *core.Fleet, cluster *core.Cluster) (*core.FleetTemplate, error) {
	template := fleet.Spec.Template.DeepCopy()
	return template, expand(template, fleet, cluster)
}
