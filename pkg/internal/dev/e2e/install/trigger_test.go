package install

import (
	"fmt"
	"testing"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// caller contains a Trigger, its HTTPWebhook, and a Pod that fires the Trigger through the Service of convoy-webhook.
const caller = `
apiVersion: pullup.dev/v1beta1
kind: Trigger
metadata: {name: note}
spec:
  resourceName: note
  patches: [{apiVersion: v1, kind: ConfigMap, merge: {data: {value: "{{ .event }}"}}}]
---
apiVersion: pullup.dev/v1beta1
kind: HTTPWebhook
metadata: {name: note}
spec: {allowUnauthenticated: true, triggers: [{name: note}]}
---
apiVersion: v1
kind: Pod
metadata: {name: caller}
spec:
  restartPolicy: OnFailure
  containers:
    - name: caller
      image: %s
      command: [wget, -qO-, --header, "Content-Type: application/json", --post-data,
        '{"namespace": "%s", "name": "note", "action": "apply", "data": "hello"}', "http://%s/webhooks/http"]
`

func fireTrigger(t *testing.T) {
	a := appIn(t, example)
	address := appIn(t, convoyNamespace).MustKubectl("get", "service", "convoy-webhook", "--output=jsonpath={.spec.clusterIP}")
	apply(a, fmt.Sprintf(caller, harness.Image, example, address))
	a.Eventually("the Trigger's ConfigMap", func() bool { return a.ConfigMapValue("note") == "hello" })
	a.MustKubectl("delete", "trigger/note", "httpwebhook/note", "pod/caller")
	a.Eventually("the ConfigMap to be deleted with its Trigger", func() bool { return a.ConfigMapValue("note") == "" })
}
