package syncer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAPollOfAnotherShardCountsOnlyIfItWasRequestedLateEnough(t *testing.T) {
	requeues := 0
	polls := &shardPolls{requeue: func(types.NamespacedName) { requeues++ }, byRelease: map[types.NamespacedName]*shardPoll{}}
	release := &core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "db", UID: "first"}}
	at := func(second int64) time.Time { return time.Unix(second, 0) }

	assert.False(t, polls.request(release, at(10)))
	assert.False(t, polls.request(release, at(10)))
	assert.Equal(t, 1, requeues, "two waiting Releases share a request")

	release.Status.RequestedPoll = 1
	polls.recordSent(release, at(11))
	assert.False(t, polls.request(release, at(10)), "the request has not been handled")

	release.Status.LastHandledPoll = 1
	assert.True(t, polls.request(release, at(10)))
	assert.Equal(t, 1, requeues)

	assert.False(t, polls.request(release, at(12)), "the handled request was sent too early")
	assert.Equal(t, 2, requeues)

	release.UID = "second"
	assert.False(t, polls.request(release, at(10)), "the answer was about a Release that has been deleted")
}
