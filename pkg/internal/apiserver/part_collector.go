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
	// abandonedAfter is how long an incomplete revision must get no new part before its writer is assumed to have crashed.
	abandonedAfter = 30 * time.Second
	// maxCollectedParts limits the number of requests if a part has an absurdly large spec.parts. This many parts are 3 GiB of
	// data.
	maxCollectedParts = 4096
	// keysPerPage is small because etcd before 3.7 reads the values even for a request that lists only keys.
	keysPerPage = 100
)

// partName matches the name of a part that is not a head.
var partName = regexp.MustCompile(`^(.*)-part(\d+)$`)

// partCollector deletes the parts of incomplete revisions. A large render is stored as several ReleaseRevisions, called parts,
// and part 0 (the head) is written last. A writer that crashes before it writes the head leaves the other parts behind. The
// controllers cannot clean them up, because they never list ReleaseRevisions.
//
// The collector scans the store once at startup. After that, it checks only the revisions for which parts are created.
type partCollector struct {
	revisions coreclient.ReleaseRevisionsGetter
	etcd      *clientv3.Client
	// prefix is the etcd key prefix of all ReleaseRevisions.
	prefix string
	queue  workqueue.TypedDelayingInterface[revision.Series]
}

func newPartCollector(revisions coreclient.ReleaseRevisionsGetter, etcd *clientv3.Client, storePrefix string) *partCollector {
	return &partCollector{
		revisions: revisions, etcd: etcd, prefix: path.Join("/", storePrefix, core.SchemeGroupVersion.Group, "releaserevisions") + "/",
		queue: workqueue.NewTypedDelayingQueue[revision.Series](),
	}
}

// onPartCreated is called for each ReleaseRevision that is created.
func (c *partCollector) onPartCreated(part *core.ReleaseRevision) {
	if part.Spec.Part > 0 {
		c.queue.AddAfter(revision.SeriesOf(part), abandonedAfter)
	}
}

func (c *partCollector) start(ctx genericserver.PostStartHookContext) error {
	go c.run(ctx)
	return nil
}

func (c *partCollector) run(ctx context.Context) {
	context.AfterFunc(ctx, c.queue.ShutDown)
	go func() {
		// The poll returns an error only when the server stops.
		_ = wait.PollUntilContextCancel(ctx, abandonedAfter, true, func(ctx context.Context) (bool, error) {
			err := c.enqueueStored(ctx)
			if err != nil && ctx.Err() == nil {
				klog.ErrorS(err, "Cannot scan the store for incomplete ReleaseRevisions; will try again")
			}
			return err == nil, nil
		})
	}()
	for {
		series, stopped := c.queue.Get()
		if stopped {
			return
		}
		requeueAfter, err := c.collect(ctx, series)
		if err != nil && ctx.Err() == nil {
			klog.ErrorS(err, "Cannot delete the parts of an incomplete ReleaseRevision; will try again", "revision", klog.KRef(series.Namespace, series.Name(0)))
			requeueAfter = abandonedAfter
		}
		if requeueAfter > 0 {
			c.queue.AddAfter(series, requeueAfter)
		}
		c.queue.Done(series)
	}
}

// enqueueStored queues every stored revision that has several parts. It lists only keys, and then reads the last part of each
// revision.
func (c *partCollector) enqueueStored(ctx context.Context) error {
	lastParts := map[string]int{}
	for from, more := c.prefix, true; more; {
		page, err := c.etcd.Get(ctx, from, clientv3.WithRange(clientv3.GetPrefixRangeEnd(c.prefix)), clientv3.WithKeysOnly(), clientv3.WithLimit(keysPerPage))
		if err != nil {
			return err
		}
		for _, found := range page.Kvs {
			from = string(found.Key) + "\x00"
			if match := partName.FindStringSubmatch(strings.TrimPrefix(string(found.Key), c.prefix)); match != nil {
				if index, err := strconv.Atoi(match[2]); err == nil {
					lastParts[match[1]] = max(lastParts[match[1]], index)
				}
			}
		}
		more = page.More
	}
	for stem, index := range lastParts {
		namespace, name, _ := strings.Cut(fmt.Sprintf("%s-part%d", stem, index), "/")
		part, err := c.get(ctx, namespace, name)
		if err != nil {
			return err
		}
		if part != nil {
			c.queue.Add(revision.SeriesOf(part))
		}
	}
	return nil
}

// collect deletes the parts of a revision that has no head, or that are beyond the head's spec.parts. If one of these parts is
// recent, its writer may still be running, so collect deletes nothing and returns the time to wait.
func (c *partCollector) collect(ctx context.Context, series revision.Series) (requeueAfter time.Duration, err error) {
	head, err := c.get(ctx, series.Namespace, series.Name(0))
	if err != nil {
		return 0, err
	}
	first := int32(1)
	if head != nil {
		first = head.Spec.Parts
	}
	abandoned := map[string]types.UID{}
	for index := first; index < min(series.Parts, maxCollectedParts); index++ {
		part, err := c.get(ctx, series.Namespace, series.Name(index))
		if err != nil {
			return 0, err
		}
		if part == nil {
			continue
		}
		if age := time.Since(part.CreationTimestamp.Time); age < abandonedAfter {
			return abandonedAfter - age, nil
		}
		abandoned[part.Name] = part.UID
	}
	for name, uid := range abandoned {
		// If the head has been written in the meantime, the registry rejects the deletion with a Conflict.
		err := c.revisions.ReleaseRevisions(series.Namespace).Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(uid)))
		if err != nil && !apierrors.IsNotFound(err) {
			return 0, err
		}
	}
	if len(abandoned) > 0 {
		klog.InfoS("Deleted the parts of an incomplete ReleaseRevision", "revision", klog.KRef(series.Namespace, series.Name(0)), "parts", len(abandoned))
	}
	return 0, nil
}

// get returns nil for a ReleaseRevision that does not exist.
func (c *partCollector) get(ctx context.Context, namespace, name string) (*core.ReleaseRevision, error) {
	found, err := c.revisions.ReleaseRevisions(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}
