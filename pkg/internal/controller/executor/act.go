package executor

import (
	"errors"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Do carries out one of the planner's actions.
func (p *pass) Do(release *core.Release, action hook.Action) hook.Outcome {
	var outcome hook.Outcome
	var err error
	switch {
	case action.Verb == hook.Record:
		return p.record(release, action)
	case p.destination.Target == nil:
		// Nothing can be deleted without a Cluster, and that must not hold the Release for ever. One that is unreachable may come back.
		forDeletion := action.Verb == hook.Delete || action.Verb == hook.Read
		return hook.Outcome{Problem: p.destination.Missing, Refused: forDeletion && p.destination.Cluster.Name == ""}
	case action.Verb == hook.Create:
		outcome, err = p.create(release, action)
	case action.Verb == hook.Update:
		err = p.update(action)
	case action.Verb == hook.Read:
		outcome.Found, err = p.read(action.Step)
	case action.Verb == hook.Explain:
		outcome.Explanation = p.explain(action.Step)
	case action.Verb == hook.Delete:
		propagation := metav1.DeletePropagationBackground
		if action.AwaitPods {
			propagation = metav1.DeletePropagationForeground
		}
		outcome.Deleted, err = apply.Delete(p.ctx, p.destination.Target, action.Ref, metav1.Preconditions{UID: &action.UID}, propagation)
	default:
		err = p.patch(action)
	}
	if err != nil {
		return hook.Outcome{Problem: describe(err), Refused: isRefusal(err)}
	}
	return outcome
}

func describe(err error) string {
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return "its namespace is being deleted, and no hook can start there"
	}
	return err.Error()
}

// isRefusal is true of an answer that another try would not change.
func isRefusal(err error) bool {
	// A new namespace gets its default ServiceAccount a moment late.
	if strings.Contains(err.Error(), `serviceaccount "default" not found`) {
		return false
	}
	// This is about convoy's own permission, which a kube-apiserver that has just started may not know of yet.
	if strings.Contains(err.Error(), "cannot impersonate resource") {
		return false
	}
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsNotFound(err)
}

func (p *pass) create(release *core.Release, action hook.Action) (hook.Outcome, error) {
	applier := apply.Applier{Target: p.destination.Target, Release: release, Sync: action.Run.Sync}
	for _, need := range action.Needs {
		if err := applier.Provide(p.ctx, need); err != nil {
			return hook.Outcome{}, err
		}
	}
	client, err := p.destination.Target.Writer(action.Ref)
	if err != nil {
		return hook.Outcome{}, err
	}
	obj := action.Object
	if action.GatePods {
		if mayStart, err := p.mayPatchPods(action.Namespace); err != nil {
			return hook.Outcome{}, err
		} else if mayStart {
			obj = hook.WithGatedPods(obj)
		}
	}
	obj, err = client.Create(p.ctx, obj, metav1.CreateOptions{FieldManager: hook.FieldManager})
	taken := apierrors.IsAlreadyExists(err)
	if apierrors.IsForbidden(err) && !action.IsJobOrPod() {
		// An object that exists may need no create at all. A full quota, for one, rejects a PVC before its name is looked at.
		live, _ := apply.Get(p.ctx, p.destination.Target, action.Ref)
		taken = live != nil && deletion.HoldsData(action.Ref)
	}
	if taken {
		if obj, err = apply.Get(p.ctx, p.destination.Target, action.Ref); obj == nil && err == nil {
			err = errors.New("an earlier one has only just gone")
		}
	}
	if err != nil {
		return hook.Outcome{}, apply.Redact(err, action.Object)
	}
	found := hook.Observe(obj)
	if taken {
		err = p.findOwner(release, found, apply.OwnershipOf(obj))
	} else {
		p.wrote(obj)
	}
	return hook.Outcome{Found: []*hook.Workload{found}, Taken: taken}, err
}

// update applies a hook's object over the live one. The UID makes the server refuse it for any other of that name.
func (p *pass) update(action hook.Action) error {
	client, err := p.destination.Target.Writer(action.Ref)
	if err != nil {
		return err
	}
	if action.RemoveOwner {
		if err := p.removeOwner(action.Step); err != nil {
			return err
		}
	}
	obj := action.Object.DeepCopy()
	obj.SetUID(action.UID)
	_, err = client.Apply(p.ctx, action.Name, obj, metav1.ApplyOptions{FieldManager: hook.FieldManager, Force: true})
	return apply.Redact(err, action.Object)
}

// podAccess is a namespace in which an identity has been found to be allowed to patch Pods.
type podAccess struct {
	identity  *target.Target
	namespace string
}

// mayPatchPods reports whether the identity could remove a Pod's scheduling gate. Without that permission, a Job runs ungated.
func (p *pass) mayPatchPods(namespace string) (bool, error) {
	key := podAccess{p.destination.Target, namespace}
	if _, known := p.podAccess.Get(key); known {
		return true, nil
	}
	allowed, err := p.destination.Target.MayPatch(p.ctx, manifest.Ref{APIVersion: "v1", Kind: "Pod", Namespace: namespace})
	if allowed {
		p.podAccess.Add(key, true, time.Minute)
	}
	return allowed, err
}

// patch changes a workload. The UID in the patch makes the server refuse it for any other of that name.
func (p *pass) patch(action hook.Action) error {
	var annotations, spec string
	switch {
	case action.Verb == hook.Expire:
		spec = fmt.Sprintf(`"ttlSecondsAfterFinished":%d`, action.TTL)
	case action.Verb == hook.Stop:
		annotations, spec = fmt.Sprintf(`%q:"true"`, hook.AnnotationStopped), `"activeDeadlineSeconds":1`
	case action.Is(manifest.Job):
		annotations, spec = fmt.Sprintf(`%q:null`, hook.Held), `"suspend":false`
	default:
		annotations, spec = fmt.Sprintf(`%q:null`, hook.Held), fmt.Sprintf(`"schedulingGates":[{"$patch":"delete","name":%q}]`, hook.Held)
	}
	client, err := p.destination.Target.Client(action.Ref)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%s}},"spec":{%s}}`, action.UID, annotations, spec)
	obj, err := client.Patch(p.ctx, action.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: hook.FieldManager})
	if target.IsAbsent(err) {
		// The planner finds out by itself that it has gone.
		return nil
	}
	if err == nil {
		p.wrote(obj)
	}
	return err
}

func (p *pass) wrote(obj *unstructured.Unstructured) {
	if kind := obj.GroupVersionKind(); kind == jobKind || kind == podKind {
		if view := p.view(kind, obj.GetNamespace()); view != nil {
			view.Wrote(obj)
		}
	}
}

// read finds a workload, and a Job's Pods, by uncached reads.
func (p *pass) read(step hook.Step) ([]*hook.Workload, error) {
	var found []*hook.Workload
	obj, err := apply.Get(p.ctx, p.destination.Target, step.Ref)
	if err != nil {
		return nil, err
	}
	if obj != nil {
		found = append(found, hook.Observe(obj))
	}
	if !step.Is(manifest.Job) {
		return found, nil
	}
	client, err := p.destination.Target.Client(manifest.Ref{APIVersion: "v1", Kind: "Pod", Namespace: step.Namespace})
	if err != nil {
		return nil, err
	}
	pods, err := client.List(p.ctx, podsOfJob(step.UID))
	if err != nil {
		return nil, err
	}
	for i := range pods.Items {
		found = append(found, hook.Observe(&pods.Items[i]))
	}
	return found, nil
}

func podsOfJob(uid types.UID) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: batchv1.ControllerUidLabel + "=" + string(uid)}
}
