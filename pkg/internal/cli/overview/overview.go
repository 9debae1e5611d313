// Package overview summarizes many Releases, and orders them by how much they need a person.
package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/triage"
)

// State is the group that a Release is listed in.
type State string

// These are the states, in the order in which they are listed.
const (
	NeedsAction State = "NeedsAction"
	Progressing State = "Progressing"
	Suspended   State = "Suspended"
	Ready       State = "Ready"
)

// States has all states, in that order.
var States = []State{NeedsAction, Progressing, Suspended, Ready}

// Entry is the summary of one Release.
type Entry struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Cluster   string `json:"cluster"`
	State     State  `json:"state"`
	Reason    string `json:"reason,omitempty"`
	Cause     string `json:"cause,omitempty"`
	// Command is what to run next.
	Command  string `json:"command,omitempty"`
	Sync     int64  `json:"sync,omitempty"`
	Revision string `json:"revision,omitempty"`
	// Since is the time when the condition Ready last changed between True and False.
	Since *metav1.Time `json:"since,omitempty"`
}

// EntryOf summarizes a Release.
func EntryOf(release *core.Release) Entry {
	advice, sync := triage.Of(release), protocol.CurrentSync(release)
	entry := Entry{
		Namespace: release.Namespace, Name: release.Name, Cluster: release.Spec.ClusterRef.Name, State: Progressing,
		Reason: advice.Reason, Cause: advice.Cause, Command: advice.Command, Sync: sync.Number, Revision: sync.Revision,
	}
	ready := meta.FindStatusCondition(release.Status.Conditions, core.ConditionReady)
	if ready != nil {
		entry.Since = new(ready.LastTransitionTime)
	}
	switch {
	case advice.NeedsPerson:
		entry.State = NeedsAction
	case release.Spec.Suspend:
		entry.State = Suspended
	case ready != nil && ready.Status == metav1.ConditionTrue && release.Status.ObservedGeneration == release.Generation && release.DeletionTimestamp == nil:
		entry.State = Ready
	}
	return entry
}

// Overview is the summary of many Releases.
type Overview struct {
	Counts   map[State]int `json:"counts"`
	Releases []Entry       `json:"releases"`
}

// Of sorts the entries by state, and then by namespace and name.
func Of(entries []Entry) Overview {
	overview := Overview{Counts: map[State]int{}, Releases: append([]Entry{}, entries...)}
	for _, state := range States {
		overview.Counts[state] = 0
	}
	for _, entry := range entries {
		overview.Counts[entry.State]++
	}
	slices.SortFunc(overview.Releases, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(slices.Index(States, a.State), slices.Index(States, b.State)), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return overview
}

// DescribeCounts returns the counts as a phrase. It always says how many Releases need action, even if none does.
func (o Overview) DescribeCounts() string {
	parts := []string{fmt.Sprintf("%d need action", o.Counts[NeedsAction])}
	if o.Counts[NeedsAction] == 1 {
		parts[0] = "1 needs action"
	}
	for _, state := range States[1:] {
		if count := o.Counts[state]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, strings.ToLower(string(state))))
		}
	}
	return strings.Join(parts, ", ")
}
