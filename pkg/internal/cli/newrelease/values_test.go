package newrelease

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/strvals"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestTheChartGetsTheValuesThatHelmWouldGiveIt(t *testing.T) {
	values, err := ParseValues(
		[]File{{"a", []byte("\ufeffa: {b: 1, c: 1}\r\ntext: |\r\n  line\r\nremoved: 1\r\n")}, {"b", []byte("a: {b: 2.5}\nremoved: null\nquoted: 'yes'")}},
		[]string{`a.c=10000000,dotted\.key.d=0`, "list={x,-3},items[0].port=80"}, []string{"password=123456"})
	require.NoError(t, err)

	// This is how the renderer merges the layers.
	merged, err := File{Data: []byte(values.file)}.parse()
	require.NoError(t, err)
	for _, integer := range values.integers {
		require.NoError(t, strvals.ParseInto(integer.Name+"="+integer.Value, merged))
	}
	assert.Equal(t, map[string]any{
		"a": map[string]any{"b": 2.5, "c": int64(10000000)}, "text": "line\n", "removed": nil, "quoted": "yes", "password": "123456",
		"dotted.key": map[string]any{"d": int64(0)}, "list": []any{"x", int64(-3)}, "items": []any{map[string]any{"port": int64(80)}},
	}, merged)
}

func TestIntegersAloneNeedNoSecret(t *testing.T) {
	values, err := ParseValues(nil, []string{"web.replicas=2"}, nil)
	require.NoError(t, err)
	assert.Equal(t, Values{integers: []core.SetValue{{Name: "web.replicas", Value: "2"}}}, values)
}

func TestErrorsAboutValuesDoNotQuoteThem(t *testing.T) {
	for want, test := range map[string]struct{ file, set string }{
		"values.yaml is not a valid YAML map of values: line 2": {file: "a: b\nc: 123456: d"},
		"values.yaml is not a valid YAML map of values":         {file: "[123456]"},
		"values.yaml is encrypted with SOPS":                    {file: "{a: 'ENC[123456]', sops: {mac: x}}"},
		"--set must have the form NAME=VALUE":                   {set: "password=a,123456"},
		"--set makes apiKey an integer":                         {set: "apiKey=123456"},
		"--set makes sim.PIN an integer":                        {set: "sim.PIN=123456"},
		"--set makes db_pass an integer":                        {set: "db_pass=123456"},
		"--set makes auth.adminPassword an integer":             {set: "auth.adminPassword=123456"},
	} {
		_, err := ParseValues([]File{{"values.yaml", []byte(test.file)}}, []string{test.set}, nil)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "123456")
	}
}

func TestALargeNumberOfHelmKeepsTheFormInWhichItWasRendered(t *testing.T) {
	values, err := ValuesOfHelm(map[string]any{"small": int64(3), "fromFile": int64(2000000), "fromSet": int64(3000000), "password": int64(4000000)}, nil, "3 2e+06 3000000")
	require.NoError(t, err)
	assert.Equal(t, Values{file: "fromFile: 2000000\npassword: 4000000\nsmall: 3\n", integers: []core.SetValue{{Name: "fromSet", Value: "3000000"}}}, values)
}

func TestANumberOfHelmThatATemplateComparesWithAnIntegerIsAnInteger(t *testing.T) {
	for template, isInteger := range map[string]bool{
		"{{ if gt .Values.web.replicas 1 }}":                  true,
		"{{ if and .Values.a (lt 1 $.Values.web.replicas) }}": true,
		"{{ with .Values.web }}{{ if ne .replicas -1}}":       true,
		"{{ if eq $web.replicas 0 }}":                         true,
		"{{ if gt .Values.web.replicas 1.0 }}":                false,
		"{{ if gt (int .Values.web.replicas) 1 }}":            false,
		"{{ if gt .Values.replicas 1 }}":                      false,
		"{{ if gt .Values.pin 1 }}":                           false,
	} {
		values, err := ValuesOfHelm(map[string]any{"web": map[string]any{"replicas": int64(3)}, "pin": int64(1234)}, []string{template}, "")
		require.NoError(t, err)
		var want []core.SetValue
		if isInteger {
			want = []core.SetValue{{Name: "web.replicas", Value: "3"}}
		}
		assert.Equal(t, want, values.integers, template)
	}
}
