package plugin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const valid = `apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata: {name: cue}
spec:
  generate: {command: [cue], args: [export]}
`

func TestParseReadsArgoCDPlugins(t *testing.T) {
	text := "\ufeff# remark\n---\n" + valid + "  parameters: {static: [{name: a}]}\n---\n" + valid + "  version: v2\n---\n"
	plugins, err := Parse([]byte(strings.ReplaceAll(text, "\n", "\r\n")))
	require.NoError(t, err)
	require.Len(t, plugins, 2)
	assert.Equal(t, Command{[]string{"cue"}, []string{"export"}}, plugins[0].Spec.Generate)
	assert.Equal(t, "cue-v2", plugins[1].Name())
}

func TestParseErrors(t *testing.T) {
	for want, text := range map[string]string{
		`two plugins are named "cue"`:                 valid + "---\n" + valid,
		"plugin 2: kind must be":                      valid + "---\nkind: Other",
		"metadata.name is missing":                    strings.Replace(valid, "name: cue", "", 1),
		"spec.generate.command is missing":            strings.Replace(valid, "[cue]", "[]", 1),
		"spec.init.command is missing":                valid + "  init: {args: [a]}",
		`unknown field "discovery"`:                   valid + "  discovery: {}",
		"spec.provideGitCreds is not supported":       valid + "  provideGitCreds: true",
		"spec.discover.fileName is not a valid glob":  valid + "  discover: {fileName: '['}",
		"spec.discover.find.glob is not a valid glob": valid + "  discover: {find: {glob: '{a'}}",
	} {
		_, err := Parse([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestParseErrorsContainNoGoTypes(t *testing.T) {
	for text, want := range map[string]string{
		"spec: {generate: {command: cue}}": `plugin 1: wrong type in field "spec.generate.command": expected a list, got a string`,
		"spec: cue":                        `plugin 1: wrong type in field "spec": expected a map, got a string`,
		"- cue":                            "plugin 1: wrong type: a list is not allowed here",
	} {
		_, err := Parse([]byte(text))
		assert.EqualError(t, err, want)
	}
}
