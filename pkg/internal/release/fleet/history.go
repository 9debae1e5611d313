package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// History returns the response of fleets/history.
func History(fleet *core.Fleet) *core.FleetHistory {
	status := fleet.Status.DeepCopy()
	return &core.FleetHistory{
		ObjectMeta: metav1.ObjectMeta{Namespace: fleet.Namespace, Name: fleet.Name, UID: fleet.UID},
		Candidates: status.Candidates,
		Requests:   slices.DeleteFunc(status.Requests, func(request core.FleetRequestStatus) bool { return request.ID > status.LastHandledRequest }),
	}
}

// HistoryTable has a row for each candidate in each stage that it has reached.
var HistoryTable = view.Table[*core.FleetHistory]{
	Columns: []string{"Candidate", "Revision", "Template", "Stage", "Phase", "Approved by", "Age", "Message"},
	Rows: func(history *core.FleetHistory) (rows [][]string) {
		for _, candidate := range history.Candidates {
			records := candidate.Stages
			if len(records) == 0 {
				records = []core.FleetCandidateStage{{Name: "<none>", Phase: core.FleetPhasePending}}
			}
			for _, record := range records {
				// After an incident, the question is when a stage got the candidate, which can be days after it was made.
				since := cmp.Or(record.StartedAt, &candidate.CreatedAt)
				rows = append(rows, []string{
					fmt.Sprint(candidate.Number), ShortRevision(&candidate), fmt.Sprint(candidate.TemplateGeneration), record.Name, string(record.Phase),
					strings.Join(record.ApprovedBy, ","), metatable.ConvertToHumanReadableDateType(*since), record.Message,
				})
			}
		}
		return rows
	},
}

// RequestTable has a row for each request. HistoryTable alone would hide who has skipped failed members, and a rejection or a
// rollback that a promotion has undone.
var RequestTable = view.Table[*core.FleetHistory]{
	Columns: []string{"Action", "Candidate", "Stage", "User", "Age", "Reason"},
	Rows: func(history *core.FleetHistory) (rows [][]string) {
		for _, request := range history.Requests {
			subject, reason := fmt.Sprint(request.Candidate), request.Reason
			switch {
			case request.MemberChanges != "":
				subject = "<members>"
			case request.To != 0:
				subject = fmt.Sprintf("%d to %d", request.Candidate, request.To)
			}
			if request.Failure != "" {
				reason = strings.TrimSpace(fmt.Sprintf("%s (no effect: %s)", reason, request.Failure))
			}
			rows = append(rows, []string{
				string(request.Action), subject, cmp.Or(request.Stage, "<none>"), request.User, metatable.ConvertToHumanReadableDateType(request.RequestedAt), reason,
			})
		}
		return rows
	},
}

// ShortRevision returns the abbreviated revision that a candidate has of spec.source. The candidate may be nil.
func ShortRevision(candidate *core.FleetCandidate) string {
	if candidate == nil || len(candidate.Sources) == 0 {
		return ""
	}
	return text.ShortRevision(candidate.Sources[0].Revision)
}
