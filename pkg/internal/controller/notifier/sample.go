package notifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// sendSample answers "kubectl convoy notifier test". The sample does not go through a queue, and is not retried.
func (r *round) sendSample(ctx context.Context) {
	requestedAt := r.notifier.Annotations[extensions.AnnotationTestRequestedAt]
	if requestedAt == "" || r.status.Test != nil && r.status.Test.RequestedAt == requestedAt {
		return
	}
	r.status.Test = &extensions.NotifierTest{RequestedAt: requestedAt}
	if err := r.trySample(ctx); err != nil {
		r.recordRetryAfter(err)
		r.status.Test.Error = text.Truncate(err.Error())
	}
}

func (r *round) trySample(ctx context.Context) error {
	if r.problem != nil {
		return r.problem
	}
	if at := r.status.RetryAt; at != nil && time.Now().Before(at.Time) {
		return fmt.Errorf("the receiver has asked for a pause until %s; try again then", at.UTC().Format(time.RFC3339))
	}
	sample := notification.Message{
		ID: string(uuid.NewUUID()), Event: "Test", Outcome: notification.Success, Time: time.Now().UTC().Truncate(time.Millisecond),
		Release: notification.Object{Namespace: cmp.Or(r.key.Namespace, "example"), Name: "example"}, Cluster: "example",
		Sources: []notification.Source{{Kind: notification.KindGit, Name: "example", Revision: strings.Repeat("0", 40), Subject: "An example commit", Author: "convoy"}},
		Summary: fmt.Sprintf("this is a test of %s %s", r.key.Kind, r.key.Name),
	}
	send := func(message notification.Message) error {
		custom, err := r.expandTemplate(message)
		if err != nil {
			return err
		}
		return r.samples.Send(ctx, message, custom)
	}
	about, list := &sample.Release, client.ObjectList(&core.ReleaseList{})
	if !r.notifier.WantsReleases() {
		sample.Fleet, sample.Stage, sample.Candidate = sample.Release, "example", 1
		sample.Release, sample.Cluster = notification.Object{}, ""
		about, list = &sample.Fleet, &core.FleetList{}
	}
	selected, err := r.selectedOf(ctx, list)
	if err != nil {
		return err
	}
	if r.notifier.GitServer() == nil {
		if len(selected) > 0 {
			// The template may read a label that all selected objects have.
			about.Labels = selected[0].GetLabels()
		}
		return send(sample)
	}
	// A Git server accepts a status only for a real commit.
	for _, obj := range selected {
		release := obj.(*core.Release)
		sample.Release = notification.Object{Namespace: release.Namespace, Name: release.Name, UID: string(release.UID), Labels: release.Labels}
		sample.Cluster, sample.Sources = release.Spec.ClusterRef.Name, notification.HealthySources(release)
		for i, source := range sample.Sources {
			sample.Sources[i].URL = sourceURL(ctx, r.GetCache(), release.Namespace, source)
		}
		if err := send(sample); !errors.Is(err, provider.ErrNoCommit) {
			return err
		}
	}
	return errors.New("no selected Release has deployed a healthy commit from this Git server; check url, sourceHosts and the selectors")
}

// selectedOf lists Releases or Fleets, and returns the ones that the Notifier selects, sorted by namespace and name.
func (r *round) selectedOf(ctx context.Context, list client.ObjectList) (selected []client.Object, err error) {
	var reader client.Reader = r.GetCache()
	if r.key.Namespace == "" && r.Shard.HasOthers() {
		reader = r.GetAPIReader()
	}
	if err := reader.List(ctx, list, client.InNamespace(r.key.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		obj, namespace := item.(client.Object), metadataOf("Namespace")
		if r.GetCache().Get(ctx, client.ObjectKey{Name: obj.GetNamespace()}, namespace) == nil && r.notifier.Selects(obj, namespace.Labels) {
			selected = append(selected, obj)
		}
		return nil
	})
	slices.SortFunc(selected, func(a, b client.Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return selected, err
}
