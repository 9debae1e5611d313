package validation

import "testing"

func TestValidatePostBuild(t *testing.T) {
	runCases(t, `type: kustomize, kustomize: {}`, "spec.content.kustomize.postBuild.", contentValidator(t), map[string]testCase{
		"variables may have several origins": {change: `compatibility: Flux, kustomize: {postBuild: {substitute: {_a1: b}, substituteFrom: [{kind: Secret, name: a}]}}`},
		"a name may not contain a dash":      {change: `kustomize: {postBuild: {substitute: {a-b: c}}}`, want: errorList{invalid("substitute")}},
		"a reference needs a name and a known kind": {
			change: `kustomize: {postBuild: {substituteFrom: [{kind: Pod}]}}`, want: errorList{missing("substituteFrom[0].name"), unsupported("substituteFrom[0].kind")},
		},
	})
}

func TestValidateTheFieldsForFluxInAChart(t *testing.T) {
	runCases(t, `type: helm, helm: {}`, "spec.content.", contentValidator(t), map[string]testCase{
		"compatibility Flux needs a kustomization": {change: `compatibility: Flux`, want: errorList{forbidden("compatibility")}},
		"literal needs targetPath": {
			change: `helm: {values: [{type: secret, secret: {name: a, literal: true}}]}`, want: errorList{forbidden("helm.values[0].secret.literal")},
		},
		"a post-renderer reads no files": {
			change: `helm: {postRenderers: [{patches: [{path: a.yaml}], images: [a]}]}`,
			want:   errorList{forbidden("helm.postRenderers[0].patches[0].path"), invalid("helm.postRenderers[0].images[0]")},
		},
	})
}
