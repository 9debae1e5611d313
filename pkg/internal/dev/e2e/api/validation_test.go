package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

func TestHooksAreValidatedOnTheReleaseAndOnTheSubresource(t *testing.T) {
	a := newApp(t)
	before := createIdle(a, preSync())
	duplicates, want := preSync("a", "a"), []string{"lifecycle.preSync[1].name"}
	assert.Equal(t, want, invalidFields(t, a.Client.SubResource("lifecycle").Update(t.Context(), manualRelease(a, duplicates))))
	assert.Equal(t, want, invalidFields(t, a.Client.Update(t.Context(), manualRelease(a, duplicates))))
	assert.Equal(t, before, a.Release())
}

func TestTheErrorForAnInvalidReleaseListsEveryInvalidField(t *testing.T) {
	a := newApp(t)
	release := manualRelease(a, preSync("a", "a"))
	release.Name, release.Labels = "Upper", map[string]string{"team": "not a label"}
	release.Spec.TargetNamespace = "No"

	paths := []string{"metadata.labels", "lifecycle.preSync[1].name", "spec.targetNamespace"}
	assert.ElementsMatch(t, append(paths, "metadata.name"), invalidFields(t, a.Client.Create(t.Context(), release.DeepCopy())))
	requireRejected(a, "* spec.targetNamespace: Invalid value", toJSON(release), "apply", "--server-side", "--filename=-")
	assert.Contains(t, a.MustKubectl("get", "releases"), "No resources found")

	before := createIdle(a, preSync())
	release.Name, release.Spec.ClusterRef.Name = a.Name, "other"
	assert.ElementsMatch(t, append(paths, "spec.clusterRef.name"), invalidFields(t, a.Client.Update(t.Context(), release)))
	assert.Equal(t, before, a.Release())
}

func TestTheErrorForAnInvalidDurationQuotesTheValue(t *testing.T) {
	a := newApp(t)
	before := createIdle(a, preSync())
	file := strings.Replace(lifecycleFile(preSync("slow")), `"type"`, `"timeout": "5min", "type"`, 1)
	for _, args := range [][]string{{"replace", "--filename=-"}, {"apply", "--server-side", "--filename=-"}, {"patch", "release", "app", "--patch=" + file}} {
		requireRejected(a, `Invalid value: "5min": must be a duration`, file, append(args, lifecycleSubresource)...)
	}
	assert.Equal(t, before, a.Release())
}

func TestAWrongTypeIsReportedWithItsFieldPathAndNoGoType(t *testing.T) {
	a := newApp(t)
	const file = `{"apiVersion": "core.convoy.kumodo.io/v1alpha1", "kind": "Release", "metadata": {"name": "app"}, "spec": {"suspend": "yes"}}`
	for mode, want := range map[string]string{
		"--server-side=false": "spec.suspend: expected a boolean, got a string",
		"--server-side":       "spec.suspend: expected boolean",
	} {
		output, err := a.KubectlWithInput(file, "apply", mode, "--filename=-")
		require.Error(t, err, output)
		assert.Contains(t, output, want, mode)
		assert.NotRegexp(t, `unmarshal|Go struct|ReleaseSpec|valueUnstructured|got &`, output, mode)
	}
}

func TestTheErrorsForOtherKindsNameTheInvalidField(t *testing.T) {
	a := newApp(t)
	create := func(obj client.Object) error {
		obj.SetNamespace(a.Namespace)
		obj.SetName("bad")
		return a.Client.Create(t.Context(), obj)
	}
	err := create(&core.Cluster{Spec: core.ClusterSpec{ConnectionMode: core.ConnectionInCluster, ServiceAccountName: "kube-system:default"}})
	assert.Equal(t, []string{"spec.serviceAccountName"}, invalidFields(t, err))

	err = create(&source.GitRepository{Spec: source.GitRepositorySpec{URL: "file://user:marker@/srv/git"}})
	assert.Equal(t, []string{"spec.url"}, invalidFields(t, err))
	require.NotContains(t, err.Error(), "marker")

	rule := extensions.HealthRule{APIVersion: "v1", Resources: []string{"pods"}, RuleExpression: "(("}
	err = create(&extensions.HealthRuleSet{Spec: extensions.HealthRuleSetSpec{Rules: []extensions.HealthRule{rule}}})
	assert.Equal(t, []string{"spec.rules[0].ruleExpression"}, invalidFields(t, err))
}
