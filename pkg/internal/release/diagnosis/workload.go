package diagnosis

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// These are the kinds of workload, besides manifest.Job and manifest.Pod.
var (
	Deployment  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	StatefulSet = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSet   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	ReplicaSet  = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	CronJob     = schema.GroupKind{Group: "batch", Kind: "CronJob"}
)

const (
	// annotationRevision is on a Deployment and on each of its ReplicaSets.
	annotationRevision = "deployment.kubernetes.io/revision"
	// labelTemplateGeneration is on the Pods of a DaemonSet. It has the value of appsv1.DeprecatedTemplateGeneration.
	labelTemplateGeneration = "pod-template-generation"
)

// IsWorkload reports whether an object is a Pod, or of a kind that Kubernetes creates Pods for.
func IsWorkload(ref manifest.Ref) bool {
	return slices.ContainsFunc([]schema.GroupKind{Deployment, StatefulSet, DaemonSet, ReplicaSet, CronJob, manifest.Job, manifest.Pod}, ref.Is)
}

// Workload is what a diagnosis needs to know about one version of a workload.
type Workload struct {
	manifest.Ref
	UID        types.UID
	Generation int64
	// Template is a hash that changes when the workload gets other Pods, or is scaled to zero. The generation also changes when an
	// autoscaler adds a replica, or a Deployment gets an annotation. Neither of those ends a crash loop.
	Template [sha256.Size]byte
	// Selector is the label selector of the workload's Pods and ReplicaSets. It is empty for a Pod and for a CronJob.
	Selector string
	// Working is true for a Job or a Pod that has not finished, although all of its Pods are ready.
	Working bool
	// Failed is true for a Job or a Pod that has failed.
	Failed bool

	// revision identifies the current template. It is empty while the workload's controller has not seen that template.
	revision string
	// rejection is the error of the last attempt to create a ReplicaSet or a Pod, if the workload's conditions have it.
	rejection string
}

// workloadFields are the fields that a diagnosis reads, of all kinds of workload.
type workloadFields struct {
	Spec struct {
		Selector *metav1.LabelSelector `json:"selector"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64           `json:"observedGeneration"`
		UpdateRevision     string          `json:"updateRevision"`
		Phase              corev1.PodPhase `json:"phase"`
		Conditions         []struct {
			Type    string `json:"type"`
			Status  string `json:"status"`
			Reason  string `json:"reason"`
			Message string `json:"message"`
		} `json:"conditions"`
	} `json:"status"`
}

// WorkloadOf returns nil if IsWorkload is false for the object.
func WorkloadOf(obj *unstructured.Unstructured) *Workload {
	ref := manifest.RefOf(obj)
	var fields workloadFields
	if !IsWorkload(ref) || runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &fields) != nil {
		return nil
	}
	w, status := &Workload{Ref: ref, UID: obj.GetUID(), Generation: obj.GetGeneration(), Template: hashTemplate(obj)}, fields.Status
	if selector, err := metav1.LabelSelectorAsSelector(fields.Spec.Selector); err == nil {
		w.Selector = selector.String()
	}
	switch {
	case ref.Is(manifest.Job):
		// The field active is a list in a CronJob, so it cannot be part of workloadFields.
		active, _, _ := unstructured.NestedInt64(obj.Object, "status", "active")
		ready, _, _ := unstructured.NestedInt64(obj.Object, "status", "ready")
		w.Working = active > 0 && ready >= active
	case status.ObservedGeneration < w.Generation:
	case ref.Is(Deployment):
		w.revision = obj.GetAnnotations()[annotationRevision]
	case ref.Is(StatefulSet):
		w.revision = status.UpdateRevision
	case ref.Is(DaemonSet):
		w.revision = obj.GetAnnotations()[appsv1.DeprecatedTemplateGeneration]
	}
	w.Failed = status.Phase == corev1.PodFailed
	for _, condition := range status.Conditions {
		switch isTrue := condition.Status == string(corev1.ConditionTrue); {
		case condition.Reason == "ReplicaSetCreateError", ref.Is(ReplicaSet) && isTrue && condition.Reason == reasonFailedCreate:
			w.rejection = condition.Message
		case ref.Is(manifest.Job) && isTrue && condition.Type == "Failed":
			w.Failed = true
		case ref.Is(manifest.Pod) && isTrue && condition.Type == string(corev1.PodReady):
			w.Working = true
		}
	}
	return w
}

func hashTemplate(obj *unstructured.Unstructured) [sha256.Size]byte {
	spec, _ := obj.Object["spec"].(map[string]any)
	var template any = spec
	if value, found := spec["template"]; found && spec["replicas"] != int64(0) {
		template = value
	}
	// Marshal cannot fail, because the object was decoded from JSON.
	data, _ := json.Marshal(template)
	return sha256.Sum256(data)
}

// CurrentReplicaSet returns the ReplicaSet of a Deployment's current template, or nil.
func (w *Workload) CurrentReplicaSet(sets []appsv1.ReplicaSet) *appsv1.ReplicaSet {
	for i := range sets {
		if w.revision != "" && sets[i].Annotations[annotationRevision] == w.revision && IsControlledBy(&sets[i], w.UID) {
			return &sets[i]
		}
	}
	return nil
}

// IsControlledBy reports whether an object's controller has a UID. A label selector alone may also match the Pods of another workload.
func IsControlledBy(obj metav1.Object, owner types.UID) bool {
	controller := metav1.GetControllerOfNoCopy(obj)
	return controller != nil && controller.UID == owner
}

// isCurrent reports whether a Pod was made from the workload's current template.
func (w *Workload) isCurrent(pod *corev1.Pod) bool {
	switch {
	case w.Is(StatefulSet):
		return pod.Labels[appsv1.StatefulSetRevisionLabel] == w.revision
	case w.Is(DaemonSet):
		return pod.Labels[labelTemplateGeneration] == w.revision
	default:
		return true
	}
}

// Suspect returns the Pod that is most likely to explain why the workload is not healthy, or nil. The Pods are those of the
// workload or, for a Deployment, of its current ReplicaSet. Among equal Pods, it prefers the one that the previous cause names.
func (w *Workload) Suspect(pods []corev1.Pod, previous Cause, now time.Time) *corev1.Pod {
	if w.revision == "" && (w.Is(StatefulSet) || w.Is(DaemonSet)) {
		return nil
	}
	type suspect struct {
		pod  *corev1.Pod
		rank []int
	}
	var suspects []suspect
	for i := range pods {
		pod := &pods[i]
		cause := OfPod(pod, Evidence{}, now)
		isStarting := !isFinished(pod) && !isReady(pod)
		if pod.DeletionTimestamp != nil || !cause.Found() && (!isStarting || !w.isCurrent(pod)) || w.hasReplaced(pod, pods, now) {
			continue
		}
		isPrevious := pod.Name == previous.Pod && !w.Failed
		suspects = append(suspects, suspect{pod, []int{toInt(w.isCurrent(pod)), int(cause.Kind), toInt(isPrevious)}})
	}
	if len(suspects) == 0 {
		return nil
	}
	return slices.MaxFunc(suspects, func(a, b suspect) int {
		// The oldest Pod has had the most time to start. A Job has failed because of its last Pod.
		byAge := b.pod.CreationTimestamp.Compare(a.pod.CreationTimestamp.Time)
		if w.Failed {
			byAge = -byAge
		}
		return cmp.Or(slices.Compare(a.rank, b.rank), byAge, strings.Compare(b.pod.Name, a.pod.Name))
	}).pod
}

// hasReplaced reports whether a Pod has failed, and a newer Pod makes that failure irrelevant. The failure in a Job stays relevant
// until the next attempt has run for a while, because the next attempt is likely to fail too.
func (w *Workload) hasReplaced(pod *corev1.Pod, pods []corev1.Pod, now time.Time) bool {
	return isFinished(pod) && !w.Failed && slices.ContainsFunc(pods, func(other corev1.Pod) bool {
		isWorking := isReady(&other) && now.Sub(conditionOf(&other, corev1.PodReady).LastTransitionTime.Time) > maxSettleTime
		return !isFinished(&other) && !other.CreationTimestamp.Before(&pod.CreationTimestamp) && (isWorking || !w.Is(manifest.Job))
	})
}

func toInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// MayBeMissingPods reports whether the cause may be that Pods are not created, given the result of Suspect.
func (w *Workload) MayBeMissingPods(suspect *corev1.Pod) bool {
	return !w.Is(manifest.Pod) && (suspect == nil || isFinished(suspect) && !w.Failed || !w.isCurrent(suspect))
}

// ReportsInEvents reports whether only the workload's Events say why its Pods are not created.
func (w *Workload) ReportsInEvents() bool {
	return w.Is(StatefulSet) || w.Is(DaemonSet) || w.Is(manifest.Job)
}

// Findings are what has been read for one diagnosis of a workload.
type Findings struct {
	// ReplicaSet is the current ReplicaSet of a Deployment, and Events are the workload's own Warning Events. They are needed
	// only if MayBeMissingPods is true.
	ReplicaSet *appsv1.ReplicaSet
	Events     []corev1.Event
	Pods       []corev1.Pod
	// Suspect is the result of Workload.Suspect, and Evidence is about that Pod.
	Suspect  *corev1.Pod
	Evidence Evidence
}

// Diagnose returns the cause that keeps the workload from becoming healthy. As long as the fault is the same, it returns the
// previous cause, so that the status of the Release is not written again.
func (w *Workload) Diagnose(found Findings, previous Cause, now time.Time) Cause {
	if rejection := w.whyNotCreated(found); rejection != "" && w.MayBeMissingPods(found.Suspect) {
		return Cause{Kind: NotCreated, Summary: phraseNotCreated, Detail: repeatedParts.ReplaceAllString(rejection, "")}
	}
	if found.Suspect == nil {
		if w.Failed {
			// Kubernetes deletes the Pod of a Job that has reached its backoffLimit through restarts, or its deadline.
			return previous
		}
		return Cause{}
	}
	cause := OfPod(found.Suspect, found.Evidence, now)
	if cause.Found() && !w.isCurrent(found.Suspect) {
		cause.Summary += " (the Pod has an earlier template, and may have to be deleted)"
	}
	if isRewording(previous, cause) {
		previous.SettleTime = cause.SettleTime
		return previous
	}
	return cause
}

// isRewording reports whether a cause is the previous one, in a form that it alternates with.
func isRewording(previous, cause Cause) bool {
	if previous.Kind != cause.Kind || previous.Pod != cause.Pod || previous.Container != cause.Container || previous.Detail == "" && cause.Detail != "" {
		return false
	}
	switch cause.Kind {
	case NoImage:
		// Older kubelets leave the registry's error out of the message of ImagePullBackOff.
		return !strings.HasSuffix(previous.Detail, `"`) || !strings.HasPrefix(previous.Detail, "Back-off")
	case Starting, NotReady:
		return true
	case Crashing:
		// A crash loop is reported again only when the number of restarts has grown tenfold. The exit code may differ between the runs.
		return previous.Restarts <= cause.Restarts && cause.Restarts/10 < previous.Restarts
	default:
		return false
	}
}

const reasonFailedCreate = "FailedCreate"

// repeatedParts matches the parts of an error that add nothing. The name of the Pod is different in each attempt.
var repeatedParts = regexp.MustCompile(`\(combined from similar events\): |Error creating: |[Cc]reate Pod \S+ in StatefulSet \S+ failed error: |pods "[^"]*" is `)

func (w *Workload) whyNotCreated(found Findings) string {
	if found.ReplicaSet != nil {
		for _, condition := range found.ReplicaSet.Status.Conditions {
			if condition.Status == corev1.ConditionTrue && condition.Reason == reasonFailedCreate {
				return condition.Message
			}
		}
	}
	event := latest(filter(found.Events, func(event corev1.Event) bool { return event.Reason == reasonFailedCreate }))
	// An Event stays for an hour after its error has been fixed.
	if event != nil && !slices.ContainsFunc(found.Pods, func(pod corev1.Pod) bool { return pod.CreationTimestamp.After(timeOf(*event)) }) {
		return event.Message
	}
	return w.rejection
}
