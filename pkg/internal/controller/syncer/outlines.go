package syncer

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
)

// outlines caches the revisions that were read to find out which objects another Release has. It does not keep the objects' bodies.
type outlines struct {
	store     *revisionstore.Store
	byRelease sync.Map // outlineKey to outline
	// reads keeps the Releases that prune at the same time from each reading every revision of the other shards.
	reads singleflight.Group
}

type outlineKey struct {
	release types.NamespacedName
	isNext  bool
}

type outline struct {
	release types.UID
	content *revision.Content
	usedAt  time.Time
}

// current returns the content of a Release's current sync. The content is empty if there is no sync, or if its revision was deleted.
func (o *outlines) current(ctx context.Context, release *core.Release) (*revision.Content, error) {
	sync := protocol.CurrentSync(release)
	if content := o.store.InMemory(release, sync.Number); content != nil {
		return content, nil
	}
	return o.read(ctx, release, false, sync.Number, sync.RenderRef)
}

// next returns the content of a Release's next sync. The content is empty if no next sync is stored.
func (o *outlines) next(ctx context.Context, release *core.Release) (*revision.Content, error) {
	render := release.Status.Render
	if render == nil || render.Number <= protocol.CurrentSync(release).Number {
		return &revision.Content{}, nil
	}
	return o.read(ctx, release, true, render.Number, render.RenderRef)
}

func (o *outlines) read(ctx context.Context, release *core.Release, isNext bool, number int64, renderRef string) (*revision.Content, error) {
	if number == 0 {
		return &revision.Content{}, nil
	}
	key := outlineKey{client.ObjectKeyFromObject(release), isNext}
	if value, found := o.byRelease.Load(key); found {
		if known := value.(outline); known.release == release.UID && known.content.Number == number && known.content.Render.Ref == renderRef {
			o.byRelease.Store(key, outline{known.release, known.content, time.Now()})
			return known.content, nil
		}
	}
	shared, err, _ := o.reads.Do(fmt.Sprint(release.UID, "/", number, "/", renderRef), func() (any, error) {
		content, err := o.store.Read(ctx, release, number)
		if err != nil {
			return nil, err
		}
		content = content.Outline()
		o.byRelease.Store(key, outline{release.UID, content, time.Now()})
		return content, nil
	})
	if apierrors.IsNotFound(err) {
		return &revision.Content{}, nil
	} else if err != nil {
		return nil, err
	}
	return shared.(*revision.Content), nil
}

func (o *outlines) forget(release types.NamespacedName) {
	o.byRelease.Delete(outlineKey{release, false})
	o.byRelease.Delete(outlineKey{release, true})
}

// forgetUnused forgets the matching Releases whose outlines have not been read for a while.
func (o *outlines) forgetUnused(matches func(types.NamespacedName) bool, idle time.Duration) {
	for key, value := range o.byRelease.Range {
		if matches(key.(outlineKey).release) && time.Since(value.(outline).usedAt) > idle {
			o.byRelease.Delete(key)
		}
	}
}
