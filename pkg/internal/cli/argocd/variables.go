package argocd

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
)

// pluginVariables are the build variables that are available only to plugins.
var pluginVariables = []string{"KUBE_VERSION", "KUBE_API_VERSIONS"}

var (
	variableLike = regexp.MustCompile(`\$(\w+|\{\w+\})`)
	// placeholder matches the text that is used as the value of a variable while the two expansions are compared.
	placeholder = regexp.MustCompile("\x00(\\w+)\x00")
)

// convertVariables rewrites a string so that convoy expands the result to the same text to which Argo CD expands the original.
// The two tools differ: Argo CD replaces every $$ with $, and replaces an unknown variable with an empty string. convoy leaves
// unknown variables unchanged, and replaces $$ with $ only before the name of a known variable.
func (t *translation) convertVariables(given string, fldPath *field.Path, moreVariables ...string) string {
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
		// The warning does not include the name of the variable, because the text after the $ could be part of a password.
		t.warn(fldPath, "the value contains a $ followed by a name that is not a build variable; "+
			"that part was removed, because Argo CD also removes it; to keep a literal $, write $$ and import again")
	}
	escaped := variableLike.ReplaceAllStringFunc(want, func(literal string) string {
		if known[strings.Trim(literal, "${}")] != "" {
			return "$" + literal
		}
		return literal
	})
	result := placeholder.ReplaceAllString(escaped, "$${$1}")
	if known.Expand(result) != want {
		t.omit(fldPath, "convoy cannot express a literal $ directly before a build variable; replace the variable with its value in the Release")
	}
	return result
}
