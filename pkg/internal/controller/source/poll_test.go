package source

import (
	"testing"

	"github.com/stretchr/testify/require"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
)

func TestAPanicFailsThePollAndNotTheProcess(t *testing.T) {
	// A Poller without a fetcher panics as soon as a poll uses the fetcher.
	p := &Poller{sources: map[key]*schedule{}, queues: map[fetch.Kind]*framework.Queue{fetch.GitRepository: {}}}
	polled := key{kind: fetch.GitRepository}
	p.run(t.Context(), polled, viewOf(&source.GitRepository{}), &poll{}, nil)
	require.ErrorContains(t, p.sources[polled].last.err, "internal error")
}

type panickingListing struct{}

func (panickingListing) Resolve(fetch.Selector) (fetch.Version, error) { panic("a bug") }

func TestAPanicInAListingFailsOnlyItsSelector(t *testing.T) {
	_, err := (&poll{listing: panickingListing{}}).resolve(fetch.Selector{})
	require.ErrorContains(t, err, "internal error")
}
