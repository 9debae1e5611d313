package syncer

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestOnlyANewFaultRecordsAnEvent(t *testing.T) {
	const (
		crash   = "Pod web-1: container main is in CrashLoopBackOff after 1 or more restarts; it exited with code 3"
		noImage = "container main cannot start: ErrImagePull"
	)
	problems := func(message string) []core.ObjectProblem {
		return []core.ObjectProblem{{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", Health: core.ObjectProgressing, Message: message}}
	}
	for name, test := range map[string]struct {
		before, after string
		wantEvents    int
	}{
		"a rollout makes progress":          {"Replicas: 0/1", "Available: 0/1", 0},
		"a probe fails during a start":      {"Available: 0/1", "Pod web-1: container main is not ready yet: Readiness probe failed", 0},
		"a fault appears":                   {"Available: 0/1", crash, 1},
		"another fault takes its place":     {"Pod web-1: " + noImage, crash, 1},
		"another Pod has the same fault":    {"Pod web-1: " + noImage, "Pod web-2: " + noImage, 0},
		"a crash loop has further restarts": {crash, "Pod web-1: container main is in CrashLoopBackOff after 10 or more restarts; it exited with code 3", 0},
	} {
		assert.Len(t, causeEvents(problems(test.before), problems(test.after)), test.wantEvents, name)
	}
}
