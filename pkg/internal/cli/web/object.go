package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/containerlogs"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	maxEvents     = 50
	maxLogStreams = 20
	// maxLogLines limits the earlier lines of each container. A container that has run for months can have gigabytes.
	maxLogLines = 100_000
)

type objectView struct {
	IsLoading bool
	Node      core.TreeNode
	// Below are the ReplicaSets, Jobs and Pods below the object.
	Below []objectRow
	Pages pagination
	// Problem says why there are no Events, no log and no YAML.
	Problem       *problem
	Events        []event
	EventsProblem *problem
	Log           *logView
	Containers    []string
	Container     string
	Previous      bool
	YAML          string
	YAMLProblem   *problem
	Selector      core.ResourceSelector
}

type event struct {
	Type, Reason, Message string
	Count                 int32
	At                    metav1.Time
}

func (r *request) objectInQuery() *core.ResourceSelector {
	return &core.ResourceSelector{Group: r.query.Get("group"), Kind: r.query.Get("kind"), Namespace: r.query.Get("in"), Name: r.query.Get("name")}
}

// objectTab reads the tree through convoy, and everything else from the target cluster with the user's own credentials.
func objectTab(r *request, release *core.Release) (any, error) {
	selector := r.objectInQuery()
	result := objectView{IsLoading: r.isFirstVersion(), Selector: *selector, Container: r.query.Get("container"), Previous: r.query.Has("previous")}
	if result.IsLoading {
		return result, nil
	}
	tree, err := r.tree(release, selector)
	if err != nil {
		return nil, err
	}
	if len(tree.Nodes) == 0 {
		return nil, notFoundError(fmt.Sprintf("%s %q is not among the objects of the Release, or below them", selector.Kind, selector.Name))
	}
	below, pages := paginate(r, tree.Nodes[1:], objectsPerPage)
	result.Node, result.Below, result.Pages = tree.Nodes[0], objectRows(release, below), pages
	if result.Node.Health == core.ObjectMissing {
		result.Problem = problemOf(notFoundError("the object does not exist in the target cluster"))
		return result, nil
	}
	cluster, err := r.targetOf(release)
	if err != nil {
		result.Problem = problemOf(err)
		return result, nil
	}
	for _, node := range tree.Nodes {
		result.Containers = append(result.Containers, node.Containers...)
	}
	slices.Sort(result.Containers)
	if result.Containers = slices.Compact(result.Containers); len(result.Containers) > 0 {
		result.Log = r.objectLogView(release, result)
	}
	decrypted, err := r.decryptedValues(release)
	if err != nil {
		result.EventsProblem, result.YAMLProblem = problemOf(err), problemOf(err)
		return result, nil
	}
	result.YAML, err = r.liveYAML(cluster, result.Node, diff.NewMasker(decrypted))
	result.YAMLProblem = problemOf(err)
	result.Events, err = r.eventsOf(cluster, result.Node, text.NewSecrets(decrypted))
	result.EventsProblem = problemOf(err)
	return result, nil
}

func (r *request) objectLogView(release *core.Release, object objectView) *logView {
	parameters, flags := append(objectParameters(object.Node.ObjectReference), "container", object.Container), []string{"-n", release.Namespace}
	if object.Container != "" {
		flags = append(flags, "-c", object.Container)
	}
	if object.Previous {
		parameters, flags = append(parameters, "previous", "true"), append(flags, "--previous")
	}
	if remote, found := r.Targets[release.Spec.ClusterRef.Name]; found && r.isAgentless(release) {
		flags = append(flags, "--target-context", remote.Context)
	}
	return &logView{
		Source:  link(releasePath(release.Namespace, release.Name)+"/object/log", parameters...),
		Command: r.command(text.Command("kubectl convoy release logs", []string{release.Name, object.Node.Kind + "/" + object.Node.Name}, flags...)),
	}
}

func (r *request) clusterOf(release *core.Release) (*core.Cluster, error) {
	return r.client.Convoy.Clusters(release.Namespace).Get(r.ctx, release.Spec.ClusterRef.Name, metav1.GetOptions{})
}

// isAgentless reports whether a Release deploys to another cluster. If the Cluster cannot be read, --target-context decides.
func (r *request) isAgentless(release *core.Release) bool {
	if cluster, err := r.clusterOf(release); err == nil {
		return cluster.Spec.Agentless != nil
	}
	_, hasTarget := r.Targets[release.Spec.ClusterRef.Name]
	return hasTarget
}

// targetConfig returns the user's credentials for the cluster that a Release deploys to.
func (r *request) targetConfig(release *core.Release) (*rest.Config, error) {
	name := release.Spec.ClusterRef.Name
	cluster, err := r.clusterOf(release)
	switch config := r.Targets[name].Config; {
	case err == nil && cluster.Spec.Agentless == nil:
		return r.Client.Config, nil
	case config != nil:
		return config, nil
	case apierrors.IsForbidden(err):
		// If this is the wrong cluster, the UIDs of its objects do not match.
		return r.Client.Config, nil
	case err != nil:
		return nil, err
	}
	return nil, fmt.Errorf("the Release deploys to Cluster %q, which is another cluster, and Events, logs and YAML are read with your own credentials; "+
		"to use a context of your kubeconfig for that cluster, run: kubectl convoy ui --target-context=%s=CONTEXT", name, name)
}

func (r *request) targetOf(release *core.Release) (*target.Target, error) {
	config, err := r.targetConfig(release)
	if err != nil {
		return nil, err
	}
	return remember(r.Session, config, time.Hour, func() (*target.Target, error) { return target.ForUser(r.Session.ctx, config) })
}

// decryptedValues returns the values from SOPS that the live objects may contain.
func (r *request) decryptedValues(release *core.Release) ([]string, error) {
	number := protocol.CurrentSync(release).Number
	values, err := remember(r.Session, fmt.Sprint("decrypted ", release.UID, " ", number), time.Minute, func() ([]string, error) {
		content, err := r.client.ReadRevision(r.ctx, release, number)
		return revision.DecryptedIn(content), err
	})
	switch {
	case err == nil || apierrors.IsForbidden(err) && release.Spec.Decryption == nil:
		return values, nil
	case release.Spec.Decryption == nil:
		return nil, err
	}
	return nil, fmt.Errorf("the object may contain values that were decrypted with SOPS, and they cannot be masked without the Release's stored render: %w", err)
}

func (r *request) liveYAML(cluster *target.Target, node core.TreeNode, masker diff.Masker) (string, error) {
	objects, err := cluster.Client(manifest.Ref(node.ObjectReference))
	if err != nil {
		return "", err
	}
	obj, err := objects.Get(r.ctx, node.Name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	if node.UID != "" && obj.GetUID() != node.UID {
		return "", fmt.Errorf("the %s that you can read is not the one that convoy has found; it has just been replaced, or your credentials are for another cluster", node.Kind)
	}
	obj.SetManagedFields(nil)
	masker.Mask(obj)
	var yaml strings.Builder
	err = terminal.WriteObject(&yaml, obj.Object, terminal.FormatYAML)
	return yaml.String(), err
}

// eventsOf returns the latest Events, newest first.
func (r *request) eventsOf(cluster *target.Target, node core.TreeNode, decrypted *text.Secrets) (events []event, err error) {
	selector := fields.Set{"involvedObject.kind": node.Kind, "involvedObject.name": node.Name}
	if node.UID != "" {
		selector["involvedObject.uid"] = string(node.UID)
	}
	list, err := cluster.Core.Events(cmp.Or(node.Namespace, corev1.NamespaceDefault)).List(r.ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		shown := event{item.Type, item.Reason, decrypted.Redact(item.Message), item.Count, cmp.Or(item.LastTimestamp, item.CreationTimestamp)}
		if item.Series != nil {
			shown.Count, shown.At = item.Series.Count, metav1.Time(item.Series.LastObservedTime)
		}
		events = append(events, shown)
	}
	slices.SortStableFunc(events, func(a, b event) int { return b.At.Compare(a.At.Time) })
	return events[:min(len(events), maxEvents)], nil
}

func objectLog(r *request) error {
	release, err := r.getRelease()
	if err != nil {
		return err
	}
	config, err := r.targetConfig(release)
	if err != nil {
		return err
	}
	previous := r.query.Has("previous")
	return r.client.WorkloadLogs(r.ctx, release.Name, cli.WorkloadLogsOptions{
		// The log writer escapes the text, after it has removed the colors.
		Options: containerlogs.Options{Container: r.query.Get("container"), Follow: !previous, Previous: previous, Tail: maxLogLines, Raw: true, MaxStreams: maxLogStreams},
		Object:  r.objectInQuery(), Target: config,
	})
}
