package api

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

// schemaWalk visits every schema that is reachable from the schema of a kind.
type schemaWalk struct {
	t       *testing.T
	schemas map[string]*spec.Schema
	seen    map[string]bool
}

func (w schemaWalk) visit(path string, current *spec.Schema) {
	if name := strings.TrimPrefix(current.Ref.String(), "#/components/schemas/"); name != "" && !w.seen[name] {
		w.seen[name] = true
		require.Contains(w.t, w.schemas, name, path)
		// The descriptions of Kubernetes' own types are not convoy's responsibility.
		if !strings.HasPrefix(name, "io.k8s.") {
			assert.NotEmpty(w.t, w.schemas[name].Description, name)
			w.visit(path, w.schemas[name])
		}
	}
	for name, property := range current.Properties {
		assert.NotEmpty(w.t, property.Description, "%s.%s", path, name)
		w.visit(path+"."+name, &property)
	}
	for _, part := range current.AllOf {
		w.visit(path, &part)
	}
	if current.Items != nil {
		assert.Contains(w.t, current.Extensions, "x-kubernetes-list-type", path)
		w.visit(path, current.Items.Schema)
	}
}

func TestExplainDescribesEveryFieldOfEveryKind(t *testing.T) {
	a := newApp(t)
	for version, kinds := range map[schema.GroupVersion][]string{
		core.SchemeGroupVersion:       {"Release", "Cluster", "ReleaseRevision", "HookRun", "SyncRequest", "HookAction", "ReleasePreview", "ReleaseDiff", "ReleaseHealth", "ReleaseHistory", "ApprovalRequest", "DiffRequest", "DiffTask", "TreeRequest", "TreeTask", "Fleet", "FleetRevision", "FleetRequest", "FleetDiffRequest", "FleetHistory"},
		source.SchemeGroupVersion:     {"GitRepository", "HelmRegistry", "OCIRegistry"},
		extensions.SchemeGroupVersion: {"HealthRuleSet", "GlobalHealthRuleSet", "ReleasePolicy", "Notifier", "GlobalNotifier", "NotificationQueue"},
		pullup.SchemeGroupVersion:     {"Trigger", "ResourceTemplate", "HTTPWebhook", "GitHubWebhook"},
	} {
		var document spec3.OpenAPI
		require.NoError(t, json.Unmarshal([]byte(a.MustKubectl("get", "--raw=/openapi/v3/apis/"+version.String())), &document))
		walk := schemaWalk{t, document.Components.Schemas, map[string]bool{}}
		var found []string
		for name, root := range walk.schemas {
			var served []schema.GroupVersionKind
			require.NoError(t, root.Extensions.GetObject("x-kubernetes-group-version-kind", &served))
			if len(served) == 1 && served[0].GroupVersion() == version && !strings.HasSuffix(name, "List") {
				found = append(found, served[0].Kind)
				walk.visit(served[0].Kind, spec.RefSchema("#/components/schemas/"+name))
			}
		}
		assert.ElementsMatch(t, kinds, found)
	}

	for field, want := range map[string]string{
		"release.lifecycle.preSync.onFailure":                     "The default is Continue",
		"release.lifecycle.preSync.jobTemplate.spec.backoffLimit": "number of retries",
		"cluster.spec.serviceAccountName":                         "impersonate",
		"releaserevision.spec":                                    "renderRef",
		"fleet.spec.template.spec.syncPolicy":                     "automatic",
		"hookrun.spec":                                            "exitCode",
		"gitrepository.spec.auth.basic":                           "passwordRef",
		"healthruleset.spec.rules":                                "ruleExpression",
		"globalhealthruleset.spec.rules":                          "ruleExpression",
	} {
		explained := a.MustKubectl("explain", field)
		assert.Contains(t, strings.Join(strings.Fields(explained), " "), want)
		assert.NotContains(t, explained, "<no description>")
	}
}

// kubectl validates a List against the OpenAPI schema on the client side, so the schema must allow any value. This matters
// because the procedure for rotating the encryption key sends a List.
func TestTheValueOfAJSONPatchMayBeAnyJSON(t *testing.T) {
	a := newApp(t)
	release := manualRelease(a, core.ReleaseLifecycle{})
	release.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("Release"))
	release.Mutations = []core.Mutation{{Type: core.MutationJSONPatch}}
	for _, value := range []string{`"text"`, `3`, `true`, `["a"]`, `{"a":{"b":1}}`} {
		release.Mutations[0].Patches = append(release.Mutations[0].Patches,
			core.JSONPatchOperation{Op: "add", Path: "/spec", Value: &runtime.RawExtension{Raw: []byte(value)}})
	}

	requireAccepted(a, `{"apiVersion": "v1", "kind": "List", "items": [`+toJSON(release)+`]}`, "apply", "--server-side", "--filename=-")

	assert.Equal(t, release.Mutations, a.Release().Mutations)
}
