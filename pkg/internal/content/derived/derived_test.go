package derived

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func encode(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }

func TestAStandInHasTheShapeOfItsValue(t *testing.T) {
	for value, want := range map[string]string{
		"Zoo-9f@az":                       "Gpp-1a@bg",
		"1090":                            "2111",
		"пароль":                          "xxxxxx",
		"!?":                              "!?x",
		"a{{ .Release.Name }}":            "b{{ .Release.Name }}",
		`{"user": "ab\n", "tls": true}`:   `{"user": "bc\n", "tls": true}`,
		"db:\n  user: ab\nPASSWORD=abc\n": "db:\n  user: bc\nPASSWORD=bcd\n",
		"Key9/Key=\n":                     "Lfz1/Lfz=\n",
		"user=ab":                         "vtfs=bc",
		encode("abcde"):                   encode("bcdef"),
	} {
		assert.Equal(t, want, StandIn(value))
	}
}

func renderOf(name, spec string) *manifest.Render {
	object := manifest.Object{Body: manifest.Body{JSON: fmt.Appendf(nil, `{"kind": "Widget", "metadata": {"name": %q}, "spec": %s}`, name, spec)}}
	object.Name = name
	return &manifest.Render{Objects: []manifest.Object{object}}
}

func TestWhatCountsAsDerived(t *testing.T) {
	const password = "hunter-two"
	field := func(value string) *manifest.Render { return renderOf("a", fmt.Sprintf(`{"a": %q}`, value)) }
	for name, test := range map[string]struct {
		render func(password string) *manifest.Render
		want   []string
	}{
		"not what masking finds anyway": {func(p string) *manifest.Render { return field("db://u:" + p + "@host") }, nil},
		"a changed value":               {func(p string) *manifest.Render { return field(strings.ToUpper(p)) }, []string{"HUNTER-TWO"}},
		"a short part":                  {func(p string) *manifest.Render { return field(p[:2]) }, []string{"hu"}},
		"a number":                      {func(p string) *manifest.Render { return renderOf("a", fmt.Sprint(p[0])) }, []string{"104"}},
		"a long word of a line": {
			func(p string) *manifest.Render { return field("password " + strings.ReplaceAll(p, "-", "")) }, []string{"huntertwo", "password huntertwo"},
		},
		"only the changed line of a file": {
			func(p string) *manifest.Render { return field("listen 8080\n  auth " + strings.ToUpper(p) + "\n") }, []string{"auth HUNTER-TWO"},
		},
		"only the changed line of an encoded file": {
			func(p string) *manifest.Render { return field(encode("listen 8080\nauth " + strings.ToUpper(p))) }, []string{"auth HUNTER-TWO"},
		},
		"the whole file if the line is too short to be found": {
			func(p string) *manifest.Render { return field("a\n" + p[:2]) }, []string{"a\nhu", "hu"},
		},
		"a key": {func(p string) *manifest.Render { return renderOf("a", fmt.Sprintf(`{%q: 1}`, strings.ToUpper(p))) }, []string{"HUNTER-TWO"}},
		"not the keys of a block that the value turns on": {func(p string) *manifest.Render {
			return renderOf("a", map[bool]string{true: `{"hostNetwork": true}`, false: "{}"}[p == password])
		}, nil},
		"not the name of an object": {func(p string) *manifest.Render { return renderOf("db-"+p[:3], "{}") }, nil},
	} {
		render := test.render(password)
		render.Decrypted = []string{password}
		found, unknown := Search(render, func(standIns map[string]string) *manifest.Render { return test.render(standIns[password]) })
		assert.ElementsMatch(t, test.want, found, name)
		assert.Zero(t, unknown, name)
	}
}

func TestARejectedStandInDoesNotStopTheSearch(t *testing.T) {
	again := func(standIns map[string]string) *manifest.Render {
		if standIns["standalone"] != "" {
			return nil
		}
		return renderOf("a", strings.ToUpper(fmt.Sprintf("[%q, %q]", cmp.Or(standIns["first"], "first"), cmp.Or(standIns["third"], "third"))))
	}
	render := again(nil)
	render.Decrypted = []string{"first", "standalone", "third"}
	found, unknown := Search(render, again)
	assert.Equal(t, []string{"FIRST", "THIRD"}, found)
	assert.Equal(t, 1, unknown)
}
