package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const trackingID = "argocd.argoproj.io/tracking-id"

// shop returns the manifests of a Deployment, a Service and a Secret. If extra is true, each object has additional fields.
func shop(extra bool, annotations ...string) string {
	spec, port, key := "", "", ""
	if extra {
		spec, port, key = "revisionHistoryLimit: 3, replicas: 2,", ", {name: admin, port: 81}", ", old: b"
	}
	manifests := []string{
		web(spec, "1"),
		"---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, selector: {app: web}, ports: [{name: http, port: 80}" + port + "]}}\n",
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {key: a" + key + "}}\n",
	}
	for i := range manifests {
		manifests[i] = annotated(manifests[i], annotations...)
	}
	return strings.Join(manifests, "")
}

type shopState struct {
	uids      []types.UID
	clusterIP string
	nodePort  int32
	template  corev1.PodTemplateSpec
}

func readShop(a *harness.App) (state shopState, deployment *appsv1.Deployment, service *corev1.Service, secret *corev1.Secret) {
	deployment, service, secret = liveWeb(a), &corev1.Service{}, &corev1.Secret{}
	require.True(a.T, a.Exists("web", service) && a.Exists("web", secret))
	state = shopState{[]types.UID{deployment.UID, service.UID, secret.UID}, service.Spec.ClusterIP, service.Spec.Ports[0].NodePort, deployment.Spec.Template}
	return state, deployment, service, secret
}

func podsOf(a *harness.App) (uids []types.UID) {
	var pods corev1.PodList
	require.NoError(a.T, a.Client.List(a.T.Context(), &pods, client.InNamespace(a.Namespace)))
	for _, pod := range pods.Items {
		uids = append(uids, pod.UID)
	}
	return uids
}

func applyWithKubectl(a *harness.App, manifests string, args ...string) {
	a.T.Helper()
	output, err := a.KubectlWithInput(manifests, append(args, "apply", "--filename=-")...)
	require.NoError(a.T, err, output)
	a.Eventually("the Pods to be ready", func() bool { return liveWeb(a).Status.ReadyReplicas == 2 })
}

func TestArgoCDsObjectsAreTakenOverWithoutARollout(t *testing.T) {
	a := newApp(t)
	applyWithKubectl(a, shop(true, trackingID+": shop"), "--field-manager=argocd-controller")
	before, _, _, _ := readShop(a)
	pods := podsOf(a)

	deploy(a, shop(true))
	after, deployment, _, _ := readShop(a)
	assert.Equal(t, before, after)
	assert.ElementsMatch(t, pods, podsOf(a))
	assert.NotContains(t, deployment.Annotations, trackingID)
	assert.NotContains(t, deployment.Annotations, corev1.LastAppliedConfigAnnotation)

	commit(a, shop(false))
	a.AwaitReady(2)
	after, deployment, service, secret := readShop(a)
	assert.Equal(t, before, after)
	assert.EqualValues(t, 10, *deployment.Spec.RevisionHistoryLimit)
	assert.Len(t, service.Spec.Ports, 1)
	assert.Equal(t, map[string][]byte{"key": []byte("a")}, secret.Data)
}

// The API server defaulted imagePullPolicy to Always for the tag "latest". For the current tag, the default would be different.
func TestATakeoverKeepsValuesThatTheAPIServerDefaultedEarlier(t *testing.T) {
	a := newApp(t)
	tracked := shop(true, trackingID+": shop")
	applyWithKubectl(a, strings.Replace(tracked, harness.Image, "busybox:latest", 1), "--field-manager=argocd-controller")
	applyWithKubectl(a, tracked, "--field-manager=argocd-controller")
	before, _, _, _ := readShop(a)
	require.Equal(t, corev1.PullAlways, before.template.Spec.Containers[0].ImagePullPolicy)

	deploy(a, shop(true))
	after, _, _, _ := readShop(a)
	assert.Equal(t, before, after)
}
