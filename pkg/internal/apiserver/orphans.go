package apiserver

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

const (
	// orphanAge is for how long no part must have been added to a revision without a head, before its writer is taken for dead.
	orphanAge = 30 * time.Second
	// maxSweptParts bounds the requests for a part that claims an absurd number of others. It is 3 GiB of parts.
	maxSweptParts = 4096
	// keysPerPage is small because etcd before 3.7 reads the values even to list the keys.
	keysPerPage = 100
)

// partName matches the name of a part that is not a head.
var partName = regexp.MustCompile(`^(.*)-part(\d+)$`)

// orphanSweeper deletes the parts that a writer left behind when it died before it wrote the revision's head. The controllers
// cannot, because they never list revisions. It looks at the whole store once, and after that only at revisions that get parts.
type orphanSweeper struct {
	revisions coreclient.ReleaseRevisionsGetter
	etcd      *clientv3.Client
	// prefix is the common beginning of the revisions' keys.
	prefix string
	queue  workqueue.TypedDelayingInterface[revision.Series]
}

func newOrphanSweeper(revisions coreclient.ReleaseRevisionsGetter, etcd *clientv3.Client, storePrefix string) *orphanSweeper {
	return &orphanSweeper{
		revisions: revisions, etcd: etcd, prefix: path.Join("/", storePrefix, core.SchemeGroupVersion.Group, "releaserevisions") + "/",
		queue: workqueue.NewTypedDelayingQueue[revision.Series](),
	}
}

// notePart is called for each ReleaseRevision that is created.
func (s *orphanSweeper) notePart(part *core.ReleaseRevision) {
	if part.Spec.Part > 0 {
		s.queue.AddAfter(revision.SeriesOf(part), orphanAge)
	}
}

func (s *orphanSweeper) start(ctx genericserver.PostStartHookContext) error {
	go s.run(ctx)
	return nil
}

func (s *orphanSweeper) run(ctx context.Context) {
	context.AfterFunc(ctx, s.queue.ShutDown)
	go func() {
		// It ends with an error only when the server stops.
		_ = wait.PollUntilContextCancel(ctx, orphanAge, true, func(ctx context.Context) (bool, error) {
			err := s.queueStored(ctx)
			if err != nil && ctx.Err() == nil {
				klog.ErrorS(err, "Cannot look for parts of ReleaseRevisions that have no head; will try again")
			}
			return err == nil, nil
		})
	}()
	for {
		series, stopped := s.queue.Get()
		if stopped {
			return
		}
		requeueAfter, err := s.sweep(ctx, series)
		if err != nil && ctx.Err() == nil {
			klog.ErrorS(err, "Cannot delete the parts of a ReleaseRevision that has no head; will try again", "revision", klog.KRef(series.Namespace, series.Name(0)))
			requeueAfter = orphanAge
		}
		if requeueAfter > 0 {
			s.queue.AddAfter(series, requeueAfter)
		}
		s.queue.Done(series)
	}
}

// queueStored queues every revision that has several parts. It reads only the last part of each.
func (s *orphanSweeper) queueStored(ctx context.Context) error {
	lastParts := map[string]int{}
	for from, more := s.prefix, true; more; {
		page, err := s.etcd.Get(ctx, from, clientv3.WithRange(clientv3.GetPrefixRangeEnd(s.prefix)), clientv3.WithKeysOnly(), clientv3.WithLimit(keysPerPage))
		if err != nil {
			return err
		}
		for _, found := range page.Kvs {
			from = string(found.Key) + "\x00"
			if match := partName.FindStringSubmatch(strings.TrimPrefix(string(found.Key), s.prefix)); match != nil {
				if index, err := strconv.Atoi(match[2]); err == nil {
					lastParts[match[1]] = max(lastParts[match[1]], index)
				}
			}
		}
		more = page.More
	}
	for stem, index := range lastParts {
		namespace, name, _ := strings.Cut(fmt.Sprintf("%s-part%d", stem, index), "/")
		part, err := s.get(ctx, namespace, name)
		if err != nil {
			return err
		}
		if part != nil {
			s.queue.Add(revision.SeriesOf(part))
		}
	}
	return nil
}

// sweep deletes the parts of a revision that its head does not count, unless they may still be getting their head.
func (s *orphanSweeper) sweep(ctx context.Context, series revision.Series) (requeueAfter time.Duration, err error) {
	head, err := s.get(ctx, series.Namespace, series.Name(0))
	if err != nil {
		return 0, err
	}
	first := int32(1)
	if head != nil {
		first = head.Spec.Parts
	}
	orphans := map[string]types.UID{}
	for index := first; index < min(series.Parts, maxSweptParts); index++ {
		part, err := s.get(ctx, series.Namespace, series.Name(index))
		if err != nil {
			return 0, err
		}
		if part == nil {
			continue
		}
		if age := time.Since(part.CreationTimestamp.Time); age < orphanAge {
			return orphanAge - age, nil
		}
		orphans[part.Name] = part.UID
	}
	for name, uid := range orphans {
		// The registry answers with a conflict if the part has got its head meanwhile.
		err := s.revisions.ReleaseRevisions(series.Namespace).Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(uid)))
		if err != nil && !apierrors.IsNotFound(err) {
			return 0, err
		}
	}
	if len(orphans) > 0 {
		klog.InfoS("Deleted the parts of a ReleaseRevision that was never written whole", "revision", klog.KRef(series.Namespace, series.Name(0)), "parts", len(orphans))
	}
	return 0, nil
}

// get returns nil for a ReleaseRevision that does not exist.
func (s *orphanSweeper) get(ctx context.Context, namespace, name string) (*core.ReleaseRevision, error) {
	found, err := s.revisions.ReleaseRevisions(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}
