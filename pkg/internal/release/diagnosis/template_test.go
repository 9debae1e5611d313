package diagnosis

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestOnlyOtherPodsOrNoPodsChangeTheTemplate(t *testing.T) {
	templateOf := func(spec string) [32]byte {
		obj := parse[*unstructured.Unstructured](t, "{apiVersion: apps/v1, kind: Deployment, spec: {"+spec+"}}")
		return WorkloadOf(obj).Template
	}
	first := templateOf("replicas: 1, template: {spec: {hostname: a}}")
	assert.Equal(t, first, templateOf("replicas: 2, template: {spec: {hostname: a}}"))
	assert.NotEqual(t, first, templateOf("replicas: 0, template: {spec: {hostname: a}}"))
	assert.NotEqual(t, first, templateOf("replicas: 1, template: {spec: {hostname: b}}"))
}
