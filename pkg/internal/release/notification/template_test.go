package notification

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVariablesAreTheMessagesJSON(t *testing.T) {
	m := Message{
		ID: "a", Event: "b", Outcome: Failure, Time: time.Unix(1, 0).UTC(), Cluster: "c", Sync: 4, Hook: "d", Summary: "e", Cause: "f", Command: "g",
		Release: Object{Namespace: "h", Name: "i", UID: "j", Labels: map[string]string{"k": "l"}},
		Fleet:   Object{Namespace: "t", Name: "u", UID: "v", Labels: map[string]string{"w": "x"}}, Stage: "y", Candidate: 2,
		Sources: []Source{{Kind: "m", Name: "n", URL: "o", Revision: "p", Subject: "q", Author: "r"}},
		Logs:    []string{"s"},
	}
	want, err := json.Marshal(m)
	require.NoError(t, err)
	got, err := json.Marshal(Variables(m))
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(got))
}

func TestCheckTemplate(t *testing.T) {
	for template, want := range map[string]string{
		`{{ .release.labels.tier }} {{ range .sources }}{{ .subject }}{{ end }} {{ toJson . }}`: "",
		`{{ .cause `:              "template line 1: unclosed action",
		`{{ env "HOME" }}`:        `"env"`,
		`{{ .Cause }}`:            "the template reads .Cause, which does not exist; use one of: candidate, cause, cluster,",
		`{{ .release.title }}`:    "the template reads .release.title, which does not exist; use one of: labels, name, namespace, uid",
		`{{ .sources.revision }}`: "the template reads .sources.revision, but .sources does not have fields",
	} {
		if err := CheckTemplate(template); want == "" {
			assert.NoError(t, err, template)
		} else {
			assert.ErrorContains(t, err, want, template)
		}
	}
}

func TestExpandTemplateEscapesEachPrintedValue(t *testing.T) {
	m := Message{Cause: "a", Hook: "Yg==", Logs: []string{"c", "d"}}
	for template, want := range map[string]string{
		"\ufeffx\r\n{{ .cause }}":                                   "x\n[a]",
		`{{ b64dec .hook }}`:                                        "[b]",
		`{{ $v := .cause }}{{ $v }}{{ .sync }}`:                     "[a][0]",
		`{{ range .logs }}-{{ . }}{{ end }}`:                        "-[c]-[d]",
		`{{ define "t" }}{{ . }}{{ end }}{{ template "t" .cause }}`: "[a]",
		`{{ if eq .cause "a" }}yes{{ end }}{{ .command }}`:          "yes[]",
	} {
		got, err := ExpandTemplate(template, m, func(s string) string { return "[" + s + "]" })
		require.NoError(t, err, template)
		assert.Equal(t, want, got, template)
	}
}

func TestExpandTemplateLimitsTheWorkOfEscaping(t *testing.T) {
	_, err := ExpandTemplate(`{{ range 100 }}{{ $.cause }}{{ end }}`, Message{Cause: strings.Repeat("a", 1<<20)}, func(string) string { return "" })
	assert.ErrorContains(t, err, "limit of 16 MiB")
}
