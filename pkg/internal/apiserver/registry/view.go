package registry

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
)

// viewAttempts is the maximum number of attempts to compute a view. An attempt is repeated if the Release changed while its
// revisions were being read.
const viewAttempts = 3

// viewREST serves a view: a read-only subresource, such as releases/diff, that is computed from the Release and its revisions.
type viewREST[T any, P object[T]] struct {
	rest.TableConvertor
	releases, revisions rest.Getter
	derive              func(view.Stored) (P, error)
}

func newViewREST[T any, P object[T]](releases, revisions rest.Getter, derive func(view.Stored) (P, error), layout view.Table[P]) rest.Storage {
	return viewREST[T, P]{viewTable(layout), releases, revisions, derive}
}

func viewTable[P runtime.Object](layout view.Table[P]) table {
	printer := table{rows: func(obj runtime.Object) [][]any {
		var rows [][]any
		for _, row := range layout.Rows(obj.(P)) {
			cells := make([]any, len(row))
			for i, cell := range row {
				cells[i] = cell
			}
			rows = append(rows, cells)
		}
		return rows
	}}
	for _, name := range layout.Columns {
		printer.columns = append(printer.columns, metav1.TableColumnDefinition{Name: name, Type: "string"})
	}
	return printer
}

var _ rest.Getter = viewREST[core.ReleaseDiff, *core.ReleaseDiff]{}

func (viewREST[T, P]) New() runtime.Object { return P(new(T)) }

// Destroy does nothing, because the main resource owns the storage.
func (viewREST[T, P]) Destroy() {}

// Get ignores the options and never reads from the watch cache, because a stale Release may refer to revisions that no longer
// exist.
func (r viewREST[T, P]) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	getRevision := func(name string) (*core.ReleaseRevision, error) {
		obj, err := r.revisions.Get(ctx, name, &metav1.GetOptions{})
		stored, _ := obj.(*core.ReleaseRevision)
		return stored, err
	}
	var conflict error
	var conflictVersion string
	for range viewAttempts {
		obj, err := r.releases.Get(ctx, name, &metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		release := obj.(*core.Release)
		if release.ResourceVersion == conflictVersion {
			break
		}
		derived, err := r.derive(view.Stored{Release: release, Get: getRevision})
		if !apierrors.IsConflict(err) {
			return derived, err
		}
		conflict, conflictVersion = err, release.ResourceVersion
	}
	return nil, conflict
}
