package controllermanager

import (
	"cmp"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch"
	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
	"github.com/convoy-release/convoy/pkg/internal/controller/differ"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
)

// addDiffer gives the diffs render processes of their own, so that no sync waits for a diff.
func (o *options) addDiffer(manager *framework.Manager, command []string, plugins []plugin.Plugin) error {
	fetching := o.fetching
	fetching.MaxSize = cmp.Or(fetching.MaxSize, fetch.DefaultMaxSize)
	return differ.Add(manager, differ.Config{
		Fetching:       fetching,
		Pool:           render.NewPool(command, 1, o.limits, plugins...),
		RestrictedPool: render.NewPool(command, 1, o.limits),
	})
}
