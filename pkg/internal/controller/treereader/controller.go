// Package treereader is the controller that answers TreeRequests. It has workers of its own, opens no watch in a target cluster,
// and writes only TreeTasks.
package treereader

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/task"
	"github.com/convoy-release/convoy/pkg/internal/kube/tree"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	workers = 4
	// readTime ends before the task's own time limit, so that a slow cluster gives an incomplete tree and not a failure.
	readTime = protocol.TreeTaskLifetime / 3
	// maxNodesSize leaves room in etcd's limit for the warnings and the metadata.
	maxNodesSize     = 1 << 20
	maxMessageLength = 300
)

type reader struct {
	*framework.Manager
	revisions *revisionstore.Store
}

// Add adds the controller to a manager.
func Add(manager *framework.Manager) error {
	r := &reader{manager, revisionstore.New(manager.GetClient())}
	return task.Add(manager, task.Kind[*core.TreeTask]{
		Controller: "treereader", Noun: "tree", Workers: workers, Lifetime: protocol.TreeTaskLifetime,
		New:        func() *core.TreeTask { return &core.TreeTask{} },
		IsAnswered: func(t *core.TreeTask) bool { return t.Result != nil },
		Answer:     r.answer,
		Fail:       func(t *core.TreeTask, message string) { t.Result = &core.TreeResult{Failure: message} },
	})
}

func (r *reader) answer(ctx context.Context, t *core.TreeTask) error {
	release, content, err := r.readRelease(ctx, t)
	if err != nil {
		return err
	}
	destination, err := r.Scope().Destination(ctx, release)
	if errors.Is(err, framework.ErrConnecting) {
		return task.ErrTryAgain
	} else if err != nil {
		return err
	}

	nodes, warnings := readTree(ctx, destination, release, content, t.Spec.Request.Object)
	// The cluster can quote a decrypted value in an error, and a container can write one to its termination message.
	secrets := text.NewSecrets(revision.DecryptedIn(content))
	for i, warning := range warnings {
		warnings[i] = text.Truncate("the tree is incomplete: " + secrets.Redact(warning))
	}
	if object := t.Spec.Request.Object; object != nil && len(nodes) == 0 {
		return errors.New(text.WithDetail(fmt.Sprintf("%s/%s was not found among the Release's objects, or below them", object.Kind, object.Name), strings.Join(warnings, "; ")))
	}
	for node := range tree.All(nodes) {
		node.Message = text.TruncateTo(diagnosis.OneLine(secrets.Redact(node.Message)), maxMessageLength)
	}
	t.Result = &core.TreeResult{Sync: content.Number, Warnings: warnings}
	t.Result.Nodes, t.Result.Omitted = tree.Flatten(nodes, maxNodesSize)
	return nil
}

// readRelease returns the Release and the content of its current sync. It does not use the cache, so that a tree is never older
// than a status that the user has seen.
func (r *reader) readRelease(ctx context.Context, t *core.TreeTask) (*core.Release, *revision.Content, error) {
	release, key := &core.Release{}, client.ObjectKey{Namespace: t.Namespace, Name: t.Spec.ReleaseName}
	if err := r.GetAPIReader().Get(ctx, key, release); client.IgnoreNotFound(err) != nil {
		return nil, nil, err
	}
	number := protocol.CurrentSync(release).Number
	switch {
	case release.UID != t.Spec.ReleaseUID:
		return nil, nil, errors.New("the Release has been deleted")
	case number == 0:
		return release, &revision.Content{}, nil
	}
	content, err := r.revisions.Read(ctx, release, number)
	if !apierrors.IsNotFound(err) {
		return release, content, err
	}
	if latest := (&core.Release{}); r.GetAPIReader().Get(ctx, key, latest) != nil || protocol.CurrentSync(latest).Number != number {
		return nil, nil, task.ErrTryAgain
	}
	return nil, nil, fmt.Errorf("the ReleaseRevision of sync %d no longer exists; to start a new sync, run: %s", number, protocol.Command(release, "sync"))
}

func readTree(ctx context.Context, destination framework.Destination, release *core.Release, content *revision.Content, object *core.ResourceSelector) ([]*tree.Node, []string) {
	nodes := tree.Roots(view.Stored{Release: release}.HealthOf(content).Objects)
	if destination.Target == nil {
		for _, node := range nodes {
			node.ChildrenUnknown = node.MayHavePods()
		}
		if object != nil {
			nodes = tree.Select(nodes, *object)
		}
		return nodes, []string{destination.UnavailableReason}
	}
	if release.Status.Objects.Orphaned > 0 {
		for _, orphan := range content.Orphans() {
			state := core.ObjectState{ObjectReference: core.ObjectReference(orphan.Ref)}
			nodes = append(nodes, &tree.Node{TreeNode: core.TreeNode{ObjectState: state, Orphaned: true}})
		}
	}

	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	live := &tree.Reader{Target: destination.Target, Release: release.UID}
	if object != nil {
		nodes = live.ReadSelected(ctx, nodes, *object)
	} else {
		nodes = live.Read(ctx, nodes)
	}
	live.Explain(ctx, nodes)
	return nodes, live.Warnings()
}
