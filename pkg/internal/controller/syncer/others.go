package syncer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
)

// neighbour is another Release that delivers to the same cluster.
type neighbour struct {
	*core.Release
	// target is nil while its Cluster cannot be reached.
	target *target.Target
}

func (n neighbour) key() types.NamespacedName {
	return client.ObjectKeyFromObject(n.Release)
}

// neighbours returns the other Releases of the cluster from the cache, in the order of their names.
func (p *pass) neighbours(ctx context.Context) (found []neighbour, err error) {
	var list core.ReleaseList
	if err := p.GetClient().List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	destinations := map[types.NamespacedName]framework.Destination{}
	for i := range list.Items {
		other := &list.Items[i]
		key := types.NamespacedName{Namespace: other.Namespace, Name: other.Spec.ClusterRef.Name}
		destination, known := destinations[key]
		if !known {
			if destination, err = p.Destination(ctx, other); err != nil && !errors.Is(err, framework.ErrConnecting) {
				return nil, err
			}
			destinations[key] = destination
		}
		if other.UID != p.release.UID && destination.IsSameCluster(p.destination) {
			found = append(found, neighbour{other, destination.Target})
		}
	}
	slices.SortFunc(found, func(a, b neighbour) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return found, nil
}

// mayWrite reports whether a neighbour's identity could apply an object. A Release that could not must not keep the
// object from being deleted, or any tenant could do that to any other. When in doubt, the answer is yes.
func (p *pass) mayWrite(ctx context.Context, other neighbour, ref manifest.Ref) bool {
	if other.target == nil || other.target == p.destination.Target {
		return true
	}
	key := access{other.target, ref}
	allowed, known := p.access[key]
	if !known {
		var err error
		allowed, err = other.target.MayPatch(ctx, ref)
		allowed = allowed || err != nil
		p.access[key] = allowed
	}
	return allowed
}

// access is a question that mayWrite has asked in this reconcile.
type access struct {
	identity *target.Target
	object   manifest.Ref
}

// outlines holds the revisions that were read to learn what another Release holds, without their bodies.
type outlines struct {
	store     *revisionstore.Store
	byRelease sync.Map // outlineKey to outline
}

type outlineKey struct {
	release types.NamespacedName
	isNext  bool
}

type outline struct {
	release types.UID
	content *revision.Content
}

// current returns the content of a Release's current sync. It is blank if there is none, or if its revision is gone.
func (o *outlines) current(ctx context.Context, release *core.Release) (*revision.Content, error) {
	sync := protocol.CurrentSync(release)
	if content := o.store.InMemory(release, sync.Number); content != nil {
		return content, nil
	}
	return o.read(ctx, release, false, sync.Number, sync.RenderRef)
}

// next returns the content that waits to become a Release's next sync, or blank content.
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
			return known.content, nil
		}
	}
	content, err := o.store.Read(ctx, release, number)
	if apierrors.IsNotFound(err) {
		return &revision.Content{}, nil
	} else if err != nil {
		return nil, err
	}
	content = content.Outline()
	o.byRelease.Store(key, outline{release.UID, content})
	return content, nil
}

func (o *outlines) forget(release types.NamespacedName) {
	o.byRelease.Delete(outlineKey{release, false})
	o.byRelease.Delete(outlineKey{release, true})
}
