package expr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestExpand(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"plain text is kept":                   {"a }} b", "a }} b"},
		"variables are read":                   {"{{ .release.name }}-{{ .sync.number }}", "shop-3"},
		"index reads any key":                  {`{{ index .sync.images "Deployment/web/app" }} {{ index .sync.changed 0 }}`, "shop:1.2 Service/web"},
		"a missing key prints nothing":         {`[{{ index .cluster "zone" }}{{ index .cluster "a" "b" | upper }}{{ .cluster.unset }}]`, "[]"},
		"a missing list is empty":              {`{{ range index .cluster "zones" }}x{{ else }}none{{ end }}`, "none"},
		"default works after index":            {`{{ index .cluster "zone" | default "a" }}`, "a"},
		"default allows a missing key":         {`{{ .cluster.zone | default "a" }}{{ default "b" $.release.labels.x }}{{ .x | default "c" }}`, "abc"},
		"default keeps an existing value":      {`{{ .cluster.region | default "a" }}`, "eu"},
		"maps are visited in order":            {`{{ range $k, $v := .release.labels }}{{ $k }}={{ $v }};{{ end }}{{ keys .release.labels }}`, "app=shop;tier=web;[app tier]"},
		"labels can be tested":                 {`{{ hasKey .release.labels "tier" }} {{ has "x" .sync.changed }}`, "true false"},
		"lists are sorted and joined":          {`{{ sortAlpha .sync.changed | join "," }}`, "Deployment/web,Service/web"},
		"values can be compared":               {`{{ eq .cluster.name "a" "prod" }} {{ gt .sync.number 2 }} {{ eq .cluster.unset nil }} {{ .cluster.name | ne "a" }}`, "true true true true"},
		"a variable can be a length":           {`{{ trunc .sync.number "abcde" }} {{ substr 1 .sync.number "abcde" }} {{ repeat .sync.number "x" }}`, "abc bc xxx"},
		"a result can be a length":             {`{{ indent (add 1 1) "a" }}{{ nindent (len "a") "b" }}{{ repeat 2e0 "c" }}`, "  a\n bcc"},
		"printf formats":                       {`{{ printf "%s-%03d%%" .release.name .sync.number }}`, "shop-003%"},
		"regular expressions can replace text": {`{{ regexReplaceAll "[^a-z]+" "a_1b" "-" }}`, "a-b"},
		"values are encoded":                   {`{{ toJson .release.labels | b64enc | b64dec }}`, `{"app":"shop","tier":"web"}`},
		"templates can be defined":             {`{{ define "a" }}<{{ . }}>{{ end }}{{ template "a" 1 }}{{ template "a" }}`, "<1><>"},
		"a loop may count and end early":       {`{{ range $i := 5 }}{{ if eq $i 3 }}{{ break }}{{ end }}{{ $i }}{{ end }}`, "012"},
		"braces can be escaped":                {`{{ "{{ .x }}" }}`, "{{ .x }}"},
	} {
		t.Run(name, func(t *testing.T) {
			variables := testVariables()
			got, err := Expand(test.text, variables)
			require.NoError(t, err)
			assert.Equal(t, test.want, got)
			assert.Equal(t, testVariables(), variables)
		})
	}
}

func TestExpandErrors(t *testing.T) {
	const big = `{{ $s := repeat 100000 "\n" }}`
	for name, test := range map[string]struct{ text, want string }{
		"a missing key":                        {"\n{{ .cluster.zone }}", `template line 2: at <.cluster.zone>: map has no entry for key "zone"`},
		"a missing label":                      {"{{ .release.labels.team }}", `no entry for key "team"`},
		"a misspelled parent key with default": {`{{ .clustr.zone | default "a" }}`, `no entry for key "clustr"`},
		"an unclosed action":                   {"{{ .a", "template line 1: unclosed action"},
		"reading the environment":              {`{{ env "HOME" }}`, `function "env" not defined`},
		"reading the clock":                    {`{{ now }}`, `function "now" not defined`},
		"randomness":                           {`{{ randAlpha 3 }}`, `function "randAlpha" not defined`},
		"calling a probe":                      {`{{ _call -9 1 }}`, `function "_call" not defined`},
		"printing a memory address":            {`{{ printf "%p" .cluster }}`, "not supported"},
		"a width from an argument":             {`{{ printf "%*d" 999999 1 }}`, "not supported"},
		"too much output":                      {big + `{{ range 11 }}{{ $s }}{{ end }}`, errOutput.Error()},
		"a long loop":                          {`{{ range 1000000000 }}{{ end }}`, errSteps.Error()},
		"nested loops":                         {`{{ range 999 }}{{ range 999 }}{{ range 999 }}{{ end }}{{ end }}{{ end }}`, errSteps.Error()},
		"recursion":                            {`{{ define "a" }}{{ template "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`, errSteps.Error()},
		"a string that doubles":                {`{{ $s := "x" }}{{ range 64 }}{{ $s = printf "%s%s" $s $s }}{{ end }}`, errData.Error()},
		"a list that doubles":                  {`{{ $l := list }}{{ range 64 }}{{ $l = list $l $l }}{{ end }}`, errData.Error()},
		"long strings compared often":          {big + `{{ range 9999 }}{{ if eq $s $s }}{{ end }}{{ end }}`, errData.Error()},
		"a long key looked up often":           {big + `{{ range 9999 }}{{ $s | index $.cluster }}{{ end }}`, errData.Error()},
		"recursion within loops":               {`{{ define "a" }}` + strings.Repeat("{{ range 1 }}", 10) + `{{ template "a" }}` + strings.Repeat("{{ end }}", 11) + `{{ template "a" }}`, errSteps.Error()},
		"deeply nested loops":                  {strings.Repeat("{{ range 1 }}", 5000) + strings.Repeat("{{ end }}", 5000), errSteps.Error()},
		"a huge repeat":                        {`{{ repeat 9000000000000000000 "xx" }}`, errData.Error()},
		"a huge indent":                        {big + `{{ indent 100000 $s }}`, errData.Error()},
		"a huge replace":                       {big + `{{ replace "" $s $s }}`, errData.Error()},
		"a huge join":                          {big + `{{ splitList "" $s | join $s }}`, errData.Error()},
		"a huge regexReplaceAll":               {big + `{{ regexReplaceAll "" $s $s }}`, errData.Error()},
		"a huge padding":                       {big + `{{ printf "%999999s" (splitList "" $s) }}`, errData.Error()},
		"an operand printed many times":        {big + `{{ printf (repeat 50000 "%[1]s") $s }}`, errData.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Expand(test.text, testVariables())
			require.ErrorContains(t, err, test.want)
		})
	}
}

func TestEveryFunctionExists(t *testing.T) {
	for name, function := range functions {
		assert.NotNil(t, function, name)
	}
	for name := range extraCosts {
		assert.Contains(t, functions, name)
	}
}

func TestExpandAllReachesEveryStringValue(t *testing.T) {
	pod := func(text string) *corev1.PodSpec {
		return &corev1.PodSpec{
			NodeSelector:     map[string]string{"{{ .key }}": text},
			RuntimeClassName: &text,
			Containers: []corev1.Container{{
				Args:          []string{"plain", text},
				Resources:     corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("1")}},
				LivenessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromString(text)}}},
			}},
		}
	}
	const value = "a\"\nhostNetwork: true {{ .again }}"
	got := pod("{{ .value }}")
	require.NoError(t, ExpandAll(got, field.NewPath("spec"), map[string]any{"value": value}))
	assert.Equal(t, pod(value), got)
}

func TestExpandAllNamesTheFieldAndTheKey(t *testing.T) {
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromString("{{ .cluster.port }}")}}}
	pod := &corev1.PodSpec{Containers: []corev1.Container{{LivenessProbe: probe}}}
	require.EqualError(t, ExpandAll(pod, field.NewPath("spec"), testVariables()),
		`spec.containers[0].livenessProbe.httpGet.port: template line 1: at <.cluster.port>: map has no entry for key "port"`)
}

func TestExpandAllSharesOneBudget(t *testing.T) {
	const half = `{{ repeat 600000 "x" }}`
	err := ExpandAll(&corev1.Container{Args: []string{half, half}}, nil, nil)
	require.ErrorIs(t, err, errOutput)
	assert.True(t, strings.HasPrefix(err.Error(), "args[1]: "), err)
}

func TestCheckAllReportsEveryTemplateThatDoesNotParse(t *testing.T) {
	pod := corev1.PodSpec{
		Containers:   []corev1.Container{{Image: "{{ .unknown }}", Args: []string{"{{ now }}"}}},
		NodeSelector: map[string]string{"zone": "{{"},
	}
	var fields []string
	for _, err := range CheckAll(pod, field.NewPath("spec")) {
		fields = append(fields, err.Field)
	}
	assert.Equal(t, []string{"spec.containers[0].args[0]", "spec.nodeSelector[zone]"}, fields)
}
