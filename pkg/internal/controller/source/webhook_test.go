package source

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func TestWhenASourceIsPolledAfterACall(t *testing.T) {
	start := time.Now()
	// The receiver's clock is behind, which must not hide the call.
	called := start.Add(-time.Hour)
	for name, test := range map[string]struct {
		last            poll
		minSyncInterval time.Duration
		want            time.Duration
	}{
		"a second after the last poll":          {want: time.Second},
		"a call during the last poll counts":    {last: poll{lastCallAt: called.Add(-time.Microsecond)}, want: time.Second},
		"a call causes only one poll":           {last: poll{lastCallAt: called}, want: time.Minute},
		"minSyncInterval applies":               {minSyncInterval: 20 * time.Second, want: 20 * time.Second},
		"a call shortens the backoff":           {last: poll{err: upstream.ErrClosed, failures: 9}, want: 10 * time.Second},
		"rejected credentials keep the backoff": {last: poll{err: upstream.StatusError(401), failures: 9}, want: 5 * time.Minute},
		"Retry-After is honored":                {last: poll{err: upstream.StatusError(503), failures: 1, retryAt: start.Add(time.Hour)}, want: time.Hour},
	} {
		src := infoOf(&source.GitRepository{
			Spec:   source.GitRepositorySpec{MinSyncInterval: &metav1.Duration{Duration: test.minSyncInterval}},
			Status: source.SourceStatus{Webhook: &source.WebhookStatus{LastCallAt: &metav1.MicroTime{Time: called}}},
		})
		test.last.startedAt = start
		s := schedule{last: &test.last}
		assert.Equal(t, test.want, s.nextPoll(src).Sub(start), name)
	}
}
