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

// Store reads and writes revisions. It caches the content of each Release's current sync and deployed sync.
// It keeps the bodies of the objects only for as long as they are needed.
type Store struct {
	client client.Client
	cache  sync.Map // types.NamespacedName to []entry
}

type entry struct {
	release    types.UID
	content    *revision.Content
	withBodies bool
}

// New returns a Store. The client must not cache ReleaseRevisions.
func New(client client.Client) *Store {
	return &Store{client: client}
}

// Read returns a revision from the API server, without the cache.
func (s *Store) Read(ctx context.Context, release *core.Release, number int64) (*revision.Content, error) {
	return revision.Read(release, number, func(name string) (*core.ReleaseRevision, error) {
		part := &core.ReleaseRevision{}
		return part, s.client.Get(ctx, client.ObjectKey{Namespace: release.Namespace, Name: name}, part)
	})
}

// Load returns the revision of a sync that has begun, and so can no longer be replaced. Its objects have bodies only if
// withBodies is set. Number 0 means that there is no sync, and has empty content.
func (s *Store) Load(ctx context.Context, release *core.Release, number int64, withBodies bool) (*revision.Content, error) {
	if number == 0 {
		return &revision.Content{}, nil
	}
	all := s.entriesOf(release)
	i := slices.IndexFunc(all, func(known entry) bool { return known.content.Number == number && (known.withBodies || !withBodies) })
	if i >= 0 && all[i].withBodies == withBodies {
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
	if !withBodies {
		content = content.Outline()
	}
	s.keep(release, entry{release.UID, content, withBodies})
	return content, nil
}

// Keep caches the content of a sync that has just begun, so that it does not have to be read back.
func (s *Store) Keep(release *core.Release, content *revision.Content) {
	s.keep(release, entry{release.UID, content, true})
}

func (s *Store) keep(release *core.Release, added entry) {
	others := slices.DeleteFunc(s.entriesOf(release), func(known entry) bool { return known.content.Number == added.content.Number })
	s.cache.Store(client.ObjectKeyFromObject(release), append(others, added))
}

// entriesOf returns a copy of the cache entries of a Release, without those of syncs that are neither current nor deployed.
func (s *Store) entriesOf(release *core.Release) []entry {
	value, _ := s.cache.Load(client.ObjectKeyFromObject(release))
	all, _ := value.([]entry)
	return slices.DeleteFunc(slices.Clone(all), func(known entry) bool {
		number := known.content.Number
		return known.release != release.UID || number != protocol.CurrentSync(release).Number && number != protocol.DeployedSync(release).Number
	})
}

// Forget drops the cache entries of a Release.
func (s *Store) Forget(release types.NamespacedName) {
	s.cache.Delete(release)
}

// InMemory returns a revision if it is cached, with or without its bodies. Otherwise it returns nil.
// Unlike Load, it may be called for a Release that another worker is reconciling.
func (s *Store) InMemory(release *core.Release, number int64) *revision.Content {
	for _, known := range s.entriesOf(release) {
		if known.content.Number == number {
			return known.content
		}
	}
	return nil
}
