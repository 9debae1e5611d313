package api

import (
	"fmt"
	"testing"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAValueThatCannotBeParsedIsRejectedWithItsPath(t *testing.T) {
	a := newApp(t)
	createIdle(a, preSync("first"))
	const (
		hooks       = `"lifecycle": {"preSync": [{"name": "first"}, {"name": "second", "timeout": "5min"}]}`
		duration    = `.timeout: Invalid value: "5min": must be a duration`
		second      = "lifecycle.preSync[1]" + duration
		secondByKey = "lifecycle.preSync[name=second]" + duration
	)
	release := func(name string) string {
		return fmt.Sprintf(`{"apiVersion": %q, "kind": "Release", "metadata": {"name": %q}, %s}`, core.SchemeGroupVersion, name, hooks)
	}

	requireRejected(a, `The Release "new" is invalid: `+second, release("new"), "create", "--filename=-")
	requireRejected(a, second, release("new"), "apply", "--server-side", "--filename=-")
	requireRejected(a, duration, release("app"), "apply", "--filename=-")
	for _, subresource := range []string{"--subresource=", lifecycleSubresource} {
		requireRejected(a, second, release("app"), "replace", "--filename=-", subresource)
		requireRejected(a, second, release("app"), "apply", "--server-side", "--force-conflicts", "--filename=-", subresource)
		requireRejected(a, second, "", "patch", "release", "app", "--type=merge", "--patch={"+hooks+"}", subresource)
		requireRejected(a, secondByKey, "", "patch", "release", "app", "--type=strategic", "--patch={"+hooks+"}", subresource)
		requireRejected(a, "lifecycle.preSync[0]"+duration, "", "patch", "release", "app", "--type=json", subresource,
			`--patch=[{"op": "add", "path": "/lifecycle/preSync/0/timeout", "value": "5min"}]`)
	}
	requireRejected(a, second, "{"+hooks+"}", "convoy", "release", "lifecycle", "set", "app", "--filename=-")
	requireRejected(a, `spec.retry.max: Invalid value: "1d"`, `{"spec": {"retry": {"max": "1d"}}}`,
		"create", "--raw="+subresourcePath(a, "sync"), "--filename=-")

	const container = "apiVersion: core.convoy.kumodo.io/v1alpha1\nkind: Release\nlifecycle: {preSync: [{name: a, podTemplate: {spec: {containers: [{name: a, %s}]}}}]}"
	for manifest, want := range map[string]string{
		"apiVersion: source.convoy.kumodo.io/v1alpha1\nkind: GitRepository\nspec: {interval: 60}": `spec.interval: Invalid value: 60: must be a duration`,
		"apiVersion: pullup.dev/v1beta1\nkind: Trigger\nspec: {ttl: 7d}":                          `spec.ttl: Invalid value: "7d": must be a duration`,
		"apiVersion: core.convoy.kumodo.io/v1alpha1\nkind: HookRun\nspec: {startedAt: today}":     `spec.startedAt: Invalid value: "today": must be a time`,
		fmt.Sprintf(container, "resources: {limits: {memory: 1GB}}"):                              `containers[0].resources.limits[memory]: Invalid value: "1GB": must be a quantity`,
		fmt.Sprintf(container, "livenessProbe: {httpGet: {port: 1.5}}"):                           `httpGet.port: Invalid value: 1.5: must be a 32-bit integer or a string`,
	} {
		manifest += "\nmetadata: {name: new}"
		requireRejected(a, want, manifest, "create", "--filename=-")
		requireRejected(a, want, manifest, "apply", "--server-side", "--filename=-")
	}
}
