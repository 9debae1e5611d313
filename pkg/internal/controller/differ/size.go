package differ

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// maxResultSize is the size of a result as JSON that is sure to fit in etcd.
	maxResultSize = 1 << 20
	maxWarnings   = 50
)

// shrink leaves out the longest diffs until a result is at most limit bytes long. Every changed object stays in the list.
func shrink(result *core.DiffResult, limit int) error {
	if extra := len(result.Warnings) - maxWarnings; extra > 0 {
		result.Warnings = append(result.Warnings[:maxWarnings], fmt.Sprintf("there are %d more warnings", extra))
	}
	for i, warning := range result.Warnings {
		result.Warnings[i] = text.Truncate(warning)
	}
	longestFirst := make([]*core.ObjectDiff, len(result.Objects))
	for i := range result.Objects {
		longestFirst[i] = &result.Objects[i]
	}
	slices.SortStableFunc(longestFirst, func(a, b *core.ObjectDiff) int { return cmp.Compare(len(b.Diff), len(a.Diff)) })
	size := sizeOf(result)
	for _, object := range longestFirst {
		if size <= limit {
			break
		}
		note := fmt.Sprintf("# The diff of %s %s is too long to show.\n", object.Kind, object.Name)
		size += sizeOf(note) - sizeOf(object.Diff)
		object.Diff = note
	}
	if size > limit {
		return errors.New("too many objects differ to list them; to compare two checkouts instead, run: kubectl convoy render --diff")
	}
	return nil
}

func sizeOf(value any) int {
	// Marshaling an API type cannot fail.
	data, _ := json.Marshal(value)
	return len(data)
}
