package text

import "regexp"

const shortHashLength = 7

var (
	longHash = regexp.MustCompile(`[0-9a-f]{40,}`)
	commit   = regexp.MustCompile(`^[0-9a-f]{40,}$`)
)

// ShortRevision abbreviates a commit hash or a digest, as Git does. It does not shorten a version number.
func ShortRevision(revision string) string {
	return longHash.ReplaceAllStringFunc(revision, func(hash string) string { return hash[:shortHashLength] })
}

// DescribeRevision returns a description such as "commit 4f2a9c1" or "version 1.2.3". The revision is empty if the manifests
// were supplied in a sync request.
func DescribeRevision(revision string) string {
	switch {
	case revision == "":
		return "the given manifests"
	case commit.MatchString(revision):
		return "commit " + ShortRevision(revision)
	}
	return "version " + ShortRevision(revision)
}
