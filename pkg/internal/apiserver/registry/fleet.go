package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// maxTemplateEdits keeps the status small if many users edit a template that never passes every stage.
const maxTemplateEdits = 20

var fleetKind = kind[core.Fleet]{
	resource:   core.SchemeGroupVersion.WithResource("fleets"),
	list:       &core.FleetList{},
	desired:    func(obj *core.Fleet) any { return obj.Spec },
	copyStatus: func(to, from *core.Fleet) { to.Status = from.Status },
	prepare: func(obj, old *core.Fleet) {
		ensureFinalizer(&obj.ObjectMeta, &old.ObjectMeta)
		preserveFleetAnnotations(obj, old)
		fleet.DiscardOutdatedApprovals(obj, old)
		normalizeContents(&obj.Spec.Template.Spec, &old.Spec.Template.Spec)
		canonicalizeMutationPatches(obj.Spec.Template.Mutations)
	},
	recordUser:       recordTemplateEdit,
	validate:         validation.ValidateFleet,
	warn:             validation.WarningsForFleet,
	maxSize:          fleet.MaxSize,
	sizeAdvice:       ": move large values and patches to the source, a ConfigMap or a Secret",
	prepareToMeasure: func(obj *core.Fleet) int { obj.Spec.Suspend = false; return 0 },
	columns: []column[core.Fleet]{
		{name: "Candidate", description: "The number of the newest candidate.", cell: func(obj *core.Fleet) string {
			if latest := fleet.Latest(&obj.Status); latest != nil {
				return fmt.Sprint(latest.Number)
			}
			return "<none>"
		}},
		{name: "Revision", description: "The commit or the version of the newest candidate.", cell: func(obj *core.Fleet) string {
			return fleet.ShortRevision(fleet.Latest(&obj.Status))
		}},
		{name: "Stage", description: "The first stage that the newest candidate has not passed.", cell: func(obj *core.Fleet) string {
			return ptr.Deref(fleet.ActiveStage(&obj.Status), core.FleetStageStatus{Name: "<none>"}).Name
		}},
		{name: "Passed", description: "How many of the members are Ready on the newest candidate.", cell: passedCell},
		{name: "Failed", description: "The number of members that have failed.", cell: func(obj *core.Fleet) string {
			var failed int32
			for _, stage := range obj.Status.Stages {
				failed += stage.Failed
			}
			return fmt.Sprint(failed)
		}},
		conditionColumn(core.ConditionReady, fleetConditions),
		{name: "Status", description: "The reason of the Ready condition.", cell: func(obj *core.Fleet) string {
			return ptr.Deref(meta.FindStatusCondition(obj.Status.Conditions, core.ConditionReady), metav1.Condition{}).Reason
		}},
		messageColumn(fleetConditions),
	},
}

var fleetRevisionKind = kind[core.FleetRevision]{
	resource:       core.SchemeGroupVersion.WithResource("fleetrevisions"),
	list:           &core.FleetRevisionList{},
	desired:        func(*core.FleetRevision) any { return nil },
	validate:       validation.ValidateFleetRevision,
	validateUpdate: validation.ValidateFleetRevisionUpdate,
	columns: []column[core.FleetRevision]{
		{name: "Fleet", description: "The Fleet that the template belongs to.", cell: func(revision *core.FleetRevision) string { return revision.Spec.FleetName }},
		{name: "Template", description: "The generation of the Fleet that introduced the template.", cell: func(revision *core.FleetRevision) string {
			return fmt.Sprint(revision.Spec.TemplateGeneration)
		}},
	},
}

// installFleets adds Fleets, their subresources and FleetRevisions to a group.
func installFleets(group Group, builder Builder, diffs diffRequestREST) error {
	fleets, fleetErr := install(group, builder, &fleetKind)
	_, revisionErr := install(group, builder, &fleetRevisionKind)
	if err := errors.Join(fleetErr, revisionErr); err != nil {
		return err
	}
	status := group["fleets/status"].(*fieldREST).store
	group["fleets/approval"] = fleetRequestREST{fleets: status, actions: []core.FleetAction{core.FleetActionApprove, core.FleetActionReject}}
	group["fleets/promotion"] = fleetRequestREST{fleets: status, actions: []core.FleetAction{core.FleetActionPromote}}
	group["fleets/rollback"] = fleetRequestREST{fleets: status, actions: []core.FleetAction{core.FleetActionRollback}}
	group["fleets/history"] = fleetHistoryREST{viewTable(fleet.HistoryTable), fleets}
	group["fleets/diff"] = fleetDiffREST{diffs, fleets}
	return nil
}

func fleetConditions(obj *core.Fleet) []metav1.Condition { return obj.Status.Conditions }

func passedCell(obj *core.Fleet) string {
	var passed, members int32
	for _, stage := range obj.Status.Stages {
		members += stage.Members
		if latest := fleet.Latest(&obj.Status); latest != nil && stage.Candidate == latest.Number {
			passed += stage.Passed
		}
	}
	return fmt.Sprintf("%d/%d", passed, members)
}

// preserveFleetAnnotations does for a Fleet what preserveRestoredAnnotation and preserveOrphanAnnotation do for a Release.
func preserveFleetAnnotations(obj, old *core.Fleet) {
	obj.Annotations = maps.Clone(obj.Annotations)
	delete(obj.Annotations, core.AnnotationRestored)
	delete(obj.Annotations, core.AnnotationOrphanObjects)
	if fleet.IsRestored(old) && obj.Spec.Suspend {
		metav1.SetMetaDataAnnotation(&obj.ObjectMeta, core.AnnotationRestored, old.Annotations[core.AnnotationRestored])
	}
	if protocol.IsOrphaning(old) {
		metav1.SetMetaDataAnnotation(&obj.ObjectMeta, core.AnnotationOrphanObjects, "true")
	}
}

// recordTemplateEdit records who has changed the template, so that this user cannot approve the change. The entry is also what
// tells the controller that there is a new template.
func recordTemplateEdit(ctx context.Context, obj, old *core.Fleet) {
	if equality.Semantic.DeepEqual(obj.Spec.Template, old.Spec.Template) {
		return
	}
	edit := core.FleetTemplateEdit{Generation: old.Generation + 1}
	if caller, ok := request.UserFrom(ctx); ok {
		edit.User = caller.GetName()
	}
	edits := slices.DeleteFunc(slices.Clone(old.Status.TemplateEdits), func(earlier core.FleetTemplateEdit) bool { return earlier.User == edit.User })
	obj.Status.TemplateEdits = append(slices.Clip(edits[max(len(edits)-maxTemplateEdits+1, 0):]), edit)
}
