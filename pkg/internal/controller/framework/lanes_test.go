package framework

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
)

func TestThoseWhoFindTheirLaneFullAreCalledInTurn(t *testing.T) {
	var called []string
	l := &lanes{width: 2, byTarget: map[types.UID]*lane{}, requeue: func(key types.NamespacedName) { called = append(called, key.Name) }}
	var entered []string
	for _, name := range []string{"a", "b", "c", "d", "c", "e"} {
		if l.enter("hung", types.NamespacedName{Name: name}) {
			entered = append(entered, name)
		}
	}
	assert.Equal(t, []string{"a", "b"}, entered)
	assert.True(t, l.enter("other", types.NamespacedName{Name: "f"}))
	l.leave("other", "")
	assert.Empty(t, called)

	l.leave("hung", "")
	assert.Equal(t, []string{"c"}, called)
	// c has been deleted, and never comes.
	l.leave("hung", "")
	assert.Equal(t, []string{"c", "d", "e"}, called)
	assert.Empty(t, l.byTarget)
}

func TestNamespacesShareTheWorkersOfALane(t *testing.T) {
	var called []types.NamespacedName
	l := &lanes{width: 2, byTarget: map[types.UID]*lane{}, requeue: func(key types.NamespacedName) { called = append(called, key) }}
	enter := func(namespace, name string) bool {
		return l.enter("", types.NamespacedName{Namespace: namespace, Name: name})
	}
	assert.Equal(t, []bool{true, true, false, false}, []bool{enter("busy", "a"), enter("busy", "b"), enter("busy", "c"), enter("busy", "d")})
	assert.True(t, enter("quiet", "a"), "a namespace that has no worker does not wait for one that has them all")
	assert.False(t, enter("quiet", "b"))
	assert.True(t, enter("third", "a"))
	assert.False(t, enter("fourth", "a"), "a lane never has more than twice its width")

	l.leave("", "third")
	l.leave("", "quiet")
	assert.Equal(t, []types.NamespacedName{{Namespace: "fourth", Name: "a"}, {Namespace: "quiet", Name: "b"}}, called,
		"the namespaces with the fewest workers come before the one that has waited longest")
}
