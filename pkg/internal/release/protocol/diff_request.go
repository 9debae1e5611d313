package protocol

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// MaxDiffFiles is the size limit of the archive in a DiffRequest. The archive has to fit in one object in etcd, even as base64.
	MaxDiffFiles = 1 << 20
	// DiffTaskLifetime is how long a DiffTask is kept if its client does not come back for the result.
	DiffTaskLifetime = 10 * time.Minute
)

// DiffTaskExpiry returns the time after which a DiffTask may be deleted.
func DiffTaskExpiry(task metav1.Object) time.Time {
	return task.GetCreationTimestamp().Add(DiffTaskLifetime)
}
