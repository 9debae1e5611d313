package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

func TestRestoreField(t *testing.T) {
	const live = "{containers: [{name: a, tty: true, env: [{name: first}, {name: second}]}]}"
	named := func(name string) any { return fieldpath.KeyByFields("name", name) }
	first := fieldpath.MakePathOrDie("containers", named("a"), "env", named("first"))
	for name, test := range map[string]struct {
		field     fieldpath.Path
		obj, want string
	}{
		"an item gets its old position": {
			first, "{containers: [{name: a, env: [{name: second}]}]}", "{containers: [{name: a, env: [{name: first}, {name: second}]}]}",
		},
		"a missing list is added":     {first, "{containers: [{name: a}]}", "{containers: [{name: a, env: [{name: first}]}]}"},
		"a removed item is not added": {first, "{containers: [{name: b}]}", "{containers: [{name: b}]}"},
		"a field of an item is added": {
			fieldpath.MakePathOrDie("containers", named("a"), "tty"), "{containers: [{name: a}]}", "{containers: [{name: a, tty: true}]}",
		},
		"a rendered value stays": {
			fieldpath.MakePathOrDie("containers", named("a"), "tty"), "{containers: [{name: a, tty: false}]}", "{containers: [{name: a, tty: false}]}",
		},
		"a field that is not live is not added": {fieldpath.MakePathOrDie("volumes"), "{containers: []}", "{containers: []}"},
	} {
		t.Run(name, func(t *testing.T) {
			obj := parse(t, test.obj)
			restoreField(obj, parse(t, live), test.field)
			assert.Equal(t, parse(t, test.want), obj)
		})
	}
}
