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

// viewAttempts bounds how often a view is derived again because the Release changed while its revisions were read.
const viewAttempts = 3

// viewREST serves a read-only subresource of Releases from what the controllers stored.
type viewREST[T any, P object[T]] struct {
	rest.TableConvertor
	releases, revisions rest.Getter
	derive              func(view.Stored) (P, error)
}

func newViewREST[T any, P object[T]](releases, revisions rest.Getter, derive func(view.Stored) (P, error), layout view.Table[P]) rest.Storage {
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
	return viewREST[T, P]{printer, releases, revisions, derive}
}

var _ rest.Getter = viewREST[core.ReleaseDiff, *core.ReleaseDiff]{}

func (viewREST[T, P]) New() runtime.Object { return P(new(T)) }

// Destroy leaves the storage to the parent.
func (viewREST[T, P]) Destroy() {}

// Get never reads from the watch cache, whatever the options say: an old Release may name revisions that are gone.
func (r viewREST[T, P]) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	getRevision := func(name string) (*core.ReleaseRevision, error) {
		obj, err := r.revisions.Get(ctx, name, &metav1.GetOptions{})
		stored, _ := obj.(*core.ReleaseRevision)
		return stored, err
	}
	var refusal error
	var refusedAt string
	for range viewAttempts {
		obj, err := r.releases.Get(ctx, name, &metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		release := obj.(*core.Release)
		if release.ResourceVersion == refusedAt {
			break
		}
		derived, err := r.derive(view.Stored{Release: release, Get: getRevision})
		if !apierrors.IsConflict(err) {
			return derived, err
		}
		refusal, refusedAt = err, release.ResourceVersion
	}
	return nil, refusal
}
