package controller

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
	l.leave("other")
	assert.Empty(t, called)

	l.leave("hung")
	assert.Equal(t, []string{"c"}, called)
	// c has been deleted, and never comes.
	l.leave("hung")
	assert.Equal(t, []string{"c", "d", "e"}, called)
	assert.Empty(t, l.byTarget)
}
