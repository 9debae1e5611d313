package filetree

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
)

// Sum is the SHA-256 hash of a file's content.
type Sum = [sha256.Size]byte

// DigestOfSums depends on the paths and contents of files alone. It decides whether a Release renders again, so its form must never change.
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
