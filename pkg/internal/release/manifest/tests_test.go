package manifest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestWhichObjectsAreTests(t *testing.T) {
	var objects []*unstructured.Unstructured
	for name, annotations := range map[string]string{
		"ordinary": "",
		"install":  "helm.sh/hook: pre-install",
		"both":     `helm.sh/hook: "pre-install, test"`,
		"old":      "helm.sh/hook: test-success",
		"zero":     `helm.sh/hook: test, helm.sh/hook-weight: "-1"`,
		"failure":  "helm.sh/hook: test-failure",
		"skipped":  "helm.sh/hook: test, argocd.argoproj.io/hook: Skip",
	} {
		objects = append(objects, parse(t, "{apiVersion: v1, kind: Pod, metadata: {name: "+name+", annotations: {"+annotations+"}}}"))
	}
	render := &Render{}
	require.NoError(t, render.SetTests(CopyTests(objects), Options{Namespace: "shop", Namespaced: namespaced}))

	var tests []string
	for _, test := range render.Tests {
		tests = append(tests, test.Namespace+" "+test.HookName)
	}
	assert.Equal(t, []string{"shop pod/zero", "shop pod/both", "shop pod/old"}, tests)
	for _, obj := range objects {
		assert.Empty(t, obj.GetNamespace(), "the objects of the render must not change")
	}
}
