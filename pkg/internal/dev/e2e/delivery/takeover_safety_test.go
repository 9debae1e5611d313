package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestATakeoverKeepsSecretKeysAndNamespaceLabels(t *testing.T) {
	for name, args := range map[string][]string{
		"client-side": {"apply"}, "server-side": {"apply", "--server-side"}, "Helm": {"create", "--field-manager=helm"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			objects := func(data, labels string) string {
				return "---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, type: Opaque, " + data + "}\n" +
					"---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + a.Namespace + "-x, labels: {team: a, " + labels + "}}}\n"
			}
			kubectlWith(a, objects("stringData: {user: a, password: b}", "pod-security.kubernetes.io/enforce: baseline"), args...)
			deploy(a, objects("stringData: {user: a}", ""))
			commit(a, objects("", ""))
			a.AwaitReady(2)
			secret := &corev1.Secret{}
			require.True(t, a.Exists("db", secret))
			assert.Equal(t, map[string][]byte{"password": []byte("b")}, secret.Data)
			assert.Equal(t, name == "client-side", secret.Annotations[corev1.LastAppliedConfigAnnotation] != "")
			assert.Contains(t, a.MustKubectl("get", "namespace", a.Namespace+"-x", "--show-labels"), "enforce=baseline")
		})
	}
}

func TestATakeoverKeepsAFieldThatCannotBeRemoved(t *testing.T) {
	for name, annotations := range map[string][]string{"by default": nil, "with recreate": {"argocd.argoproj.io/sync-options: 'Force=true,Replace=true'"}} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			statefulSet := func(manifests string) string {
				return annotated(strings.Replace(manifests, "kind: Deployment", "kind: StatefulSet", 1), annotations...)
			}
			kubectlWith(a, statefulSet(withSidecar(web("podManagementPolicy: Parallel,", "1"))), "create", "--field-manager=helm")
			before, after := &appsv1.StatefulSet{}, &appsv1.StatefulSet{}
			require.True(t, a.Exists("web", before))
			deploy(a, statefulSet(web("", "2")))
			a.Sync()
			a.AwaitReady(2)
			require.True(t, a.Exists("web", after))
			assert.Equal(t, before.UID, after.UID)
			assert.Equal(t, appsv1.ParallelPodManagement, after.Spec.PodManagementPolicy)
			require.Len(t, after.Spec.Template.Spec.Containers, 1)
			assert.Equal(t, []corev1.EnvVar{{Name: "VERSION", Value: "2"}}, after.Spec.Template.Spec.Containers[0].Env)
			assert.Equal(t, before.Generation+1, after.Generation, "the spec is written once")
		})
	}
}

func TestATakeoverThatChangesAProbeKeepsAPersonsVariable(t *testing.T) {
	a := newApp(t)
	withProbe := func(kind string) string {
		return strings.Replace(web("", "1"), "env: [", "livenessProbe: {initialDelaySeconds: 600, "+kind+": {port: 80}}, env: [", 1)
	}
	kubectlWith(a, withProbe("httpGet"), "create", "--field-manager=helm")
	a.MustKubectl("set", "env", "deployment/web", "PERSON=1")
	deploy(a, withProbe("tcpSocket"))
	container := liveWeb(a).Spec.Template.Spec.Containers[0]
	assert.Nil(t, container.LivenessProbe.HTTPGet)
	assert.Contains(t, container.Env, corev1.EnvVar{Name: "PERSON", Value: "1"})
}

func TestATakeoverKeepsAHostPortOnTheHostNetwork(t *testing.T) {
	a := newApp(t)
	withPort := func(port string) string {
		return strings.NewReplacer("containers:", "hostNetwork: true, containers:", "env: [", "ports: [{containerPort: 80, "+port+"}], env: [").Replace(web("replicas: 0,", "1"))
	}
	kubectlWith(a, withPort("hostPort: 80"), "create", "--field-manager=helm")
	deploy(a, withPort(""))
	assert.EqualValues(t, 80, liveWeb(a).Spec.Template.Spec.Containers[0].Ports[0].HostPort)
}

func TestAnUnfinishedTakeoverRollsOutOnce(t *testing.T) {
	a := newApp(t)
	deploy(a, withSidecar(web("", "1")))
	kubectlWith(a, withSidecar(web("", "1")), "apply", "--server-side", "--field-manager=helm")
	commit(a, web("", "2"))
	a.AwaitReady(2)
	assert.Len(t, liveWeb(a).Spec.Template.Spec.Containers, 1)
	assert.Equal(t, "2", liveWeb(a).Annotations["deployment.kubernetes.io/revision"])
}
