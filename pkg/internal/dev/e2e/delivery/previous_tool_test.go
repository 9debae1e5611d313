package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const helmAnnotation = "meta.helm.sh/release-name"

func kubectlWith(a *harness.App, manifests string, args ...string) {
	a.T.Helper()
	output, err := a.KubectlWithInput(manifests, append(args, "--filename=-")...)
	require.NoError(a.T, err, output)
}

func withSidecar(manifests string) string {
	return strings.Replace(manifests, `value: "1"}]}`, `value: "1"}, {name: DEBUG, value: "1"}]}, {name: sidecar, image: "`+harness.Image+`"}`, 1)
}

func TestTheFieldsOfThePreviousToolAreInherited(t *testing.T) {
	for name, tool := range map[string]struct {
		args   []string
		isHelm bool
	}{
		"Helm 3":               {[]string{"create", "--field-manager=helm"}, true},
		"Helm 4":               {[]string{"apply", "--server-side", "--field-manager=helm"}, true},
		"helm-controller":      {[]string{"create", "--field-manager=helm-controller"}, true},
		"kustomize-controller": {[]string{"apply", "--server-side", "--field-manager=kustomize-controller"}, false},
		"kubectl client-side":  {[]string{"apply"}, false},
		"kubectl server-side":  {[]string{"apply", "--server-side"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			var annotations []string
			if tool.isHelm {
				annotations = []string{helmAnnotation + ": shop"}
			}
			kubectlWith(a, withSidecar(shop(true, annotations...)), tool.args...)
			a.MustKubectl("patch", "secret", "web", `--patch={"stringData": {"mine": "c"}}`)
			before, _, _, _ := readShop(a)

			// The Secret's key is missing from the first render, and stays. The sidecar is removed later.
			deploy(a, strings.Replace(withSidecar(shop(true)), ", old: b", "", 1))
			after, _, _, secret := readShop(a)
			assert.Equal(t, before, after)
			assert.Equal(t, map[string][]byte{"key": []byte("a"), "old": []byte("b"), "mine": []byte("c")}, secret.Data)
			assert.Equal(t, tool.isHelm, secret.Annotations[helmAnnotation] != "")

			commit(a, shop(false))
			a.AwaitReady(2)
			after, _, service, _ := readShop(a)
			require.Len(t, after.template.Spec.Containers, 1)
			assert.Equal(t, []corev1.EnvVar{{Name: "VERSION", Value: "1"}}, after.template.Spec.Containers[0].Env)
			assert.Len(t, service.Spec.Ports, 1)
			assert.Equal(t, before.clusterIP, after.clusterIP)
		})
	}
}

func TestAnIncompleteTakeoverIsCompletedByTheNextSync(t *testing.T) {
	for name, args := range map[string][]string{"Helm": {"create", "--field-manager=helm"}, "kubectl": {"apply"}} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			kubectlWith(a, withSidecar(web("", "1")), args...)
			// This is what an earlier version did: it applied the object, and left the other entries alone.
			body := client.RawPatch(types.ApplyPatchType, []byte(annotated(web("", "1"), "by: convoy")))
			require.NoError(t, a.Client.Patch(t.Context(), liveWeb(a), body, client.FieldOwner("convoy")))
			deploy(a, web("", "1"))
			assert.Len(t, liveWeb(a).Spec.Template.Spec.Containers, 1)
		})
	}
}

func TestWhatAPersonAppliedIsNotInherited(t *testing.T) {
	const withMine = "{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {value: '1', mine: kept}}"
	for name, args := range map[string][]string{"client-side": {"apply"}, "server-side": {"apply", "--server-side"}} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			kubectlWith(a, harness.ConfigMap("of-flux", "1"), "apply", "--server-side", "--field-manager=kustomize-controller")
			kubectlWith(a, strings.Replace(withMine, "NAME", "of-flux", 1), args...)
			deploy(a, harness.ConfigMap("of-flux", "1")+harness.ConfigMap("of-convoy", "1"))
			kubectlWith(a, strings.Replace(withMine, "NAME", "of-convoy", 1), args...)
			commit(a, harness.ConfigMap("of-flux", "2")+harness.ConfigMap("of-convoy", "2"))
			a.AwaitReady(2)
			assert.Equal(t, map[string]string{"value": "2", "mine": "kept"}, configMap(a, "of-flux").Data)
			assert.Equal(t, map[string]string{"value": "2", "mine": "kept"}, configMap(a, "of-convoy").Data)
		})
	}
}

func TestATakeoverKeepsAPullPolicyThatWasDefaultedForHelm(t *testing.T) {
	a := newApp(t)
	kubectlWith(a, strings.Replace(web("", "1"), harness.Image, "busybox:latest", 1), "create", "--field-manager=helm")
	a.MustKubectl("set", "image", "deployment/web", "main="+harness.Image, "--field-manager=helm")
	before := liveWeb(a).Spec.Template
	require.Equal(t, corev1.PullAlways, before.Spec.Containers[0].ImagePullPolicy)
	deploy(a, web("", "1"))
	assert.Equal(t, before, liveWeb(a).Spec.Template)
}
