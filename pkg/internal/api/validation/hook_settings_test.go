package validation

import "testing"

func TestValidateHelmHookSettings(t *testing.T) {
	runCases(t, `type: helm, helm: {}`, "spec.content.helm.", contentValidator(t), map[string]testCase{
		"hookTimeout may be positive":     {change: `helm: {hookTimeout: 5m}`},
		"hookTimeout may not be 0":        {change: `helm: {hookTimeout: 0s}`, want: errorList{invalid("hookTimeout")}},
		"hookTimeout may not be negative": {change: `helm: {hookTimeout: -1s}`, want: errorList{invalid("hookTimeout")}},
	})
	chart := func(settings string) string {
		return `{source: {type: gitRepository, gitRepository: {name: a}}, content: {type: helm, helm: {` + settings + `}}}`
	}
	runCases(t, validRelease, "spec.additional", ValidateRelease, map[string]testCase{
		"the only chart may be additional": {change: `spec: {additional: [` + chart("hookTimeout: 1m, waitBeforePostHooks: true") + `]}`},
		"two charts may agree":             {change: `spec: {additional: [` + chart("hookTimeout: 1m") + `, ` + chart("hookTimeout: 60s") + `]}`},
		"two additional charts may not differ": {
			change: `spec: {additional: [` + chart("") + `, ` + chart("waitBeforePostHooks: true") + `]}`,
			want:   errorList{invalid("[1].content.helm.waitBeforePostHooks")},
		},
		"an additional chart may not differ from the main chart": {
			change: `spec: {content: {type: helm, helm: {hookTimeout: 1m}}, additional: [` + chart("") + `]}`,
			want:   errorList{invalid("[0].content.helm.hookTimeout")},
		},
	})
}
