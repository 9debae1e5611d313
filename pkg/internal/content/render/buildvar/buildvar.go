// Package buildvar holds the build variables, which go by Argo CD's names.
package buildvar

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Names lists the variables that every kind of content knows.
var Names = slices.Sorted(maps.Keys(App{}.Values("")))

// App is what the variables tell.
type App struct {
	// Name is the Release's name.
	Name string
	// Namespace is the content's target namespace.
	Namespace string
	Project   string
	// Revision is the commit or version that TargetRevision resolved to.
	Revision, TargetRevision string
	// RepoURL holds no password.
	RepoURL string
}

// Values are variables by name.
type Values map[string]string

// Values returns the variables of content at a path of the source.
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

// Expand replaces $NAME and ${NAME}, unless the $ is doubled. All that names no variable stays as it is, so that pa$$word survives.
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
