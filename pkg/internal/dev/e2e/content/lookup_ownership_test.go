package content

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAChartThatRendersOnlyWhatHelmOwnsKeepsItsObjects(t *testing.T) {
	a := newApp(t)
	guarded := func(name string) string {
		return `{{ $live := lookup "v1" "ConfigMap" .Release.Namespace "` + name + `" }}
{{ if or (not $live) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $live) .Release.Name) }}
` + harness.ConfigMap(name, "{{ .Values.value }}") + "\n{{ end }}"
	}
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "foreign"}, Data: map[string]string{"value": "live"}})
	a.Commit(harness.Files{
		"app/Chart.yaml": harness.ChartYAML, "app/values.yaml": "value: one", "app/templates/plain.yaml": harness.ConfigMap("plain", "{{ .Values.value }}"),
		"app/templates/own.yaml": guarded("own"), "app/templates/foreign.yaml": guarded("foreign"),
	})
	createRelease(a, "{type: helm, helm: {path: app}}")
	a.AwaitReady(1)
	a.Commit(harness.Files{"app/values.yaml": "value: two"})
	a.AwaitReady(2)
	assert.Equal(t, "two", a.ConfigMapValue("own"))
	assert.Equal(t, "live", a.ConfigMapValue("foreign"))
}
