package executor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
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
func (r *reconciliation) Do(release *core.Release, action hook.Action) hook.Outcome {
	actor, err := r.as(action.RunAs)
	if err != nil {
		return hook.Outcome{Error: err.Error()}
	}
	outcome := actor.do(release, action)
	outcome.Found = foundAs(action.RunAs, outcome.Found)
	return r.redact(outcome)
}

func (r *reconciliation) do(release *core.Release, action hook.Action) hook.Outcome {
	var outcome hook.Outcome
	var err error
	switch {
	case action.Verb == hook.Record:
		return r.record(release, action)
	case r.destination.Target == nil:
		// If the Cluster object does not exist, nothing can be deleted. That error is permanent, so that it does not block the
		// Release forever. If the Cluster exists but is unreachable, the error is temporary.
		isForDeletion := action.Verb == hook.Delete || action.Verb == hook.Read
		return hook.Outcome{Error: r.destination.UnavailableReason, Permanent: isForDeletion && r.destination.Cluster.Name == ""}
	case action.Verb == hook.Create:
		outcome, err = r.create(release, action)
	case action.Verb == hook.Update:
		err = r.update(action)
	case action.Verb == hook.Read:
		outcome.Found, err = r.read(release, action)
	case action.Verb == hook.Explain:
		outcome.Explanation = r.explain(action.Step)
	case action.Verb == hook.Delete:
		propagation := metav1.DeletePropagationBackground
		if action.WaitForPods {
			propagation = metav1.DeletePropagationForeground
		}
		preconditions := metav1.Preconditions{UID: &action.UID, ResourceVersion: action.ResourceVersion}
		outcome.Deleted, err = apply.Delete(r.ctx, r.destination.Target, action.Ref, preconditions, propagation)
	default:
		err = r.patch(action)
	}
	if err != nil {
		return hook.Outcome{Error: describeError(err), Permanent: isPermanent(err)}
	}
	return outcome
}

func describeError(err error) string {
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return "its namespace is being deleted, and no hook can start there"
	}
	return err.Error()
}

// isPermanent reports whether a retry of the request would fail with the same error.
func isPermanent(err error) bool {
	// The default ServiceAccount is created shortly after its namespace.
	if strings.Contains(err.Error(), `serviceaccount "default" not found`) {
		return false
	}
	// This error is about convoy's own permissions. A kube-apiserver that has just started may not have loaded them yet.
	if strings.Contains(err.Error(), "cannot impersonate resource") {
		return false
	}
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsNotFound(err)
}

func (r *reconciliation) create(release *core.Release, action hook.Action) (hook.Outcome, error) {
	applier := apply.Applier{Target: r.destination.Target, Release: release, Sync: action.Run.Sync}
	if metadata := action.NamespaceMetadata; metadata != nil {
		if err := applier.EnsureNamespace(r.ctx, action.Namespace, *metadata); err != nil {
			return hook.Outcome{}, err
		}
	}
	if err := r.ensureDependencies(applier, action.Dependencies); err != nil {
		return hook.Outcome{}, err
	}
	client, err := r.destination.Target.Writer(action.Ref)
	if err != nil {
		return hook.Outcome{}, err
	}
	obj := action.Object
	if action.GatePods {
		if mayRemoveGate, err := r.mayPatchPods(action.Namespace); err != nil {
			return hook.Outcome{}, err
		} else if mayRemoveGate {
			obj = hook.WithGatedPods(obj)
		}
	}
	obj, err = client.Create(r.ctx, obj, metav1.CreateOptions{FieldManager: hook.FieldManager})
	alreadyExists := apierrors.IsAlreadyExists(err)
	if apierrors.IsForbidden(err) && !action.IsJobOrPod() {
		// The object may already exist, in which case it does not have to be created. For example, a full quota rejects a PVC
		// before the API server checks whether the name is in use.
		live, _ := apply.Get(r.ctx, r.destination.Target, action.Ref)
		alreadyExists = live != nil && deletion.ContainsData(action.Ref)
	}
	if alreadyExists {
		if obj, err = apply.Get(r.ctx, r.destination.Target, action.Ref); obj == nil && err == nil {
			err = errors.New("an earlier object with the same name was deleted a moment ago; trying again")
		}
	}
	if err != nil {
		return hook.Outcome{}, apply.SanitizeError(err, action.Object)
	}
	found := r.summarize(release, action, obj)
	if alreadyExists {
		err = r.findOwner(release, found, apply.OwnershipOf(obj))
	} else {
		r.updateCache(obj)
	}
	return hook.Outcome{Found: []*hook.Workload{found}, AlreadyExists: alreadyExists}, err
}

// parallelCRDs is low, because a decoded CRD can take a hundred times the memory of its JSON.
const parallelCRDs = 3

// ensureDependencies creates the objects that a hook needs. The CRDs come first and in parallel, because they need nothing
// themselves, and the API server takes long to check each.
func (r *reconciliation) ensureDependencies(applier apply.Applier, objects []manifest.Object) error {
	isCRD := func(object manifest.Object) bool { return object.Is(manifest.CRD) }
	var crds errgroup.Group
	crds.SetLimit(parallelCRDs)
	for _, object := range objects {
		if isCRD(object) {
			crds.Go(func() error {
				return applier.Target.WithinLimit(r.ctx, func() error { return applier.EnsureForHook(r.ctx, object) })
			})
		}
	}
	if err := crds.Wait(); err != nil {
		return err
	}
	for _, object := range slices.DeleteFunc(slices.Clone(objects), isCRD) {
		if err := applier.EnsureForHook(r.ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// update applies a hook's object to the existing object. The request contains the UID, so the API server rejects it if the object
// has been replaced by another with the same name.
func (r *reconciliation) update(action hook.Action) error {
	client, err := r.destination.Target.Writer(action.Ref)
	if err != nil {
		return err
	}
	if action.RemoveOwner {
		if err := r.removeOwner(action.Step); err != nil {
			return err
		}
	}
	obj := action.Object.DeepCopy()
	obj.SetUID(action.UID)
	_, err = client.Apply(r.ctx, action.Name, obj, metav1.ApplyOptions{FieldManager: hook.FieldManager, Force: true})
	return apply.SanitizeError(err, action.Object)
}

// podAccess is the cache key for an identity that is known to have permission to patch Pods in a namespace.
type podAccess struct {
	identity  *target.Target
	namespace string
}

// mayPatchPods reports whether the Cluster's identity may patch Pods, which it must do to remove a scheduling gate. Without that
// permission, a Job's Pods are created without the gate.
func (r *reconciliation) mayPatchPods(namespace string) (bool, error) {
	key := podAccess{r.destination.Target, namespace}
	if _, known := r.podAccess.Get(key); known {
		return true, nil
	}
	allowed, err := r.destination.Target.MayPatch(r.ctx, manifest.Ref{APIVersion: "v1", Kind: "Pod", Namespace: namespace})
	if allowed {
		r.podAccess.Add(key, true, time.Minute)
	}
	return allowed, err
}

// patch carries out a Start, Stop or SetTTL action. The patch contains the UID, so the API server rejects it if the workload has
// been replaced by another with the same name.
func (r *reconciliation) patch(action hook.Action) error {
	var annotations, spec string
	switch {
	case action.Verb == hook.SetTTL:
		spec = fmt.Sprintf(`"ttlSecondsAfterFinished":%d`, action.TTL)
	case action.Verb == hook.Stop:
		annotations, spec = fmt.Sprintf(`%q:"true"`, hook.AnnotationStopped), `"activeDeadlineSeconds":1`
	case action.Is(manifest.Job):
		annotations, spec = fmt.Sprintf(`%q:null`, hook.AnnotationHeld), `"suspend":false`
	default:
		annotations = fmt.Sprintf(`%q:null`, hook.AnnotationHeld)
		spec = fmt.Sprintf(`"schedulingGates":[{"$patch":"delete","name":%q}]`, hook.SchedulingGate)
	}
	client, err := r.destination.Target.Client(action.Ref)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%s}},"spec":{%s}}`, action.UID, annotations, spec)
	obj, err := client.Patch(r.ctx, action.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: hook.FieldManager})
	if target.IsAbsent(err) {
		// The planner detects the deletion of a workload separately.
		return nil
	}
	if err == nil {
		r.updateCache(obj)
	}
	return err
}

// updateCache tells the watch cache about a Job or a Pod that this reconcile has written, so that the next plan sees the write.
func (r *reconciliation) updateCache(obj *unstructured.Unstructured) {
	if kind := obj.GroupVersionKind(); kind == jobKind || kind == podKind {
		if view := r.view(kind, obj.GetNamespace()); view != nil {
			view.RecordWrite(obj)
		}
	}
}

// read reads a workload, and the Pods of a Job, from the API server without using the cache.
func (r *reconciliation) read(release *core.Release, action hook.Action) ([]*hook.Workload, error) {
	step := action.Step
	var found []*hook.Workload
	obj, err := apply.Get(r.ctx, r.destination.Target, step.Ref)
	if err != nil {
		return nil, err
	}
	if obj != nil {
		found = append(found, r.summarize(release, action, obj))
	}
	if !step.Is(manifest.Job) {
		return found, nil
	}
	client, err := r.destination.Target.Client(manifest.Ref{APIVersion: "v1", Kind: "Pod", Namespace: step.Namespace})
	if err != nil {
		return nil, err
	}
	pods, err := client.List(r.ctx, podsOfJob(step.UID))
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
