package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

// quietPause is how long a tool has to write nothing to be done.
const quietPause = time.Second

// auditPolicy has kube-apiserver log each write but Kubernetes' own. A review of rights is a question, and the
// renewal of a leader's Lease goes on with no release at all.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    users: ["system:apiserver", "system:kube-controller-manager"]
  - level: None
    resources: [{group: coordination.k8s.io}, {group: authorization.k8s.io}, {group: authentication.k8s.io}]
  - level: Metadata
    verbs: [create, update, patch, delete, deletecollection]
`

func (r *rig) auditLog() string {
	return filepath.Join(r.Dir, "audit.log")
}

func (r *rig) auditArgs() ([]string, error) {
	policy := filepath.Join(r.Dir, "audit.yaml")
	return []string{
		"--arg=kube-apiserver=--audit-policy-file=" + policy,
		"--arg=kube-apiserver=--audit-log-path=" + r.auditLog(),
		// The log is not to be rotated within a run.
		"--arg=kube-apiserver=--audit-log-maxsize=100000",
	}, os.WriteFile(policy, []byte(auditPolicy), 0o644)
}

// writesSince counts the requests to write that have come since a time, refused ones and dry runs too, by what they were.
func (r *rig) writesSince(since time.Time) (map[string]int, error) {
	file, err := os.Open(r.auditLog())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return countWrites(file, since)
}

// addWrites waits until the tool has stopped writing, as Events may follow long after the work.
func (r *rig) addWrites(ctx context.Context, spent *cost) (err error) {
	for earlier := -1; err == nil && spent.allWrites() != earlier; {
		if earlier, err = spent.allWrites(), pause(ctx, quietPause); err == nil {
			spent.writes, err = r.writesSince(spent.began)
		}
	}
	return err
}

func countWrites(auditLog io.Reader, since time.Time) (map[string]int, error) {
	writes := map[string]int{}
	for events := json.NewDecoder(auditLog); ; {
		var event auditv1.Event
		// The last line may be half written.
		if err := events.Decode(&event); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return writes, nil
		} else if err != nil {
			return nil, err
		}
		if event.UserAgent != watcherAgent && event.ObjectRef != nil && !event.RequestReceivedTimestamp.Time.Before(since) {
			writes[describeWrite(&event)]++
		}
	}
}

func describeWrite(event *auditv1.Event) string {
	described := event.Verb + " " + path.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)
	if strings.Contains(event.RequestURI, "dryRun=") {
		described += " (dry run)"
	}
	if event.ResponseStatus != nil && event.ResponseStatus.Code >= 400 {
		described += " (refused)"
	}
	return described
}
