package target

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

func TestTheClientsOfAnUnusedServiceAccountAreEvicted(t *testing.T) {
	now := time.Now()
	targets := NewTargets(t.Context(), &rest.Config{Host: "https://cluster.invalid"}, nil, nil, types.NamespacedName{})
	targets.now = func() time.Time { return now }
	as := func(name string) *Target {
		target, err := targets.ForServiceAccount(types.NamespacedName{Namespace: "shop", Name: name})
		require.NoError(t, err)
		return target
	}
	used, unused := as("used"), as("unused")
	now = now.Add(idleTimeout)
	as("used")
	now = now.Add(time.Second)
	as("new")

	assert.Len(t, targets.byIdentity, 2)
	assert.Same(t, used, as("used"))
	assert.NotSame(t, unused, as("unused"))
}
