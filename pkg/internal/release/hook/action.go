package hook

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Verb is something that the executor can do.
type Verb string

const (
	// Create creates an object, after what it needs. It finds the new object or, if the name is taken, the one that has it.
	Create Verb = "create"
	// Read finds a workload and its Pods by an uncached read.
	Read Verb = "read"
	// Explain gives the latest warning about a workload and its Pods.
	Explain Verb = "explain"
	// Update applies an object over one that must not be deleted.
	Update Verb = "update"
	// Record writes a run's HookRun, with the logs that are still there.
	Record Verb = "record"
	// Start lets an inert workload run.
	Start Verb = "start"
	// Stop has the Job controller end a Job, which stays to be looked at.
	Stop Verb = "stop"
	// Delete deletes an object.
	Delete Verb = "delete"
	// Expire gives a Job the time to live that was held back.
	Expire Verb = "expire"
)

// Step identifies an action. A pass takes each step at most once.
type Step struct {
	Verb Verb
	manifest.Ref
	// UID keeps the action from reaching another object of the same name.
	UID types.UID
	// Run is set for Create and Record.
	Run core.RunReference
	// Detail tells apart two steps on the same object.
	Detail string
}

// Action is a step and what it takes to carry it out.
type Action struct {
	Step
	// Object is for Create and Update, and Needs for Create.
	Object *unstructured.Unstructured
	Needs  []manifest.Object
	// RemoveOwner, for Update, removes the marks of the Release that once applied the object.
	RemoveOwner bool
	// GatePods, for Create, asks for a Job WithGatedPods.
	GatePods bool
	// Entry, ResultIsStored and EndedPods are for Record. Only the record of a stored result replaces one that says otherwise.
	Entry          *core.LifecycleHookStatus
	ResultIsStored bool
	EndedPods      int32
	// AwaitPods, for Delete, keeps a Job until its Pods have gone.
	AwaitPods bool
	// TTL is for Expire.
	TTL int64
}

// isTentative is true of an action that starts and destroys nothing, and so needs no stored intent.
func (a Action) isTentative() bool {
	return a.Verb == Read || a.Verb == Explain || a.Verb == Record && !a.ResultIsStored || a.Verb == Create && a.IsJobOrPod() && len(a.Needs) == 0
}

// Outcome is what came of an action.
type Outcome struct {
	// Problem is empty if the action worked.
	Problem string
	// Refused is true if trying again would not help.
	Refused bool
	// Found is the answer to Create and Read.
	Found []*Workload
	// Taken is true if Create found the name in use.
	Taken bool
	// Deleted is true if it was this Delete that deleted the object.
	Deleted bool
	// LogsProblem says why Record has written the HookRun without the logs, if a later try could bring them.
	LogsProblem string
	// Explanation is the answer to Explain.
	Explanation string
}
