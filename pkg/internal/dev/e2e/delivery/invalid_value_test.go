package delivery

import (
	"strings"
	"testing"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAnInvalidQuantityInAManifestIsReportedWithItsPath(t *testing.T) {
	a := newApp(t)
	commit(a, strings.Replace(deployment("web"), "{name: main,", "{name: main, resources: {limits: {memory: 1GB}},", 1))
	create(a)

	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "spec.template.spec.containers[0].resources.limits[memory] must be a quantity")
}
