package expr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func testVariables() map[string]any {
	return map[string]any{
		"cluster": map[string]any{"name": "prod", "region": "eu", "unset": nil},
		"release": map[string]any{"name": "shop", "labels": map[string]string{"tier": "web", "app": "shop"}},
		"sync": map[string]any{
			"number":  int64(3),
			"changed": []string{"Service/web", "Deployment/web"},
			"images":  map[string]string{"Deployment/web/app": "shop:1.2"},
		},
	}
}

func TestBool(t *testing.T) {
	for name, test := range map[string]struct {
		expression string
		want       bool
		wantErr    string
	}{
		"strings can be compared":                    {expression: `cluster.region == "eu"`, want: true},
		"false is not an error":                      {expression: `cluster.region != "eu"`},
		"numbers of different types can be compared": {expression: `sync.number > 2.5`, want: true},
		"lists and maps can be searched":             {expression: `"Service/web" in sync.changed && "tier" in release.labels`, want: true},
		"comprehensions work":                        {expression: `sync.changed.exists(c, c.startsWith("Deployment/"))`, want: true},
		"optional keys have a default":               {expression: `release.labels.?team.orValue("none") == "none"`, want: true},
		"keys may be computed":                       {expression: `{cluster.name: 1}[cluster["name"]] == 1 && !cluster[?"zone"].hasValue()`, want: true},
		"strings can be searched":                    {expression: `cluster.name.matches("^p") && !matches(cluster.name, "x") && cluster.name.indexOf("o") == 2`, want: true},
		"a bad pattern is explained":                 {expression: `cluster.name.matches("(")`, wantErr: "missing closing )"},
		"a missing key is named":                     {expression: `cluster.zone == "a"`, wantErr: "no such key: zone"},
		"an unknown variable is named":               {expression: `clustr.name == "a"`, wantErr: "line 1, column 1: undeclared reference to 'clustr'"},
		"a syntax error has a position":              {expression: "true &&\n)", wantErr: "line 2, column 1: Syntax error"},
		"a string result is rejected":                {expression: `cluster.name`, wantErr: "must return a bool, but returns string"},
		"an optional result is rejected":             {expression: `dyn(optional.of(true))`, wantErr: "must return a bool"},
		"a long expression is rejected":              {expression: strings.Repeat(" ", maxExpressionLength) + "true", wantErr: "exceeds limit"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Bool(test.expression, testVariables())
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				assert.NotContains(t, err.Error(), "\n")
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, got)
		})
	}
}

func TestString(t *testing.T) {
	for expression, want := range map[string]string{
		`release.name + "-" + cluster.name.upperAscii()`: "shop-PROD",
		`"%s #%d".format([release.name, sync.number])`:   "shop #3",
		`sync.changed.join(", ")`:                        "Service/web, Deployment/web",
		`"a-b-c".replace("-", "")`:                       "abc",
		`"a-b-c".replace("-", "+", 1)`:                   "a+b-c",
	} {
		got, err := new(Meter).String(expression, testVariables())
		require.NoError(t, err, expression)
		assert.Equal(t, want, got)
	}
}

func TestCheckCompilesWithoutEvaluating(t *testing.T) {
	require.NoError(t, CheckBool(`object.status.ready`, "object"))
	require.NoError(t, CheckString(`object.status.message`, "object"))
	require.ErrorContains(t, CheckBool(`object.status.ready`, "other"), "undeclared reference to 'object'")
	require.ErrorContains(t, CheckBool(`"text"`), "must return a bool")
	require.ErrorContains(t, CheckString(`1 == 1`), "must return a string")
}

func TestCELIsBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("reaching the limit takes too long with the race detector")
	}
	grow := func(seed, step string, times int) string {
		return "[" + seed + "]" + strings.Repeat(".map(x, "+step+")", times)
	}
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	for name, test := range map[string]struct {
		expression string
		want       error
	}{
		"nested comprehensions":         {strings.Repeat(ten+".all(x, ", 9) + "true" + strings.Repeat(")", 9), errCost},
		"a dyn string that doubles":     {grow("cluster.name", "x + x", 40) + ".size() > 0", errCost},
		"a list that doubles":           {grow("sync.changed", "x + x", 40) + ".size() > 0", errCost},
		"comparing a shared structure":  {grow("cluster", "dyn([x, x])", 40) + ".all(x, x == x)", errCost},
		"printing a shared structure":   {grow("cluster", "dyn([x, x])", 40) + `.all(x, "%s".format([x]) != "")`, errCost},
		"a long key looked up often":    {grow("cluster.name", "x + x", 18) + ".all(k, " + ten + ".all(i, !cluster[?k].hasValue()))", errCost},
		"a costly pattern":              {grow("cluster.name", "x + x", 18) + `.all(x, x.matches(".{1000}!"))`, errCost},
		"a quadratic search":            {grow("cluster.name", "x + x", 16) + `.all(x, (x + x).indexOf(x + "!") < 0)`, errPattern},
		"replace with quadratic output": {grow("cluster.name", "x + x", 16) + `.all(x, x.replace("", x) != "")`, errOutput},
		"join with quadratic output":    {grow("cluster.name", "x + x", 14) + `.all(x, x.split("").join(x) != "")`, errOutput},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Bool(test.expression, testVariables())
			require.EqualError(t, err, test.want.Error())
		})
	}
}
