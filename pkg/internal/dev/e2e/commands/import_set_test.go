package commands

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAnImportedApplicationSetTakesOverWithoutChangingAPod(t *testing.T) {
	a := newApp(t).Named("shop")
	deployment := func(name, env string) string {
		return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: "%[1]s"}, spec: {selector: {matchLabels: {app: "%[1]s"}},
			template: {metadata: {labels: {app: "%[1]s", env: "%[2]s"}}, spec: {containers: [{name: main, image: "%[3]s"}]}}}}`, name, env, harness.Image)
	}
	// The ApplicationSet does not say that this is a chart, so the importer cannot set a Helm release name.
	files, before := harness.Files{}, map[string]*appsv1.Deployment{}
	for _, env := range []string{"dev", "prod"} {
		files[env+"/Chart.yaml"], files[env+"/templates/web.yaml"] = harness.ChartYAML, deployment("{{ .Release.Name }}", "{{ .Values.env }}")
		files[env+"/.argocd-source-"+env+"-web.yaml"] = "helm: {parameters: [{name: env, value: " + env + "}]}"
		mustApply(a, deployment(env+"-web", env), "--field-manager=argocd-controller")
		before[env] = &appsv1.Deployment{}
		require.True(t, a.Exists(env+"-web", before[env]))
	}
	a.CommitWithoutPoll(files)
	objects, _ := runImport(a, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shop}
spec:
  generators: [{list: {elements: [{env: dev}, {env: prod}]}}]
  strategy:
    type: RollingSync
    rollingSync: {steps: [{matchExpressions: [{key: env, operator: In, values: [dev]}]}, {maxUpdate: 1}]}
  template:
    metadata: {name: "{{env}}-web", labels: {env: "{{env}}"}}
    spec:
      destination: {name: in-cluster, namespace: %[1]s}
      source: {repoURL: "%[2]s/%[1]s", path: "{{env}}"}
`, a.Namespace, a.GitURL), "--filename=-", "--strict")
	mustApply(a, objects, "--validate=strict")
	a.AwaitFleet("the members", func(status *core.FleetStatus) bool { return len(status.Members) == 2 })
	fleetExits(a, 0, "status", "--watch", fleetWatchTimeout)

	assert.Len(t, strings.Fields(a.MustKubectl("get", "deployments", "--output=name")), 2)
	for env, old := range before {
		var now appsv1.Deployment
		require.True(t, a.Exists(env+"-web", &now))
		assert.Equal(t, old.UID, now.UID)
		assert.Equal(t, old.Spec, now.Spec)
		assert.Equal(t, string(a.Named("shop-"+env+"-web").Release().UID), now.Labels[core.LabelOwnerUID])
	}
}
