package guard

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDecide(t *testing.T) {
	other := func(o *observation) {
		o.store = storeState{marker: marker{ID: "other", Host: "host"}, markerRevision: 2, revision: 2}
	}
	declare := func(o *observation) { o.declaredRestore = "monday" }
	type changes = []func(*observation)
	for name, c := range map[string]struct {
		changes changes
		want    action
	}{
		"a restart":                             {want: serve},
		"a first install or an upgrade":         {changes{other, func(o *observation) { o.record = nil }}, serve},
		"a crash before the record was updated": {changes{func(o *observation) { o.store.markerRevision, o.store.revision = 120, 130 }}, serve},
		"the host cluster's etcd was restored":  {changes{func(o *observation) { o.record.position = position{0, 500, 500} }}, serve},
		"an older copy":                         {changes{func(o *observation) { o.store.markerRevision, o.store.revision = 90, 95 }}, suspend},
		"an older copy with a bumped revision":  {changes{func(o *observation) { o.store.markerRevision, o.store.revision = 90, 1e9 }}, suspend},
		"a copy from before deletions":          {changes{func(o *observation) { o.record.Revision = 110 }}, suspend},
		"a copy from before the last restore":   {changes{func(o *observation) { o.store.marker.Epoch, o.store.markerRevision, o.store.revision = 0, 900, 900 }}, suspend},
		"a copy from before the upgrade":        {changes{other, func(o *observation) { o.store.marker.Origin, o.record.origin = "cluster", "cluster" }}, suspend},
		"a copy on a new host":                  {changes{func(o *observation) { o.record, o.host = nil, "new" }}, suspend},
		"a new host with a copied record":       {changes{func(o *observation) { o.host = "new" }}, suspend},
		"a declared restore":                    {changes{declare}, suspend},
		"a declared restore of another store":   {changes{other, declare, func(o *observation) { o.hasObjects = true }}, suspend},
		"a declared restore of an empty store":  {changes{other, declare}, reject},
		"a lost volume":                         {changes{other}, reject},
		"another installation's store":          {changes{other, func(o *observation) { o.store.marker.Origin, o.record.origin = "theirs", "ours" }}, reject},
		"an accepted store":                     {changes{other, func(o *observation) { o.record.accepted = "other" }}, suspend},
		"a third store was accepted":            {changes{other, func(o *observation) { o.record.accepted = "third" }}, reject},
		"a crash while replacing the store":     {changes{other, func(o *observation) { o.store.marker.Replaces, o.store.marker.Epoch = "ours", 2 }}, serve},
		"a replacement that was reverted":       {changes{other, func(o *observation) { o.store.marker.Replaces, o.store.marker.Epoch = "ours", 1 }}, reject},
	} {
		t.Run(name, func(t *testing.T) {
			observed := observation{
				record: &record{storeID: "ours", position: position{Epoch: 1, MarkerRevision: 100, Revision: 100}},
				store:  storeState{marker: marker{ID: "ours", Epoch: 1, Host: "host"}, markerRevision: 100, revision: 105},
				host:   "host",
			}
			for _, change := range c.changes {
				change(&observed)
			}
			got, _ := decide(observed)
			assert.Equal(t, c.want, got)

			if got == suspend {
				observed.store.marker, observed.declaredRestore = afterRestore(observed, "now"), ""
				got, _ = decide(observed)
				assert.Equal(t, serve, got, "after one new epoch the store is served, even before the record is updated")
			}
		})
	}
}
