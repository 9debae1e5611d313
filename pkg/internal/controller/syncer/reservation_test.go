package syncer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestASyncReservesAllOfItsObjectsOrNone(t *testing.T) {
	r := newReservations()
	applying := true
	take := func(release, cluster string, names ...string) (map[int]types.NamespacedName, bool) {
		wanted := &reservation{holder: apply.Ownership{Owner: types.NamespacedName{Name: release}}}
		for _, name := range names {
			wanted.objects = append(wanted.objects, reservedObject{cluster, manifest.ID{Name: name}})
		}
		return r.take(wanted, func(*reservation) bool { return applying })
	}
	_, taken := take("first", "host", "a", "b")
	assert.True(t, taken)

	holders, taken := take("second", "host", "c", "b")
	assert.False(t, taken)
	assert.Equal(t, map[int]types.NamespacedName{1: {Name: "first"}}, holders)
	_, taken = take("third", "host", "c")
	assert.True(t, taken, "a sync that could not reserve all its objects has reserved nothing")
	_, taken = take("fourth", "remote", "a", "b")
	assert.True(t, taken, "the objects of another cluster are other objects")

	applying = false
	holders, taken = take("second", "host", "b")
	assert.True(t, taken)
	assert.Equal(t, map[int]types.NamespacedName{0: {Name: "first"}}, holders, "the caller checks the owner of what a finished sync reserved")

	for _, release := range []string{"first", "second", "third", "fourth"} {
		r.drop(types.NamespacedName{Name: release})
	}
	assert.Empty(t, r.byObject)
	assert.Empty(t, r.byRelease)
}
