package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestWithObjectOptions(t *testing.T) {
	all := core.SyncOptions{Recreate: true, DropUnknownFields: true, SkipDryRunOnMissingKind: true}
	for name, test := range map[string]struct {
		release    core.SyncOptions
		annotation string
		want       core.SyncOptions
	}{
		"no options":                         {},
		"Force=true":                         {annotation: "Replace=true, Force=true", want: core.SyncOptions{Recreate: true}},
		"Validate=false":                     {annotation: "Validate=false", want: core.SyncOptions{DropUnknownFields: true}},
		"SkipDryRunOnMissingResource=true":   {annotation: "SkipDryRunOnMissingResource=true", want: core.SyncOptions{SkipDryRunOnMissingKind: true}},
		"other values enable nothing":        {annotation: "Force=false,Validate=true,Replace=true"},
		"an object cannot disable an option": {release: all, annotation: "Force=false,Validate=true", want: all},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, withObjectOptions(test.release, newObject(t, "Job", syncOption(test.annotation))))
		})
	}
}

func TestDropPlaceholders(t *testing.T) {
	const (
		role       = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, "
		apiService = "apiVersion: apiregistration.k8s.io/v1, kind: APIService, "
		crd        = "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, "
		validating = "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, "
		mutating   = "apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, "
	)
	for name, test := range map[string]struct{ kind, fields, want string }{
		"the rules of an aggregated ClusterRole are dropped": {role, "aggregationRule: {}, rules: []", "aggregationRule: {}"},
		"the rules of other ClusterRoles are kept":           {role, "rules: []", "rules: []"},
		"an empty caBundle of an APIService is dropped":      {apiService, "spec: {caBundle: ''}", "spec: {}"},
		"a null caBundle of a CRD is dropped": {
			crd, "spec: {conversion: {webhook: {clientConfig: {caBundle: null}}}}", "spec: {conversion: {webhook: {clientConfig: {}}}}",
		},
		"a newline is dropped, and a real caBundle is kept": {
			validating, "webhooks: [{clientConfig: {caBundle: Cg==}}, {clientConfig: {caBundle: LS0t}}]",
			"webhooks: [{clientConfig: {}}, {clientConfig: {caBundle: LS0t}}]",
		},
		"a malformed webhook is left for the API server to reject": {
			mutating, "webhooks: [a, {clientConfig: {caBundle: [a]}}, {clientConfig: {caBundle: ''}}]",
			"webhooks: [a, {clientConfig: {caBundle: [a]}}, {clientConfig: {}}]",
		},
		"a kind of another group is not changed": {"apiVersion: example.com/v1, kind: APIService, ", "spec: {caBundle: ''}", "spec: {caBundle: ''}"},
	} {
		t.Run(name, func(t *testing.T) {
			obj := parse(t, "{"+test.kind+test.fields+"}")
			dropPlaceholders(obj)
			assert.Equal(t, parse(t, "{"+test.kind+test.want+"}"), obj)
		})
	}
}

func TestMergeStringData(t *testing.T) {
	for name, test := range map[string]struct{ secret, want string }{
		"stringData becomes data":          {"{stringData: {a: one}}", "{data: {a: b25l}}"},
		"stringData overrides data":        {"{data: {a: old, b: kept}, stringData: {a: one}}", "{data: {a: b25l, b: kept}}"},
		"null is an empty value":           {"{stringData: {a: null}}", "{data: {a: ''}}"},
		"a number is left unchanged":       {"{stringData: {a: one, b: 1}}", "{stringData: {a: one, b: 1}}"},
		"malformed data is left unchanged": {"{data: [a], stringData: {a: one}}", "{data: [a], stringData: {a: one}}"},
	} {
		t.Run(name, func(t *testing.T) {
			secret := parse(t, test.secret)
			mergeStringData(secret)
			assert.Equal(t, parse(t, test.want), secret)
		})
	}
}

func TestDropField(t *testing.T) {
	for name, test := range map[string]struct{ object, path, want string }{
		"a nested field":                  {"{a: {b: 1, c: 1}}", ".a.b", "{a: {c: 1}}"},
		"a key that contains dots":        {"{a: {example.com/b: 1, example: 1}}", ".a.example.com/b", "{a: {example: 1}}"},
		"a field of one list item":        {"{l: [{a: 1}, {a: 1}]}", ".l[1].a", "{l: [{a: 1}, {}]}"},
		"a key that is a prefix is kept":  {"{port: 1, ports: 1}", ".ports", "{port: 1}"},
		"a missing field changes nothing": {"{a: {b: 1}}", ".a.c.d", "{a: {b: 1}}"},
	} {
		t.Run(name, func(t *testing.T) {
			obj := parse(t, test.object)
			dropField(obj.Object, test.path)
			assert.Equal(t, parse(t, test.want), obj)
		})
	}
}
