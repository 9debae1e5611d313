package hook

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Verb is the type of an action.
type Verb string

const (
	// Create creates an object's dependencies and then the object. The outcome contains the new object or, if the name is already
	// in use, the existing object.
	Create Verb = "create"
	// Read reads a workload and its Pods from the API server, bypassing the cache.
	Read Verb = "read"
	// Explain finds out why a workload has not started, mainly from the latest Warning Event of the workload or its Pod.
	Explain Verb = "explain"
	// Update applies a hook's object to an existing object that must not be deleted.
	Update Verb = "update"
	// Record writes a run's HookRun, with the logs that are still available.
	Record Verb = "record"
	// Start lets a held workload run: it resumes a Job, or removes a Pod's scheduling gate.
	Start Verb = "start"
	// Stop shortens a Job's activeDeadlineSeconds, so that the Job controller terminates its Pods. The Job is kept
	// for inspection.
	Stop Verb = "stop"
	// Delete deletes an object.
	Delete Verb = "delete"
	// SetTTL sets the ttlSecondsAfterFinished that was left out when the Job was created.
	SetTTL Verb = "setTTL"
)

// Step identifies an action. A reconcile carries out each step at most once.
type Step struct {
	Verb Verb
	manifest.Ref
	// UID prevents the action from affecting another object with the same name.
	UID types.UID
	// Run is set for Create and Record.
	Run core.RunReference
	// Detail distinguishes two steps that are otherwise equal, so that both are carried out.
	Detail string
}

// Action is a step, with the arguments that the executor needs to carry it out.
type Action struct {
	Step
	// Object is the object to send in a Create or an Update. Dependencies are the rendered objects that Create must create first.
	Object       *unstructured.Unstructured
	Dependencies []manifest.Object
	// NamespaceMetadata, if set, makes Create begin by creating the object's namespace if that does not exist.
	NamespaceMetadata *core.NamespaceMetadata
	// RunAs is the account as which the action is carried out in convoy's own cluster. It is zero for the target cluster.
	RunAs core.RunAs
	// RemoveOwner makes Update remove the owner label and annotation of the Release that applied the object earlier.
	RemoveOwner bool
	// GatePods asks Create to add the scheduling gate to the Job's Pods. See WithGatedPods.
	GatePods bool
	// AssessHealth asks Create or Read to set the Health of the object that it returns.
	AssessHealth bool
	// Entry, ResultIsStored and FinishedPods are the arguments of Record. ResultIsStored means that the Release's status already
	// contains the result in Entry. Only such a result may overwrite a different result in an existing HookRun.
	Entry          *core.LifecycleHookStatus
	ResultIsStored bool
	FinishedPods   int32
	// WaitForPods makes Delete use foreground deletion, so that a Job or a Workflow exists until its Pods are deleted.
	WaitForPods bool
	// ResourceVersion, if set, makes Delete leave the object alone if it has another resource version.
	ResourceVersion *string
	// TTL is the number of seconds that SetTTL sets.
	TTL int64
}

// isSafeBeforeStore reports whether the action may be carried out before the status is stored, because it neither
// starts nor destroys anything. That includes creating a Job or a Pod without dependencies, because the workload
// is created in the held state.
func (a Action) isSafeBeforeStore() bool {
	createsOnlyHeld := a.Verb == Create && a.IsJobOrPod() && len(a.Dependencies) == 0 && a.NamespaceMetadata == nil
	return a.Verb == Read || a.Verb == Explain || a.Verb == Record && !a.ResultIsStored || createsOnlyHeld
}

// Outcome is the result of an action.
type Outcome struct {
	// Error is the error message. It is empty if the action succeeded.
	Error string
	// Permanent means that the action failed and a retry would not help, for example because the API server
	// rejected the object as invalid.
	Permanent bool
	// Found contains the objects that Create or Read returned.
	Found []*Workload
	// AlreadyExists means that Create found an existing object with the same name.
	AlreadyExists bool
	// Deleted means that this Delete action deleted the object, rather than finding it already deleted or changed.
	Deleted bool
	// LogsError says why Record wrote the HookRun without the logs. It is set only if a later attempt might be able to read them.
	LogsError string
	// Explanation is the result of Explain.
	Explanation string
}
