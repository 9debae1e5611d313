package plugin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
)

var (
	versionNumbers       = regexp.MustCompile(`\d+(\.\d+)*`)
	invalidNameCharacter = regexp.MustCompile(`[^A-Z0-9_]`)
)

// WithCluster returns the variables plus KUBE_VERSION and KUBE_API_VERSIONS, which are available only to plugins.
func WithCluster(variables buildvar.Values, kubeVersion string, apiVersions []string) buildvar.Values {
	all := maps.Clone(variables)
	all["KUBE_VERSION"] = versionNumbers.FindString(kubeVersion)
	all["KUBE_API_VERSIONS"] = strings.Join(apiVersions, ",")
	return all
}

// Environment returns the environment variables that a Release passes to a plugin, as NAME=value. content may be nil. The names
// that the Release chooses get a prefix, so that a Release cannot set variables such as PATH.
func Environment(variables buildvar.Values, content *core.PluginContent) []string {
	content = cmp.Or(content, &core.PluginContent{})
	var env []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	for _, entry := range content.Env {
		env = append(env, "ARGOCD_ENV_"+entry.Name+"="+variables.Expand(entry.Value))
	}
	// Marshal cannot fail, because the parameters contain only strings, and lists and maps of strings.
	parameters, _ := json.Marshal(content.Parameters)
	env = append(env, "ARGOCD_APP_PARAMETERS="+string(parameters))

	add := func(name, value string) {
		env = append(env, "PARAM_"+invalidNameCharacter.ReplaceAllString(strings.ToUpper(name), "_")+"="+value)
	}
	for _, parameter := range content.Parameters {
		if parameter.String != nil {
			add(parameter.Name, *parameter.String)
		}
		for i, item := range parameter.Array {
			add(fmt.Sprintf("%s_%d", parameter.Name, i), item)
		}
		for _, key := range slices.Sorted(maps.Keys(parameter.Map)) {
			add(parameter.Name+"_"+key, parameter.Map[key])
		}
	}
	return env
}
