package git

import (
	"bytes"
	"slices"
	"strings"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

const errSHA256 upstream.SafeError = "the repository uses Git's SHA-256 object format, which is not supported; use a repository in the SHA-1 format"

// usesSHA256 reports whether the start of a server's list of refs announces SHA-256 hashes. The capabilities follow a NUL byte on
// the line of the first ref. go-git fails on the longer hash before it reads them.
func usesSHA256(advertisement []byte) bool {
	_, rest, _ := bytes.Cut(advertisement, []byte{0})
	capabilities, _, _ := bytes.Cut(rest, []byte("\n"))
	return slices.Contains(strings.Fields(string(capabilities[:min(len(capabilities), maxPacket)])), "object-format=sha256")
}

// maxPacket is the maximum size of one line of Git's protocol, in bytes.
const maxPacket = 65520

// firstPacket is a writer that keeps only the first maxPacket bytes.
type firstPacket []byte

func (f *firstPacket) Write(p []byte) (int, error) {
	*f = append(*f, p[:min(len(p), maxPacket-len(*f))]...)
	return len(p), nil
}
