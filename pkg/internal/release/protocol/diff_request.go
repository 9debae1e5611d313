package protocol

import "time"

const (
	// MaxDiffFiles is the size limit of the archive in a DiffRequest. The archive has to fit in one object in etcd, even as base64.
	MaxDiffFiles = 1 << 20
	// DiffTaskLifetime is how long a DiffTask is kept if its client does not come back for the result.
	DiffTaskLifetime = 10 * time.Minute
	// TreeTaskLifetime is the same for a TreeTask. It is short, because an abandoned task counts toward its namespace's limit.
	TreeTaskLifetime = time.Minute
)
