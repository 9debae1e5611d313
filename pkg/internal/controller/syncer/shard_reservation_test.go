package syncer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestWhichReservationComesFirst(t *testing.T) {
	release := func(resourceVersion string, isReserving bool) *core.Release {
		return &core.Release{
			ObjectMeta: metav1.ObjectMeta{ResourceVersion: resourceVersion},
			Status:     core.ReleaseStatus{LastAttempted: &core.SyncStatus{Reserving: isReserving}},
		}
	}
	for name, test := range map[string]struct {
		other *core.Release
		want  bool
	}{
		"the other began to reserve earlier":            {release("99", true), true},
		"the other began to reserve later":              {release("101", true), false},
		"the other has reserved, and was written later": {release("101", false), true},
	} {
		assert.Equal(t, test.want, reservedEarlier(test.other, release("100", true)), name)
	}
}

func TestASyncWaitsOnlyForAHolderThatIsStillReserving(t *testing.T) {
	release := func(name string, isReserving bool) *core.Release {
		return &core.Release{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
			Status:     core.ReleaseStatus{LastAttempted: &core.SyncStatus{Reserving: isReserving}},
		}
	}
	holders := map[manifest.ID]types.NamespacedName{{Kind: "ConfigMap", Name: "a"}: {Namespace: "shop", Name: "holder"}}
	for name, test := range map[string]struct {
		applying []*core.Release
		want     bool
	}{
		"the holder is reserving":              {[]*core.Release{release("holder", true)}, true},
		"the holder has reserved":              {[]*core.Release{release("holder", false)}, false},
		"a Release is reserving other objects": {[]*core.Release{release("holder", false), release("other", true)}, false},
	} {
		assert.Equal(t, test.want, hasReservingHolder(holders, test.applying), name)
	}
}
