package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestIsAutoscaled(t *testing.T) {
	const hpa, keda = "apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler", "apiVersion: keda.sh/v1alpha1, kind: ScaledObject"
	for name, test := range map[string]struct {
		kind, namespace, target string
		want                    bool
	}{
		"an HPA":                       {hpa, "shop", "apiVersion: apps/v1, kind: Deployment, name: web", true},
		"a ScaledObject with defaults": {keda, "shop", "name: web", true},
		"another name":                 {hpa, "shop", "apiVersion: apps/v1, kind: Deployment, name: api", false},
		"another kind":                 {hpa, "shop", "apiVersion: apps/v1, kind: StatefulSet, name: web", false},
		"another group":                {hpa, "shop", "apiVersion: example.com/v1, kind: Deployment, name: web", false},
		"another namespace":            {hpa, "blog", "apiVersion: apps/v1, kind: Deployment, name: web", false},
		"not an autoscaler":            {"apiVersion: example.com/v1, kind: ScaledObject", "shop", "name: web", false},
	} {
		t.Run(name, func(t *testing.T) {
			object := rendered(t, parse(t, "{"+test.kind+", metadata: {name: a, namespace: "+test.namespace+"}, spec: {scaleTargetRef: {"+test.target+"}}}"))
			assert.Equal(t, test.want, isAutoscaled(manifest.RefOf(newObject(t, "Deployment", "")), AutoscalersIn([]manifest.Object{object})))
		})
	}
}
