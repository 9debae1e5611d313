package syncer

import (
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// decryptedValues finds the decrypted values of a content. It is kept so that a reconcile prepares the search only once.
type decryptedValues struct {
	of      *revision.Content
	secrets *text.Secrets
}

// secrets finds the decrypted values that the target cluster may quote in an error or in the status of an object.
func (r *reconciler) secrets() *text.Secrets {
	if r.decrypted.of != r.Content {
		r.decrypted = decryptedValues{r.Content, text.NewSecrets(revision.DecryptedIn(r.Content, r.Deployed))}
	}
	return r.decrypted.secrets
}

// redactOutcome removes the decrypted values from the texts that the planner copies to the status.
func redactOutcome(outcome *syncplan.Outcome, secrets *text.Secrets) {
	redactFailures(outcome.Failures, secrets)
	for _, check := range outcome.DriftChecks {
		for i, field := range check.Fields {
			check.Fields[i] = secrets.Redact(field)
		}
	}
}

func redactFailures(failures []syncplan.Failure, secrets *text.Secrets) {
	for i := range failures {
		failures[i].Message = secrets.Redact(failures[i].Message)
	}
}
