package health

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestTheGracePeriodStartsWhenACustomResourceIsCreated(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		apiVersion, created, status string
		want                        time.Time
	}{
		"a new object":                   {"example.com/v1", "11:59:57", "null", now.Add(8 * time.Second)},
		"an empty status":                {"example.com/v1", "11:59:57", "{}", now.Add(8 * time.Second)},
		"a CRD in a group under k8s.io":  {"snapshot.storage.k8s.io/v1", "11:59:57", "null", now.Add(8 * time.Second)},
		"an old object after a restart":  {"example.com/v1", "11:00:00", "null", now.Add(11*time.Second - time.Hour)},
		"a cluster whose clock is ahead": {"example.com/v1", "13:00:00", "null", now.Add(10 * time.Second)},
		"an object with a status":        {"example.com/v1", "11:59:57", "{phase: New}", time.Time{}},
		"a kind of Kubernetes":           {"batch/v1", "11:59:57", "{}", time.Time{}},
	} {
		obj := parse(t, `kind: Any, apiVersion: `+test.apiVersion+`, metadata: {creationTimestamp: "2026-01-01T`+test.created+`Z"}, status: `+test.status)
		assert.Equal(t, test.want, HintsOf(obj, now).StatusDue.UTC(), name)
	}
}

type fakeDiscovery struct {
	requests int
	err      error
}

func (d *fakeDiscovery) ResourcesWithStatus(schema.GroupVersion) (map[string]bool, error) {
	d.requests++
	return map[string]bool{"databases": true, "queues": true}, d.err
}

func TestOnlyAResourceWithAStatusSubresourceAndNoRuleAwaitsAStatus(t *testing.T) {
	resource := schema.GroupVersion{Group: "example.com", Version: "v1"}.WithResource
	noStatus, discovery := Object{Hints: Hints{StatusDue: time.Now()}}, &fakeDiscovery{}
	assessor := Assessor{Discovery: discovery, Rules: Rules{{APIVersion: "example.com/v1", Resources: []string{"queues"}}}}

	assert.True(t, assessor.AwaitsStatus(resource("databases"), noStatus))
	assert.False(t, assessor.AwaitsStatus(resource("databases"), Object{}))
	assert.False(t, assessor.AwaitsStatus(resource("databases"), Object{Hints: noStatus.Hints, BuiltIn: Verdict{Problem: core.ObjectDegraded}}))
	assert.False(t, assessor.AwaitsStatus(resource("settings"), noStatus))
	assert.False(t, assessor.AwaitsStatus(resource("queues"), noStatus))
	assert.Equal(t, 1, discovery.requests)

	assessor.Rules[0].Resources = []string{"*"}
	assert.True(t, assessor.AwaitsStatus(resource("queues"), noStatus))

	assessor = Assessor{Discovery: &fakeDiscovery{err: errors.New("unavailable")}}
	assert.True(t, assessor.AwaitsStatus(resource("settings"), noStatus))
}
