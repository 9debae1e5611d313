package executor

import (
	"slices"

	"github.com/convoy-release/convoy/pkg/internal/release/hook"
)

// redact removes the render's decrypted values from the texts that the planner copies to a run's entry.
func (r *reconciliation) redact(outcome hook.Outcome) hook.Outcome {
	outcome.Error, outcome.Explanation = r.secrets.Redact(outcome.Error), r.secrets.Redact(outcome.Explanation)
	outcome.Found = r.redactWorkloads(outcome.Found)
	return outcome
}

// redactWorkloads copies the workloads that it changes, because the watches share the originals.
func (r *reconciliation) redactWorkloads(workloads []*hook.Workload) []*hook.Workload {
	redacted := slices.Clone(workloads)
	for i, workload := range workloads {
		if message := r.secrets.Redact(workload.Message); message != workload.Message {
			redacted[i] = new(*workload)
			redacted[i].Message = message
		}
	}
	return redacted
}
