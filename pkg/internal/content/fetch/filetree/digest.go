package filetree

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
)

// Sum is the SHA-256 hash of a file's content.
type Sum = [sha256.Size]byte

// DigestOfSums returns a digest that depends only on the paths and contents of the files. The digest decides whether a Release is
// rendered again, so its format must never change.
func DigestOfSums(sums map[string]Sum) string {
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		fmt.Fprintf(digest, "%x %s\x00", sums[name], name)
	}
	return fmt.Sprintf("sha256:%x", digest.Sum(nil))
}

// Digest is DigestOfSums for files that are in memory.
func Digest(files map[string][]byte) string {
	sums := make(map[string]Sum, len(files))
	for name, content := range files {
		sums[name] = sha256.Sum256(content)
	}
	return DigestOfSums(sums)
}
