package health

import (
	"encoding/json"
	"maps"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

func readYAML(t *testing.T, file string, into any) {
	t.Helper()
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(content, into))
}

func TestDefaultRulesForOperators(t *testing.T) {
	var defaults extensions.HealthRuleSetSpec
	readYAML(t, "../../../../artifacts/chart/files/health-rules.yaml", &defaults)
	var groups []struct {
		APIVersions []string
		Kinds       map[string]string
		Spec        map[string]any
		Cases       []struct {
			Annotations, Spec, Status map[string]any
			Want                      string
		}
	}
	readYAML(t, "testdata/operators.yaml", &groups)
	require.NotEmpty(t, groups)

	for _, group := range groups {
		for _, apiVersion := range group.APIVersions {
			for kind, resource := range group.Kinds {
				rule := Rules(defaults.Rules).For(schema.FromAPIVersionAndKind(apiVersion, kind).GroupVersion().WithResource(resource))
				require.NotNil(t, rule, "%s %s", apiVersion, resource)
				for _, test := range group.Cases {
					metadata := map[string]any{"generation": 2}
					object := map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": metadata}
					if spec := maps.Clone(group.Spec); spec != nil {
						maps.Copy(spec, test.Spec)
						object["spec"] = spec
					}
					if test.Status != nil {
						object["status"] = test.Status
					}
					if test.Annotations != nil {
						metadata["annotations"] = test.Annotations
					}
					data, err := json.Marshal(object)
					require.NoError(t, err)

					var meter expr.Meter
					verdict := EvaluateRule(rule, data, &meter)
					assert.Equal(t, test.Want, verdict.Message, "%s", data)
					assert.Equal(t, test.Want == "", verdict.Problem == "", "%s", data)
					assert.LessOrEqual(t, meter.Cost, uint64(freeCost), "a default rule must not use the Release's budget: %s", data)
				}
			}
		}
	}
}

func TestARuleMayHaveWildcards(t *testing.T) {
	buckets := schema.GroupVersionResource{Group: "s3.aws.example.com", Version: "v1", Resource: "buckets"}
	for _, test := range []struct {
		apiVersion, resource string
		want                 bool
	}{
		{"s3.aws.example.com/v1", "buckets", true},
		{"s3.aws.example.com/v2", "buckets", false},
		{"s3.aws.example.com/*", "buckets", true},
		{"*.example.com/*", "*", true},
		{"*.example.com/*", "queues", false},
		{"*.ample.com/*", "*", false},
		{"v1", "*", false},
	} {
		rules := Rules{{APIVersion: test.apiVersion, Resources: []string{test.resource}}}
		assert.Equal(t, test.want, rules.For(buckets) != nil, "%+v", test)
	}
}
