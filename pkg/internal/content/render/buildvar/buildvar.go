// Package buildvar defines the build variables, such as $ARGOCD_APP_NAME, that a Release can use in its content. They have the
// same names as in Argo CD.
package buildvar

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Names lists the variables that are available in every type of content.
var Names = slices.Sorted(maps.Keys(App{}.Values("")))

// LabelAppName is a label on a Release that takes the place of the Release's name in App. A member of a Fleet cannot have the name
// of the Argo CD Application that it replaces, but must keep that Application's Helm release name and override file.
const LabelAppName = "convoy.kumodo.io/app-name"

// App contains the facts about a Release that the variables expose.
type App struct {
	// Name is the Release's name, or the value of its LabelAppName.
	Name string
	// Namespace is the content's target namespace.
	Namespace string
	Project   string
	// Revision is the commit or version that TargetRevision resolved to.
	Revision, TargetRevision string
	// RepoURL is the URL of the source, without any password.
	RepoURL string
}

// Values maps the name of each variable to its value.
type Values map[string]string

// Values returns the variables for the content at the given path in the source.
func (a App) Values(path string) Values {
	return Values{
		"ARGOCD_APP_NAME":                   a.Name,
		"ARGOCD_APP_NAMESPACE":              a.Namespace,
		"ARGOCD_APP_PROJECT_NAME":           a.Project,
		"ARGOCD_APP_REVISION":               a.Revision,
		"ARGOCD_APP_REVISION_SHORT":         a.Revision[:min(7, len(a.Revision))],
		"ARGOCD_APP_REVISION_SHORT_8":       a.Revision[:min(8, len(a.Revision))],
		"ARGOCD_APP_SOURCE_PATH":            path,
		"ARGOCD_APP_SOURCE_REPO_URL":        a.RepoURL,
		"ARGOCD_APP_SOURCE_TARGET_REVISION": a.TargetRevision,
	}
}

var reference = regexp.MustCompile(`\$?\$(?:\w+|\{\w+\})`)

// Expand replaces $NAME and ${NAME} with the value of the variable. $$NAME is an escape, and produces $NAME. Text that does not
// name a known variable is left unchanged, so that a value such as pa$$word is not damaged.
func (v Values) Expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		switch value, known := v[strings.Trim(match, "${}")]; {
		case !known:
			return match
		case strings.HasPrefix(match, "$$"):
			return match[1:]
		default:
			return value
		}
	})
}
