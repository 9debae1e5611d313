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

// quietPeriod is how long a tool must make no writes before it counts as finished.
const quietPeriod = time.Second

// auditPolicy makes kube-apiserver log every write except the writes of Kubernetes itself. It also excludes token and access
// reviews, which change nothing, and Leases, which leaders renew even when there are no releases.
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

func (e *environment) auditLog() string {
	return filepath.Join(e.Dir, "audit.log")
}

func (e *environment) auditArgs() ([]string, error) {
	policy := filepath.Join(e.Dir, "audit.yaml")
	return []string{
		"--arg=kube-apiserver=--audit-policy-file=" + policy,
		"--arg=kube-apiserver=--audit-log-path=" + e.auditLog(),
		// The log must not be rotated during a run.
		"--arg=kube-apiserver=--audit-log-maxsize=100000",
	}, os.WriteFile(policy, []byte(auditPolicy), 0o644)
}

// writesSince counts the write requests since the given time, by verb and resource. Rejected requests and dry runs count too.
func (e *environment) writesSince(since time.Time) (map[string]int, error) {
	file, err := os.Open(e.auditLog())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return countWrites(file, since)
}

// addWrites fills in the writes of a cost. It waits until the tool has stopped writing, because Events may be written long
// after the work is done.
func (e *environment) addWrites(ctx context.Context, measured *cost) (err error) {
	for earlier := -1; err == nil && measured.allWrites() != earlier; {
		if earlier, err = measured.allWrites(), sleep(ctx, quietPeriod); err == nil {
			measured.writes, err = e.writesSince(measured.startedAt)
		}
	}
	return err
}

func countWrites(auditLog io.Reader, since time.Time) (map[string]int, error) {
	writes := map[string]int{}
	for events := json.NewDecoder(auditLog); ; {
		var event auditv1.Event
		// The last line may be incomplete.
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
		described += " (rejected)"
	}
	return described
}
