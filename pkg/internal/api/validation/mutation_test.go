package validation

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func mutationValidator(t *testing.T) func(*core.Mutation) field.ErrorList {
	return inRelease(t, func(release *core.Release, mutation *core.Mutation) { release.Mutations = []core.Mutation{*mutation} })
}

func TestValidateJSONPatchMutation(t *testing.T) {
	runCases(t, `type: jsonPatch, patches: [{op: remove, path: /a~1b/~0c}]`, "mutations[0].", mutationValidator(t), map[string]testCase{
		"the type is required":                 {change: `type: null`, want: errorList{missing("type")}},
		"the type must be known":               {change: `type: lua`, want: errorList{unsupported("type")}},
		"patches are required":                 {change: `patches: null`, want: errorList{missing("patches")}},
		"inline is forbidden":                  {change: `inline: [a]`, want: errorList{forbidden("inline")}},
		"from is forbidden":                    {change: `from: {kind: ConfigMap, name: a, path: a}`, want: errorList{forbidden("from")}},
		"waveStrategy is forbidden":            {change: `waveStrategy: {wave: 1}`, want: errorList{forbidden("waveStrategy")}},
		"op is required":                       {change: `patches: [{path: /a}]`, want: errorList{missing("patches[0].op")}},
		"op must be known":                     {change: `patches: [{op: swap, path: /a}]`, want: errorList{unsupported("patches[0].op")}},
		"the path may not be the whole object": {change: `patches: [{op: remove, path: ""}]`, want: errorList{invalid("patches[0].path")}},
		"the path must start with a slash":     {change: `patches: [{op: remove, path: a}]`, want: errorList{invalid("patches[0].path")}},
		"a tilde in the path must be escaped":  {change: `patches: [{op: remove, path: /a~b}]`, want: errorList{invalid("patches[0].path")}},
		"move needs from":                      {change: `patches: [{op: move, path: /a}]`, want: errorList{invalid("patches[0].from")}},
		"copy with from is valid":              {change: `patches: [{op: copy, path: /a, from: /b}]`},
		"add needs a value":                    {change: `patches: [{op: add, path: /a}]`, want: errorList{missing("patches[0].value")}},
		"null is not a value":                  {change: `patches: [{op: replace, path: /a, value: null}]`, want: errorList{missing("patches[0].value")}},
		"false is a value":                     {change: `patches: [{op: test, path: /a, value: false}]`},
	})
}

func TestValidateTextMutation(t *testing.T) {
	for _, mutationType := range []string{"strategicMergePatch", "goTemplate", "celTransform"} {
		t.Run(mutationType, func(t *testing.T) {
			valid := "type: " + mutationType + ", from: {kind: ConfigMap, name: rules, path: labels.yaml}"
			runCases(t, valid, "mutations[0].", mutationValidator(t), map[string]testCase{
				"inline or from is required":                  {change: `from: null`, want: errorList{missing("inline")}},
				"inline is enough, and is not compiled":       {change: `from: null, inline: ["{{ broken (("]`},
				"inline and from may both be set":             {change: `inline: [a]`},
				"patches are forbidden":                       {change: `patches: [{op: remove, path: /a}]`, want: errorList{forbidden("patches")}},
				"the kind may be Secret":                      {change: `from: {kind: Secret}`},
				"the kind must be known":                      {change: `from: {kind: Pod}`, want: errorList{unsupported("from.kind")}},
				"the name is required":                        {change: `from: {name: null}`, want: errorList{missing("from.name")}},
				"another namespace is not allowed":            {change: `from: {namespace: other}`, want: errorList{invalid("from.namespace")}},
				"the path is required":                        {change: `from: {path: null}`, want: errorList{missing("from.path")}},
				"a ConfigMap's path must be a valid key":      {change: `from: {path: a/b}`, want: errorList{invalid("from.path")}},
				"a ConfigMap has no ref":                      {change: `from: {ref: {branch: main}}`, want: errorList{forbidden("from.ref")}},
				"a repository may have a ref and directories": {change: `from: {kind: GitRepository, path: a/b, ref: {branch: main}}`},
				"a file may not leave the repository":         {change: `from: {kind: GitRepository, path: ../a}`, want: errorList{invalid("from.path")}},
				"a repository's ref is validated":             {change: `from: {kind: GitRepository, ref: {commit: abc}}`, want: errorList{invalid("from.ref.commit")}},
			})
		})
	}
}

func TestValidateSyncWaveMutation(t *testing.T) {
	runCases(t, `type: syncWave, waveStrategy: {wave: -1}`, "mutations[0].", mutationValidator(t), map[string]testCase{
		"waveStrategy is required":        {change: `waveStrategy: null`, want: errorList{missing("waveStrategy")}},
		"the strategy must be known":      {change: `waveStrategy: {strategy: wait}`, want: errorList{unsupported("waveStrategy.strategy")}},
		"waitForHealthy needs no timeout": {change: `waveStrategy: {strategy: waitForHealthy}`},
		"waitForHealthyWithTimeout needs a timeout": {
			change: `waveStrategy: {strategy: waitForHealthyWithTimeout}`,
			want:   errorList{missing("waveStrategy.timeout")},
		},
		"the timeout must be positive": {
			change: `waveStrategy: {strategy: waitForHealthyWithTimeout, timeout: 0s}`,
			want:   errorList{invalid("waveStrategy.timeout")},
		},
		"a positive timeout is valid": {change: `waveStrategy: {strategy: waitForHealthyWithTimeout, timeout: 1m}`},
	})
}
