package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
)

func TestATakeoverKeepsAnEmptyMapThatHasDefaults(t *testing.T) {
	a := newApp(t)
	manifests := strings.Replace(web("updateStrategy: {type: RollingUpdate, rollingUpdate: {}},", "1"), "kind: Deployment", "kind: StatefulSet", 1)
	kubectlWith(a, manifests, "create", "--field-manager=helm")
	before, after := &appsv1.StatefulSet{}, &appsv1.StatefulSet{}
	require.True(t, a.Exists("web", before))
	deploy(a, manifests)
	require.True(t, a.Exists("web", after))
	assert.Equal(t, before.Spec, after.Spec)
	assert.Equal(t, before.Generation, after.Generation)
}
