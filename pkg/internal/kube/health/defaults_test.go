package health

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// The chart's default rules exist because kstatus reports all of these objects as healthy, even those that are not.
func TestDefaultRulesFindProblemsThatKstatusMisses(t *testing.T) {
	content, err := os.ReadFile("../../../../artifacts/chart/files/health-rules.yaml")
	require.NoError(t, err)
	var defaults extensions.HealthRuleSetSpec
	require.NoError(t, yaml.UnmarshalStrict(content, &defaults))

	const (
		unreported = "waiting for the object's controller to update the status"
		unaccepted = "waiting for a Gateway to accept the route's current generation"
		accepted   = `{type: Accepted, status: "True", observedGeneration: 2}`
	)
	// For each resource, this maps the fields of an object at generation 2 to the expected message. The message is
	// empty for a healthy object.
	for resource, objects := range map[string]map[string]string{
		"services.v1.": {
			`spec: {type: ClusterIP}`: "",
			`spec: {type: LoadBalancer, clusterIP: 10.0.0.1}, status: {loadBalancer: {}}`:                         "the load balancer has no address yet",
			`spec: {type: LoadBalancer, clusterIP: 10.0.0.1}, status: {loadBalancer: {ingress: [{hostname: a}]}}`: "",
		},
		"ingresses.v1.networking.k8s.io": {
			`status: {loadBalancer: {}}`:                         "no ingress controller has assigned an address yet",
			`status: {loadBalancer: {ingress: [{hostname: a}]}}`: "",
		},
		"persistentvolumes.v1.": {
			`status: {phase: Pending}`:                  "the volume is Pending",
			`status: {phase: Failed, message: no disk}`: "no disk",
			`status: {phase: Bound}`:                    "",
		},
		"apiservices.v1.apiregistration.k8s.io": {
			`status: {}`: unreported,
			`status: {conditions: [{type: Available, status: "False", message: no endpoints}]}`: "no endpoints",
			`status: {conditions: [{type: Available, status: "True"}]}`:                         "",
		},
		"horizontalpodautoscalers.v2.autoscaling": {
			`status: {desiredReplicas: 0}`: unreported,
			`status: {conditions: [{type: AbleToScale, status: "False", message: no target}, {type: ScalingActive, status: "True"}]}`: "no target",
			`status: {conditions: [{type: ScalingActive, status: "False", reason: FailedGetResourceMetric, message: no metrics}]}`:    "no metrics",
			`status: {conditions: [{type: ScalingActive, status: "False", reason: ScalingDisabled}]}`:                                 "",
			`status: {conditions: [{type: ScalingActive, status: "True"}, {type: ScalingLimited, status: "False"}]}`:                  "",
		},
		"volumesnapshots.v1.snapshot.storage.k8s.io": {
			`spec: {}`: "the snapshot is not ready to use",
			`status: {readyToUse: false, error: {message: over quota}}`: "over quota",
			`status: {readyToUse: true}`:                                "",
		},
		"certificates.v1.cert-manager.io": {
			`spec: {}`: unreported,
			`status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`: unreported,
			`status: {conditions: [{type: Ready, status: "True", observedGeneration: 2}]}`: "",
		},
		"gateways.v1.gateway.networking.k8s.io": {
			`status: {conditions: [` + accepted + `, {type: Programmed, status: "False", message: no address}]}`: "no address",
			`status: {conditions: [{type: Programmed, status: "True", observedGeneration: 1}]}`:                  unreported,
			`status: {conditions: [{type: Programmed, status: "True", observedGeneration: 2}]}`:                  "",
		},
		"httproutes.v1.gateway.networking.k8s.io": {
			`spec: {}`: unaccepted,
			`status: {parents: [{conditions: [{type: Accepted, status: "True", observedGeneration: 1}]}]}`:                              unaccepted,
			`status: {parents: [{conditions: [` + accepted + `, {type: ResolvedRefs, status: "False", message: no backend}]}]}`:         "no backend",
			`status: {parents: [{conditions: [` + accepted + `]}, {conditions: [{type: Accepted, status: "False", message: denied}]}]}`: "denied",
			`status: {parents: [{conditions: [` + accepted + `]}]}`:                                                                     "",
		},
	} {
		parsed, _ := schema.ParseResourceArg(resource)
		rule := Rules(defaults.Rules).For(*parsed)
		require.NotNil(t, rule, resource)
		// Service is the only one of these kinds that kstatus has special logic for.
		kind := map[bool]string{true: "Service", false: "Other"}[parsed.Resource == "services"]
		for fields, want := range objects {
			data, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {generation: 2}, %s}", rule.APIVersion, kind, fields))
			require.NoError(t, err)
			var object unstructured.Unstructured
			require.NoError(t, object.UnmarshalJSON(data))

			assert.Equal(t, want, EvaluateRule(rule, data, new(expr.Meter)).Message, "%s: %s", resource, fields)
			assert.Zero(t, BuiltIn(&object), "%s: %s", resource, fields)
		}
	}
}
