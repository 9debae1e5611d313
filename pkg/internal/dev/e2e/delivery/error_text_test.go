package delivery

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
)

// The tests in this file cover the decisions about deleting that depend on the text of one of Kubernetes' errors.
// That text can change in any version of Kubernetes.

// withImmutableFields has one object for each wording of "this field cannot be changed". The argument is the value of those fields.
const withImmutableFields = `
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {value: %[1]s}}
---
{apiVersion: v1, kind: Secret, metadata: {name: typed}, type: example.com/%[1]s}
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: "%[2]s", ports: [{port: 80}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: bound}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}
---
apiVersion: v1
kind: Pod
metadata: {name: single}
spec: {terminationGracePeriodSeconds: 0, containers: [{name: main, image: app, args: [%[1]s]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: %[1]s}}
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: app}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 0
  serviceName: %[1]s
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: app}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, args: [%[1]s]}]}}}
`

func TestEachWordingOfAnImmutableFieldLeadsToARecreation(t *testing.T) {
	a := newApp(t)
	objects := []string{"configmap/frozen", "secret/typed", "service/headless", "rolebinding/bound", "pod/single", "deployment/web", "statefulset/db", "job/once"}
	deploy(a, fmt.Sprintf(withImmutableFields, "first", ""), quickRetries)
	before := map[string]string{}
	for _, object := range objects {
		before[object] = a.UID(object)
	}

	commit(a, fmt.Sprintf(withImmutableFields, "second", "None"))
	a.AwaitReason(core.ConditionApplied, core.ReasonDryRunFailed)
	assert.Len(t, a.Release().Status.LastAttempted.Unchangeable, len(objects))

	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Options.Recreate = true })
	a.AwaitReady(2)
	for _, object := range objects {
		assert.NotEqual(t, before[object], a.UID(object), object)
	}
}

// A deletion gives up on a cluster whose RBAC rejects the Release's identity. It must not give up because a policy protects an object.
func TestOnlyAMissingPermissionCountsAsAnUnreachableCluster(t *testing.T) {
	a := newApp(t)
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "protected"}})
	user := "deleter-" + a.Namespace
	config := rest.CopyConfig(a.Config)
	config.Impersonate.UserName = user
	tryToDelete := func() error {
		return kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(a.Namespace).
			Delete(t.Context(), "protected", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	}
	err := tryToDelete()
	assert.True(t, target.IsUnreachable(err), err)

	a.Grant(user, harness.Rule("", "configmaps", "delete"))
	policies := a.Kube.AdmissionregistrationV1()
	_, err = policies.ValidatingAdmissionPolicies().Create(t.Context(), &admissionregistrationv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: a.Namespace},
		Spec: admissionregistrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionregistrationv1.MatchResources{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.Namespace}},
				ResourceRules: []admissionregistrationv1.NamedRuleWithOperations{{RuleWithOperations: admissionregistrationv1.RuleWithOperations{
					Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Delete},
					Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
				}}},
			},
			Validations: []admissionregistrationv1.Validation{{Expression: "false", Reason: new(metav1.StatusReasonForbidden)}},
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = policies.ValidatingAdmissionPolicyBindings().Create(t.Context(), &admissionregistrationv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: a.Namespace},
		Spec: admissionregistrationv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: a.Namespace, ValidationActions: []admissionregistrationv1.ValidationAction{admissionregistrationv1.Deny},
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)

	a.Eventually("the policy to be enforced", func() bool {
		err = tryToDelete()
		return err != nil
	})
	require.True(t, apierrors.IsForbidden(err), err)
	assert.False(t, target.IsUnreachable(err), err)
}
