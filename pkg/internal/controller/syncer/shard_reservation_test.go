package syncer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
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
