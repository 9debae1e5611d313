package fleet

import (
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
				rows = append(rows, []string{
					fmt.Sprint(candidate.Number), ShortRevision(&candidate), fmt.Sprint(candidate.TemplateGeneration), record.Name, string(record.Phase),
					strings.Join(record.ApprovedBy, ","), metatable.ConvertToHumanReadableDateType(candidate.CreatedAt), record.Message,
				})
			}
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
