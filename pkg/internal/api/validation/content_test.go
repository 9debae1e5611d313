package validation

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestWhichFieldsOfAContentAreRefused(t *testing.T) {
	values := func(layer string) string { return "type: helm, helm: {path: charts/shop, values: [{" + layer + "}]}" }
	for text, want := range map[string]string{
		"type: auto":                      "",
		"type: auto, auto: {path: ..}":    "auto.path",
		"type: plugin, auto: {}":          "plugin auto",
		"type: auto, compatibility: Flux": "compatibility",
		"type: jsonnet, jsonnet: {tla: [{}], extVars: [{}], libs: [/lib]}":       "jsonnet.path jsonnet.tla[0].name jsonnet.extVars[0].name jsonnet.libs[0]",
		"type: manifests, manifests: {include: '{a,b', exclude: '[a'}":           "manifests.include manifests.exclude",
		`type: manifests, manifests: {include: '{a,[{]}', exclude: '\{'}`:        "",
		"type: plugin, plugin: {env: [{name: A=B}], parameters: [{}]}":           "plugin.env[0].name plugin.parameters[0].name",
		"type: kustomize, kustomize: {images: [nginx, 'host:5000/a', 'a:$B']}":   "kustomize.images[0] kustomize.images[1]",
		"type: kustomize, kustomize: {replicas: [{name: a, count: many}]}":       "kustomize.replicas[0].count",
		"type: kustomize, kustomize: {namespace: a, targetNamespace: b}":         "kustomize.namespace",
		"type: kustomize, kustomize: {labelIncludeTemplates: true}":              "kustomize.labelIncludeTemplates",
		"type: kustomize, kustomize: {patches: [{options: {force: true}}]}":      "kustomize.patches[0] kustomize.patches[0].options",
		"type: kustomize, kustomize: {path: a, components: [../b, ../../c]}":     "kustomize.components[1]",
		values("type: file, file: {path: '../../${ARGOCD_APP_NAME}/**/*.yaml'}"): "",
		values("type: file, file: {path: /env.yaml}"):                            "",
		values("type: file, file: {path: ../../../a.yaml}"):                      "helm.values[0].file.path",
		values("type: file, file: {path: '[a'}"):                                 "helm.values[0].file.path",
		values("type: file, set: {name: a}"):                                     "helm.values[0].file helm.values[0].set",
		values("type: secret, secret: {name: a, namespace: other, key: a/b}"):    "helm.values[0].secret.namespace helm.values[0].secret.key",
		values("type: configMap, configMap: {name: a, namespace: team}"):         "",
		values("type: gitRepository, gitRepository: {name: a}"):                  "helm.values[0].gitRepository.paths",
		values("type: set, set: {value: a, fromFile: b}"):                        "helm.values[0].set.name helm.values[0].set.value",
		values("type: set, set: {name: a, gitRepository: {name: r}}"):            "helm.values[0].set.fromFile",
	} {
		var content core.Content
		require.NoError(t, yaml.UnmarshalStrict([]byte("{"+text+"}"), &content))
		var refused []string
		for _, err := range validateContent(&content, "team", field.NewPath("content")) {
			refused = append(refused, strings.TrimPrefix(err.Field, "content."))
		}
		assert.Equal(t, want, strings.Join(refused, " "), text)
	}
}
