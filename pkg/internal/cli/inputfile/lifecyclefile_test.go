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

func TestParseLifecycleReads(t *testing.T) {
	for name, file := range map[string]string{
		"the bare phases":                   phasesFile,
		"the phases under lifecycle":        wrappedFile,
		"a whole Release":                   releaseHead + wrappedFile,
		"JSON indented with tabs":           "{\n\t\"preSync\": [{\"name\": \"migrate\", \"type\": \"Job\"}]\n}",
		"JSON after a byte-order mark":      "\ufeff" + `{"preSync": [{"name": "migrate", "type": "Job"}]}`,
		"YAML that begins like JSON":        "{preSync: [{name: migrate, type: Job}]}",
		"a file saved on Windows":           "\ufeff" + strings.ReplaceAll(phasesFile, "\n", "\r\n"),
		"comments and markers around it":    "# hooks\n---\n" + phasesFile + "---\n# the end\n",
		"a key that overrides a merged one": "preSync:\n- <<: {name: base, type: Job}\n  name: migrate\n",
	} {
		t.Run(name, func(t *testing.T) {
			hooks, err := ParseLifecycle([]byte(file), shop)
			require.NoError(t, err)
			assert.Equal(t, []core.LifecycleHookSpec{{Name: "migrate", Type: core.HookJob}}, hooks.PreSync)
		})
	}
}

func TestParseLifecycleClearsOnlyWhenToldTo(t *testing.T) {
	for _, file := range []string{"{}", "lifecycle: {}", "preSync: []", releaseHead + "lifecycle: {}"} {
		hooks, err := ParseLifecycle([]byte(file), shop)
		require.NoError(t, err, file)
		assert.Empty(t, hooks.PreSync)
	}
}

func TestParseLifecycleRefuses(t *testing.T) {
	for name, test := range map[string]struct{ file, want string }{
		"an empty file":                    {"", "it is empty"},
		"a file of comments":               {"---\n# nothing\n", "it is empty"},
		"null":                             {"null", "it is empty"},
		"a list of hooks":                  {"- name: migrate", "expected a mapping"},
		"lifecycle with nothing under it":  {"lifecycle:\n", "write lifecycle: {}"},
		"a Release with no lifecycle":      {releaseHead, "write lifecycle: {}"},
		"a phase with nothing under it":    {"preSync:\n", "write preSync: []"},
		"the same under lifecycle":         {"lifecycle:\n  postSync:\n", "write postSync: []"},
		"a phase in the wrong case":        {"presync: []", `unknown field "presync"`},
		"an unknown key in a template":     {"preSync: [{podTemplate: {spec: {container: []}}}]", `"preSync[0].podTemplate.spec.container"`},
		"a phase beside lifecycle":         {wrappedFile + "postSync: []", `unknown field "postSync"`},
		"a duplicate key in YAML":          {phasesFile + "preSync: []", `"preSync" already defined`},
		"a duplicate key in JSON":          {`{"preSync": [{}], "preSync": []}`, `duplicate field "preSync"`},
		"two documents":                    {phasesFile + "---\npostSync: []", "several YAML documents"},
		"two JSON values":                  {"{}\n{}", "yaml:"},
		"a value of the wrong type":        {"preSync: [{weight: heavy}]", "weight"},
		"a Release of another name":        {strings.Replace(releaseHead, "shop", "blog", 1) + wrappedFile, `the Release "blog", not "shop"`},
		"a Release of another namespace":   {strings.Replace(releaseHead, "prod", "test", 1) + wrappedFile, `namespace "test", not "prod"`},
		"an object that is not of our API": {"apiVersion: batch/v1\nkind: Job\nspec: {template: {}}", `its kind is "Job"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := ParseLifecycle([]byte(test.file), shop)
			assert.ErrorContains(t, err, test.want)
		})
	}
}
