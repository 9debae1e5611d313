package agentless

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAnObjectOfAnotherInstallationIsNotAdopted(t *testing.T) {
	a := newApp(t)
	// Another installation of convoy, running in the second cluster, would set this label and this annotation.
	a.target.Create(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: "config", Labels: map[string]string{core.LabelOwnerUID: "unknown-here"}, Annotations: map[string]string{core.AnnotationOwner: "team/theirs"},
		},
		Data: map[string]string{"value": "theirs"},
	})
	a.connect(token(a.target, "deployer"))
	a.deployTo(clusterName, core.ReleaseLifecycle{})
	assert.Contains(t, a.AwaitReason(core.ConditionApplied, core.ReasonDryRunFailed).Message, "team/theirs of another installation")
	assert.Equal(t, "theirs", a.target.ConfigMapValue("config"))

	a.target.MustKubectl("label", "configmap", "config", core.LabelOwnerUID+"-")
	a.AwaitReady(1)
	var config corev1.ConfigMap
	require.True(t, a.target.Exists("config", &config))
	assert.Equal(t, a.MustKubectl("get", "namespace", "kube-system", "--output=jsonpath={.metadata.uid}"), config.Annotations[core.AnnotationInstallation])
}

func TestAnObjectOfADeletedReleaseIsAdoptedAndItsDriftIsRepaired(t *testing.T) {
	a := newApp(t)
	a.connect(token(a.target, "deployer"))
	a.deployTo(clusterName, core.ReleaseLifecycle{})
	a.AwaitReady(1)
	a.Edit(func(release *core.Release) { release.Spec.DeletionPolicy.KeepWorkloads = true })
	a.Delete()
	a.AwaitDeleted()

	a.commit("v2")
	a.deployTo(clusterName, core.ReleaseLifecycle{})
	a.AwaitReady(1)
	assert.Equal(t, "v2", a.target.ConfigMapValue("config"))
	a.target.MustKubectl("patch", "configmap", "config", `--patch={"data": {"value": "edited"}}`)
	a.Eventually("the drift to be repaired", func() bool { return a.target.ConfigMapValue("config") == "v2" })
}
