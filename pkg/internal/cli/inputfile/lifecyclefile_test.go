package inputfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	phasesFile  = "preSync:\n- name: migrate\n  type: Job\n"
	wrappedFile = "lifecycle:\n  preSync:\n  - name: migrate\n    type: Job\n"
	releaseHead = "apiVersion: core.convoy.kumodo.io/v1alpha1\nkind: Release\nmetadata: {name: shop, namespace: prod}\nspec: {suspend: true}\n"
)

var shop = types.NamespacedName{Namespace: "prod", Name: "shop"}

func TestParseLifecycleAcceptsEveryForm(t *testing.T) {
	for name, file := range map[string]string{
		"the phases at the top level":       phasesFile,
		"the phases under lifecycle":        wrappedFile,
		"a complete Release":                releaseHead + wrappedFile,
		"JSON indented with tabs":           "{\n\t\"preSync\": [{\"name\": \"migrate\", \"type\": \"Job\"}]\n}",
		"JSON after a byte-order mark":      "\ufeff" + `{"preSync": [{"name": "migrate", "type": "Job"}]}`,
		"YAML that begins like JSON":        "{preSync: [{name: migrate, type: Job}]}",
		"a file saved on Windows":           "\ufeff" + strings.ReplaceAll(phasesFile, "\n", "\r\n"),
		"comments and document separators":  "# hooks\n---\n" + phasesFile + "---\n# the end\n",
		"a key that overrides a merged one": "preSync:\n- <<: {name: base, type: Job}\n  name: migrate\n",
	} {
		t.Run(name, func(t *testing.T) {
			hooks, err := ParseLifecycle([]byte(file), shop)
			require.NoError(t, err)
			assert.Equal(t, []core.LifecycleHookSpec{{Name: "migrate", Type: core.HookJob}}, hooks.PreSync)
		})
	}
}

func TestParseLifecycleAcceptsExplicitlyEmptyHooks(t *testing.T) {
	for _, file := range []string{"{}", "lifecycle: {}", "preSync: []", releaseHead + "lifecycle: {}"} {
		hooks, err := ParseLifecycle([]byte(file), shop)
		require.NoError(t, err, file)
		assert.Empty(t, hooks.PreSync)
	}
}

func TestParseLifecycleRejectsInvalidInput(t *testing.T) {
	for name, test := range map[string]struct{ file, want string }{
		"an empty file":                  {"", "the input is empty"},
		"a file of comments":             {"---\n# nothing\n", "the input is empty"},
		"null":                           {"null", "the input is empty"},
		"a list of hooks":                {"- name: migrate", "expected a mapping"},
		"lifecycle with no value":        {"lifecycle:\n", `use "lifecycle: {}"`},
		"a Release with no lifecycle":    {releaseHead, `use "lifecycle: {}"`},
		"a phase with no value":          {"preSync:\n", `use "preSync: []"`},
		"a nested phase with no value":   {"lifecycle:\n  postSync:\n", `use "postSync: []"`},
		"a phase in the wrong case":      {"presync: []", `unknown field "presync"`},
		"an unknown key in a template":   {"preSync: [{podTemplate: {spec: {container: []}}}]", `"preSync[0].podTemplate.spec.container"`},
		"a phase next to lifecycle":      {wrappedFile + "postSync: []", `unknown field "postSync"`},
		"a duplicate key in YAML":        {phasesFile + "preSync: []", `"preSync" already defined`},
		"a duplicate key in JSON":        {`{"preSync": [{}], "preSync": []}`, `duplicate field "preSync"`},
		"two documents":                  {phasesFile + "---\npostSync: []", "several YAML documents"},
		"two JSON values":                {"{}\n{}", "yaml:"},
		"a value of the wrong type":      {"preSync: [{weight: heavy}]", "weight"},
		"a Release with another name":    {strings.Replace(releaseHead, "shop", "blog", 1) + wrappedFile, `metadata.name is "blog", but the command is for the Release "shop"`},
		"a Release in another namespace": {strings.Replace(releaseHead, "prod", "test", 1) + wrappedFile, `metadata.namespace is "test", but the command is for the namespace "prod"`},
		"an object of another kind":      {"apiVersion: batch/v1\nkind: Job\nspec: {template: {}}", `kind must be Release, but is "Job"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := ParseLifecycle([]byte(test.file), shop)
			assert.ErrorContains(t, err, test.want)
		})
	}
}
