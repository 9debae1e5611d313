package framework

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
)

func TestWaitingReleasesAreRequeuedInOrder(t *testing.T) {
	var requeued []string
	p := &workerPools{size: 2, byTarget: map[types.UID]*workerPool{}, requeue: func(key types.NamespacedName) { requeued = append(requeued, key.Name) }}
	var started []string
	for _, name := range []string{"a", "b", "c", "d", "c", "e"} {
		if p.acquire("hung", types.NamespacedName{Name: name}) {
			started = append(started, name)
		}
	}
	assert.Equal(t, []string{"a", "b"}, started)
	assert.True(t, p.acquire("other", types.NamespacedName{Name: "f"}))
	p.finish("other", "")
	assert.Empty(t, requeued)

	p.finish("hung", "")
	assert.Equal(t, []string{"c"}, requeued)
	// c has been deleted, so it never acquires a worker.
	p.finish("hung", "")
	assert.Equal(t, []string{"c", "d", "e"}, requeued)
	assert.Empty(t, p.byTarget)
}

func TestNamespacesShareTheWorkersOfAPool(t *testing.T) {
	var requeued []types.NamespacedName
	p := &workerPools{size: 2, byTarget: map[types.UID]*workerPool{}, requeue: func(key types.NamespacedName) { requeued = append(requeued, key) }}
	acquire := func(namespace, name string) bool {
		return p.acquire("", types.NamespacedName{Namespace: namespace, Name: name})
	}
	assert.Equal(t, []bool{true, true, false, false}, []bool{acquire("busy", "a"), acquire("busy", "b"), acquire("busy", "c"), acquire("busy", "d")})
	assert.True(t, acquire("quiet", "a"), "a namespace that has no worker does not wait for a namespace that has all workers")
	assert.False(t, acquire("quiet", "b"))
	assert.True(t, acquire("third", "a"))
	assert.False(t, acquire("fourth", "a"), "a pool never runs more than twice its size")

	p.finish("", "third")
	p.finish("", "quiet")
	assert.Equal(t, []types.NamespacedName{{Namespace: "fourth", Name: "a"}, {Namespace: "quiet", Name: "b"}}, requeued,
		"the namespaces with the fewest workers come before the one that has waited longest")
}
