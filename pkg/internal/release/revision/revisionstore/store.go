// Package revisionstore reads and writes ReleaseRevisions through the API. It reads them by name, and never lists or watches them.
package revisionstore

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// Store reads and writes revisions. It keeps those of each Release's current and deployed sync in memory:
// whole while they are needed so, and else as outlines.
type Store struct {
	client client.Client
	kept   sync.Map // types.NamespacedName to []kept
}

type kept struct {
	release types.UID
	content *revision.Content
	whole   bool
}

// New returns a Store. The client must not cache ReleaseRevisions.
func New(client client.Client) *Store {
	return &Store{client: client}
}

// Read returns a revision straight from the API.
func (s *Store) Read(ctx context.Context, release *core.Release, number int64) (*revision.Content, error) {
	return revision.Read(release, number, func(name string) (*core.ReleaseRevision, error) {
		part := &core.ReleaseRevision{}
		return part, s.client.Get(ctx, client.ObjectKey{Namespace: release.Namespace, Name: name}, part)
	})
}

// Load returns the revision of a sync that has begun, and so can no longer be replaced. Unless whole is set, it has no bodies.
// Number 0, which is no sync, has empty content.
func (s *Store) Load(ctx context.Context, release *core.Release, number int64, whole bool) (*revision.Content, error) {
	if number == 0 {
		return &revision.Content{}, nil
	}
	all := s.keptOf(release)
	i := slices.IndexFunc(all, func(known kept) bool { return known.content.Number == number && (known.whole || !whole) })
	if i >= 0 && all[i].whole == whole {
		return all[i].content, nil
	}
	var content *revision.Content
	if i >= 0 {
		content = all[i].content
	} else {
		var err error
		if content, err = s.Read(ctx, release, number); err != nil {
			return nil, err
		}
	}
	if !whole {
		content = content.Outline()
	}
	s.keep(release, kept{release.UID, content, whole})
	return content, nil
}

// Keep saves reading back the content of a sync that has just begun.
func (s *Store) Keep(release *core.Release, content *revision.Content) {
	s.keep(release, kept{release.UID, content, true})
}

func (s *Store) keep(release *core.Release, added kept) {
	others := slices.DeleteFunc(s.keptOf(release), func(known kept) bool { return known.content.Number == added.content.Number })
	s.kept.Store(client.ObjectKeyFromObject(release), append(others, added))
}

// keptOf returns a copy of what is kept for a Release, without what it has moved on from.
func (s *Store) keptOf(release *core.Release) []kept {
	value, _ := s.kept.Load(client.ObjectKeyFromObject(release))
	all, _ := value.([]kept)
	return slices.DeleteFunc(slices.Clone(all), func(known kept) bool {
		number := known.content.Number
		return known.release != release.UID || number != protocol.CurrentSync(release).Number && number != protocol.DeployedSync(release).Number
	})
}

// Forget drops what is in memory of a Release.
func (s *Store) Forget(release types.NamespacedName) {
	s.kept.Delete(release)
}

// InMemory returns a revision if the Store has it in memory, with or without its bodies, and else nil.
// Unlike Load, it may be called for a Release that another worker is reconciling.
func (s *Store) InMemory(release *core.Release, number int64) *revision.Content {
	for _, known := range s.keptOf(release) {
		if known.content.Number == number {
			return known.content
		}
	}
	return nil
}
