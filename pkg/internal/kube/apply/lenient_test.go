package apply

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestDropDuplicates(t *testing.T) {
	const (
		pod        = "apiVersion: v1\nkind: Pod\n"
		env        = `.env: duplicate entries for key [name="A"]`
		port       = `.ports: duplicate entries for key [containerPort=80,protocol="TCP"]`
		twoNames   = "ports: [{containerPort: 80, name: a}, {containerPort: 80, name: b}]"
		fromSecret = "env: [{name: A, valueFrom: {}}, {name: A, value: $(A) b}]"
	)
	custom := parse(t, "{apiVersion: example.com/v1, kind: Widget, ports: [{containerPort: 80}, {containerPort: 80}]}")
	assert.False(t, dropDuplicates(custom, errors.New(port)))
	for name, test := range map[string]struct{ message, body, want string }{
		"the last variable wins": {env, "env: [{name: A, value: a}, {name: B}, {name: A, value: b}]", "env: [{name: B}, {name: A, value: b}]"},
		"references to the earlier variable keep their value": {
			env, "env: [{name: A, value: a}, {name: B, value: $(A) $$(A)}, {name: A, value: $(A) b}, {name: C, value: $(A)}]",
			"env: [{name: B, value: a $$(A)}, {name: A, value: a b}, {name: C, value: $(A)}]",
		},
		"a port's protocol defaults to TCP": {
			`.ports: duplicate entries for key [containerPort=53,protocol="TCP"]`,
			"ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]",
			"ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]",
		},
		"a port keeps its name":           {port, "ports: [{containerPort: 80}, {containerPort: 80, name: a}, {containerPort: 80}]", "ports: [{containerPort: 80, name: a}]"},
		"ports with different names stay": {port, twoNames, twoNames},
		"host names are merged": {
			`.hostAliases: duplicate entries for key [ip="::1"]`,
			"hostAliases: [{ip: '::1', hostnames: [a, b]}, {ip: '::1', hostnames: [b, c]}]", "hostAliases: [{ip: '::1', hostnames: [a, b, c]}]",
		},
		"a variable stays if a reference needs its valueFrom": {env, fromSecret, fromSecret},
		"other items that differ stay":                        {`.l: duplicate entries for key [k="a"]`, "l: [{k: a, v: 1}, {k: a, v: 2}]", "l: [{k: a, v: 1}, {k: a, v: 2}]"},
		"a set":                                               {`.finalizers: duplicate entries for key [="a=b"]`, "finalizers: [a=b, c, a=b]", "finalizers: [a=b, c]"},
		"containers are not cut":                              {`.containers: duplicate entries for key [name="a"]`, "containers: [{name: a}, {name: a}]", "containers: [{name: a}, {name: a}]"},
		"another error":                                       {"denied", "env: [{name: A}, {name: A}]", "env: [{name: A}, {name: A}]"},
	} {
		t.Run(name, func(t *testing.T) {
			body := parse(t, pod+test.body)
			assert.Equal(t, test.body != test.want, dropDuplicates(body, errors.New(test.message)))
			assert.Equal(t, parse(t, pod+test.want), body)
		})
	}
}

func TestDropRejectedNulls(t *testing.T) {
	for name, test := range map[string]struct{ field, body, want string }{
		"only the rejected null": {"a", "{a: null, b: null}", "{b: null}"},
		"in a list item":         {"l[1].a.b", "{l: [{a.b: null}, {a.b: null}]}", "{l: [{a.b: null}, {}]}"},
		"a value stays":          {"a", "{a: 1}", "{a: 1}"},
	} {
		t.Run(name, func(t *testing.T) {
			body := parse(t, test.body)
			assert.Equal(t, test.body != test.want, dropRejectedNulls(body, invalid("Widget", &field.Error{Type: field.ErrorTypeTypeInvalid, Field: test.field})))
			assert.Equal(t, parse(t, test.want), body)
		})
	}
}

func TestDropBuiltInNulls(t *testing.T) {
	const kind = "{apiVersion: apps/v1, kind: Deployment, metadata: {labels: {empty: null}}, "
	obj := parse(t, kind+"spec: {replicas: null, typo: null, template: {spec: {volumes: [{name: a, secret: null}]}}}}")
	dropBuiltInNulls(obj)
	assert.Equal(t, parse(t, kind+"spec: {typo: null, template: {spec: {volumes: [{name: a}]}}}}"), obj)
}
