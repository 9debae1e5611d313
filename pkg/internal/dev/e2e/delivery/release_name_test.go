package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTwoReleasesOfOneChartGetAHintAtReleaseName(t *testing.T) {
	a := newApp(t)
	a.Commit(files{
		"app/Chart.yaml":          "{apiVersion: v2, name: shop, version: 1.0.0}",
		"app/templates/maps.yaml": harness.ConfigMap("{{ .Release.Name }}-a", "x") + harness.ConfigMap("{{ .Release.Name }}-b", "x"),
	})
	create(a, asChart)
	a.AwaitReady(1)
	second := a.Named("second")
	create(second, asChart)

	message := second.AwaitReason(core.ConditionApplied, core.ReasonDryRunFailed).Message
	assert.Equal(t, 1, strings.Count(message, "spec.content.helm.releaseName"), message)

	second.Edit(func(release *core.Release) { release.Spec.Content.Helm.ReleaseName = "second" })
	second.AwaitReady(2)
}
