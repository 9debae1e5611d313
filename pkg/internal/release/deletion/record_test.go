package deletion

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// pruned returns the deletions of the Secrets key-FROM to key-(TO-1).
func pruned(from, to int) (deletions []core.ObjectDeletion) {
	for i := from; i < to; i++ {
		object := secret
		object.Name = fmt.Sprint("key-", i)
		deletions = append(deletions, NewEntry(object, types.UID(object.Name), core.CausePruned))
	}
	return deletions
}

func TestARecordListsTheFirstObjectsAndCountsAll(t *testing.T) {
	first := Record(nil, pruned(0, 2)...)
	all := Record(first, pruned(1, 130)...)
	assert.Equal(t, &core.ObjectDeletions{Count: 130, Objects: pruned(0, MaxListed)}, all)
	assert.Equal(t, &core.ObjectDeletions{Count: 2, Objects: pruned(0, 2)}, first, "the given record is not changed")
	assert.Nil(t, Record(nil))
}

func TestEventsListOnlyNewlyDeletedObjects(t *testing.T) {
	before := Record(nil, pruned(0, 1)...)
	assert.Empty(t, EventMessages(before, before))
	assert.Equal(t, []string{"Deleted Secret shop/key-1 (pruned), Secret shop/key-2 (pruned)"}, EventMessages(before, Record(before, pruned(1, 3)...)))

	messages := EventMessages(nil, Record(nil, pruned(0, 130)...))
	for _, message := range messages {
		assert.LessOrEqual(t, len(message), text.MaxMessage)
	}
	joined := strings.Join(messages, "\n")
	assert.Equal(t, MaxListed, strings.Count(joined, "(pruned)"))
	assert.Contains(t, joined, "30 more objects (130 in all)")
}

func TestTheDeletionsOfASyncIncludeThoseOfItsHooks(t *testing.T) {
	status := &core.ReleaseStatus{
		LastAttempted: &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 2}, Deleted: Record(nil, pruned(0, 2)...)},
		HookDeletions: &core.HookDeletions{Sync: 2, Deleted: Record(nil, pruned(2, 110)...)},
	}
	assert.Equal(t, &core.ObjectDeletions{Count: 110, Objects: pruned(0, MaxListed)}, OfCurrentSync(status))
	status.HookDeletions.Sync = 1
	assert.Equal(t, &core.ObjectDeletions{Count: 2, Objects: pruned(0, 2)}, OfCurrentSync(status))
}
