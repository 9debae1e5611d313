package source

import (
	"testing"

	"github.com/stretchr/testify/require"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
)

func TestAPanicFailsThePollAndNotTheProcess(t *testing.T) {
	// A Poller without a fetcher panics as soon as a poll uses the fetcher.
	p := &Poller{sources: map[key]*schedule{}, queues: map[upstream.Kind]*framework.Queue{upstream.GitRepository: {}}}
	polled := key{kind: upstream.GitRepository}
	p.run(t.Context(), polled, infoOf(&source.GitRepository{}), &poll{}, nil)
	require.ErrorContains(t, p.sources[polled].last.err, "internal error")
}

type panickingListing struct{}

func (panickingListing) Resolve(upstream.Selector) (upstream.Version, error) { panic("a bug") }

func TestAPanicInAListingFailsOnlyItsSelector(t *testing.T) {
	_, err := (&poll{listing: panickingListing{}}).resolve(upstream.Selector{})
	require.ErrorContains(t, err, "internal error")
}
