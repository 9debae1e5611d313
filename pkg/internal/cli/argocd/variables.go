package argocd

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
)

// pluginVariables are known to plugins alone.
var pluginVariables = []string{"KUBE_VERSION", "KUBE_API_VERSIONS"}

var (
	variableLike = regexp.MustCompile(`\$(\w+|\{\w+\})`)
	// standIn is a variable's value while the two expansions are compared.
	standIn = regexp.MustCompile("\x00(\\w+)\x00")
)

// substituted returns a text that convoy expands to what Argo CD expands the given one to. Argo CD reads each $$ as a $,
// and an unknown variable as nothing. convoy leaves both alone, unless the name of a variable follows.
func (t *translation) substituted(given string, at *field.Path, moreVariables ...string) string {
	known := buildvar.Values{}
	for _, name := range slices.Concat(buildvar.Names, moreVariables) {
		known[name] = "\x00" + name + "\x00"
	}
	var dropped bool
	want := os.Expand(given, func(name string) string {
		if name == "$" {
			return "$"
		}
		dropped = dropped || known[name] == ""
		return known[name]
	})
	if known.Expand(given) == want {
		return given
	}
	if dropped {
		// The name is not quoted: it may be the end of a password.
		t.warn(at, "what follows a $ here is no build variable; it is left out, as Argo CD leaves it out")
	}
	escaped := variableLike.ReplaceAllStringFunc(want, func(literal string) string {
		if known[strings.Trim(literal, "${}")] != "" {
			return "$" + literal
		}
		return literal
	})
	result := standIn.ReplaceAllString(escaped, "$${$1}")
	if known.Expand(result) != want {
		t.notice(at, "a literal $ directly before a variable cannot be written; put in the variable's value by hand")
	}
	return result
}
