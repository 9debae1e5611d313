package notifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/kube/workload"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
	"github.com/convoy-release/convoy/pkg/internal/release/triage"
	"github.com/convoy-release/convoy/pkg/internal/util/compress"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	logLines = 20
	// logsTimeout limits how long logs can delay a notification.
	logsTimeout = 10 * time.Second
)

// rawLogs are logs that have not been redacted yet.
type rawLogs struct {
	text string
	// namespace is that of the Pod. With isInHost, it is in the cluster where convoy runs, whatever the Release's Cluster is.
	namespace string
	isInHost  bool
}

// logsOf returns the last log lines for a notification, if it is about a failed hook or a crashing container. Logs are read only
// when they are sent, so they are never in a queue, and the permissions of the current author apply.
func (r *round) logsOf(ctx context.Context, item notification.Item) ([]string, error) {
	if item.Run == nil && item.Message.Event != string(extensions.EventDegraded) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, logsTimeout)
	defer cancel()
	about, release := item.Message.Release, &core.Release{}
	exists, err := getObject(ctx, r.GetCache(), party{Namespace: about.Namespace, Name: about.Name, UID: types.UID(about.UID)}, release)
	if !exists {
		return nil, err
	}
	destination, err := r.destinationOf(ctx, release)
	if err != nil {
		return nil, err
	}
	if destination.Target == nil {
		return nil, errors.New(destination.UnavailableReason)
	}
	var logs rawLogs
	if item.Run != nil {
		logs, err = r.hookLogs(ctx, release, *item.Run)
	} else if protocol.DeployedSync(release).Number == item.Message.Sync {
		logs, err = r.containerLogs(ctx, release, destination)
	}
	if err != nil || logs.text == "" {
		return nil, err
	}
	secrets, err := r.secretsFor(ctx, release, item.Message.Sync, destination, logs)
	if err != nil {
		return nil, fmt.Errorf("reading the secret values to redact: %w", err)
	}
	lines := strings.Split(strings.TrimRight(secrets.RedactTail(logs.text), "\n"), "\n")
	return lines[max(len(lines)-logLines, 0):], nil
}

// destinationOf waits for the first contact with the Release's Cluster. For a GlobalNotifier, that may be a Cluster of another shard.
func (r *round) destinationOf(ctx context.Context, release *core.Release) (destination framework.Destination, err error) {
	timeout := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		destination, err = r.Scope().Destination(ctx, release)
		return !errors.Is(err, framework.ErrConnecting), nil
	})
	return destination, cmp.Or(err, timeout)
}

func (r *round) hookLogs(ctx context.Context, release *core.Release, run notification.FailedRun) (rawLogs, error) {
	logs, namespace := rawLogs{namespace: run.WorkloadNamespace, isInHost: run.RunAs}, release.Namespace
	if run.RunAs {
		namespace = run.WorkloadNamespace
	}
	if err := r.checkAuthor(ctx, authorizationv1.ResourceAttributes{Group: core.GroupName, Resource: "hookruns", Namespace: namespace}); err != nil {
		return logs, err
	}
	var records core.HookRunList
	err := r.GetAPIReader().List(ctx, &records, client.InNamespace(namespace),
		client.MatchingLabels{core.LabelReleaseUID: string(release.UID), core.LabelHookName: naming.LabelValue(run.Name)})
	i := slices.IndexFunc(records.Items, func(record core.HookRun) bool { return record.Spec.Run == run.RunReference })
	if err != nil || i < 0 || len(records.Items[i].Spec.Logs) == 0 {
		return logs, err
	}
	content, err := compress.Gunzip(records.Items[i].Spec.Logs)
	logs.text = string(content)
	return logs, err
}

func (r *round) containerLogs(ctx context.Context, release *core.Release, destination framework.Destination) (rawLogs, error) {
	container := triage.Of(release).Container
	if container == nil {
		return rawLogs{}, nil
	}
	if destination.Cluster.Spec.Agentless != nil {
		return rawLogs{}, errors.New("the container runs in another cluster, where convoy cannot check the permissions of the Notifier's author")
	}
	if err := r.checkAuthor(ctx, authorizationv1.ResourceAttributes{Resource: "pods", Subresource: "log", Namespace: container.Namespace}); err != nil {
		return rawLogs{}, err
	}
	tail, err := workload.LastLines(ctx, destination.Target.Core, container.Namespace, container.Pod, container.Name, logLines)
	return rawLogs{text: strings.Join(tail.Lines, "\n"), namespace: container.Namespace}, err
}

// checkAuthor returns an error unless the user who last changed the Notifier may get a resource.
func (r *round) checkAuthor(ctx context.Context, resource authorizationv1.ResourceAttributes) error {
	author := r.notifier.Status.Author
	if author == nil {
		return errors.New("the Notifier does not have an author; change its spec to become the author")
	}
	resource.Verb = "get"
	review, err := r.reviews.Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: author.User, Groups: author.Groups, ResourceAttributes: &resource},
	}, metav1.CreateOptions{})
	if err == nil && !review.Status.Allowed {
		return fmt.Errorf("user %q, who last changed the Notifier, may not get %s in namespace %q",
			author.User, path.Join(resource.Resource, resource.Subresource), resource.Namespace)
	}
	return err
}

// secretsFor finds the values that a Pod may have printed: those that the render has decrypted, and the data of the Secrets in the
// Pod's namespace.
func (r *round) secretsFor(ctx context.Context, release *core.Release, sync int64, destination framework.Destination, logs rawLogs) (*text.Secrets, error) {
	var values []string
	// A delete hook comes from the deployed sync, which can be earlier than the sync that its run belongs to.
	for _, number := range slices.Compact([]int64{sync, protocol.DeployedSync(release).Number}) {
		if number == 0 {
			continue
		}
		content, err := revisionstore.New(r.GetClient()).Read(ctx, release, number)
		if err != nil {
			return nil, err
		}
		values = append(values, revision.DecryptedIn(content)...)
	}
	// Helm's records are large, and no Pod uses them.
	notOfHelm := fields.OneTermNotEqualSelector("type", "helm.sh/release.v1")
	secrets := &corev1.SecretList{}
	var err error
	if logs.isInHost || destination.Cluster.Spec.Agentless == nil {
		err = r.GetAPIReader().List(ctx, secrets, client.InNamespace(logs.namespace), client.MatchingFieldsSelector{Selector: notOfHelm})
	} else {
		secrets, err = destination.Target.Core.Secrets(logs.namespace).List(ctx, metav1.ListOptions{FieldSelector: notOfHelm.String()})
	}
	if err != nil {
		return nil, err
	}
	for _, secret := range secrets.Items {
		for _, value := range secret.Data {
			values = append(values, string(text.TrimSecret(value)))
		}
	}
	return text.NewSecrets(values), nil
}
