package text

import "regexp"

const shortHash = 7

var (
	longHash = regexp.MustCompile(`[0-9a-f]{40,}`)
	commit   = regexp.MustCompile(`^[0-9a-f]{40,}$`)
)

// ShortRevision abbreviates a commit's hash or a digest, as Git does, and leaves a version whole.
func ShortRevision(revision string) string {
	return longHash.ReplaceAllStringFunc(revision, func(hash string) string { return hash[:shortHash] })
}

// DescribeRevision returns "commit 4f2a9c1" or "version 1.2.3". Manifests that came with a request have no revision.
func DescribeRevision(revision string) string {
	switch {
	case revision == "":
		return "the given manifests"
	case commit.MatchString(revision):
		return "commit " + ShortRevision(revision)
	}
	return "version " + ShortRevision(revision)
}
