package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func TestCapabilityUseOf(t *testing.T) {
	everything := revision.CapabilityUse{KubeVersion: true, AllAPIs: true}
	for template, want := range map[string]revision.CapabilityUse{
		`{{ .Values.name }} {{ .Capabilities.HelmVersion }}`:                                           {},
		`{{ semverCompare ">=1.30" $.Capabilities.KubeVersion.Version }}`:                              {KubeVersion: true},
		`{{ or (.Capabilities.APIVersions.Has "b/v1") (.Capabilities.APIVersions.Has  "a/v1/Kind") }}`: {APIs: []string{"a/v1/Kind", "b/v1"}},
		`{{ .Capabilities.APIVersions.Has .Values.api }}`:                                              everything,
		`{{ range .Capabilities.APIVersions }}{{ end }}`:                                               everything,
		`{{ toJson .Capabilities }}`:                                                                   everything,
	} {
		files := []*common.File{{Name: "file", Data: []byte(template)}}
		parent := &chart.Chart{}
		parent.AddDependency(&chart.Chart{Templates: files})
		assert.Equal(t, want, capabilityUseOf(parent, nil), "in a subchart: %s", template)
		assert.Equal(t, want, capabilityUseOf(&chart.Chart{Files: files}, nil), "in a file: %s", template)
		assert.Equal(t, want, capabilityUseOf(&chart.Chart{}, map[string]string{"extra": template}), "in the values: %s", template)
	}
}
