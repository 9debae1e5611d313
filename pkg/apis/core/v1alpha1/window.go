package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WindowType says whether syncs may begin during a window.
// +enum
type WindowType string

const (
	// WindowAllow lets syncs begin only during this window, or during another Allow window of the same list.
	WindowAllow WindowType = "Allow"
	// WindowDeny keeps syncs from beginning during this window, even if an Allow window is open too.
	WindowDeny WindowType = "Deny"
)

// SyncWindow is a period in which syncs are allowed or denied. A recurring window has a schedule and a duration. A single window
// has from, until or both.
//
// convoy checks the windows when a sync begins, and again when its gates have passed. After that, the sync runs to its end.
// Repairs of drift and a return to the last healthy render ignore windows. The windows of a ReleasePolicy also apply when the
// deletion of a Release begins.
type SyncWindow struct {
	// Type says whether syncs are allowed or denied during the window.
	Type WindowType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=WindowType"`
	// Schedule is a cron expression with five fields that says when the window starts, such as "0 15 * * 5". If the clocks skip
	// the start time, the window starts when they jump forward.
	// +optional
	Schedule string `json:"schedule,omitempty" protobuf:"bytes,2,opt,name=schedule"`
	// Duration is how long the window lasts from each start. It is elapsed time, so a change of the clocks does not alter it. It
	// is required with a schedule, and must be at least one second.
	// +optional
	Duration *metav1.Duration `json:"duration,omitempty" protobuf:"bytes,3,opt,name=duration"`
	// TimeZone is the name of the schedule's time zone in the IANA database, such as Europe/Berlin. The default is UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty" protobuf:"bytes,4,opt,name=timeZone"`
	// From is the start of a single window. If it is not set, the window has already started.
	// +optional
	From *metav1.Time `json:"from,omitempty" protobuf:"bytes,5,opt,name=from"`
	// Until is the end of a single window. If it is not set, the window does not end.
	// +optional
	Until *metav1.Time `json:"until,omitempty" protobuf:"bytes,6,opt,name=until"`
	// Reason is an optional note that the status of a waiting Release shows. It may be at most 200 bytes long.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,7,opt,name=reason"`
}

// WindowOverride lets one sync ignore windows.
type WindowOverride struct {
	// Reason says why the sync cannot wait. It is required, is shown in the history, and may be at most 1024 bytes long.
	Reason string `json:"reason" protobuf:"bytes,1,opt,name=reason"`
	// Policies are the ReleasePolicies whose windows the sync ignores: those on which the user has the verb override. It is set by
	// the API server and is read-only.
	// +optional
	// +listType=atomic
	Policies []string `json:"policies,omitempty" protobuf:"bytes,2,rep,name=policies"`
	// Own is true if the sync ignores spec.syncPolicy.windows, because the user may update the Release. It is set by the API server
	// and is read-only.
	// +optional
	Own bool `json:"own,omitempty" protobuf:"varint,3,opt,name=own"`
}

// SyncWindows is a list of windows. SyncPolicy has a pointer to it, so that Go programs can compare a SyncPolicy with ==.
// +protobuf.nullable=true
// +protobuf.options.(gogoproto.goproto_stringer)=false
type SyncWindows []SyncWindow
