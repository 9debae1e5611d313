package syncer

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
)

func TestOnlyFieldsThatTheNextRenderLeavesAloneAreAccepted(t *testing.T) {
	for changedByNext, wantAccepted := range map[string]bool{
		"/spec/ports": false, "/spec/ports/0/port": false, "/spec": false, "/spec/portsOfCall": true, "/spec/selector": true,
	} {
		drift, accepted := splitAccepted([]apply.Difference{{Field: "/spec/ports"}}, []apply.Difference{{Field: changedByNext}})
		assert.Equal(t, []bool{!wantAccepted, wantAccepted}, []bool{len(drift) == 1, len(accepted) == 1}, changedByNext)
	}
}
