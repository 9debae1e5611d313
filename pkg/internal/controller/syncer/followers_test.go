package syncer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/event"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAFollowerThatSubscribesAgainAtOnceIsWokenByEachEvent(t *testing.T) {
	app, infra := types.NamespacedName{Name: "app"}, types.NamespacedName{Name: "infra"}
	f := &followers{byRelease: map[types.NamespacedName]sets.Set[types.NamespacedName]{}}
	var woken int
	f.requeue = func(follower types.NamespacedName) {
		woken++
		f.follow(follower, infra)
	}
	f.follow(app, infra)

	release := &core.Release{ObjectMeta: metav1.ObjectMeta{Name: infra.Name}}
	for range 3 {
		f.eventHandler().Update(t.Context(), event.UpdateEvent{ObjectOld: release, ObjectNew: release}, nil)
	}
	assert.Equal(t, 3, woken)
}
