package upstream

import (
	"errors"
	"fmt"
	"iter"

	"github.com/Masterminds/semver/v3"
)

// Selector picks a version of a source: by Ref in Git, and by Name and Version in a registry.
type Selector struct {
	Ref           Ref
	Name, Version string
}

// Version is the result of resolving a Selector. Equal Versions of the same source have the same files.
type Version struct {
	// Revision is the commit hash or the version that is shown to users. An abbreviated hash is expanded only when
	// the commit is downloaded.
	Revision string
	// Name and Digest identify a chart or an artifact in a registry. Digest is empty if a chart repository's index has no digest.
	Name, Digest string
	// URL is the location of a chart according to the chart repository's index.
	URL string
}

func (v Version) String() string {
	if v.Name == "" {
		return "commit " + v.Revision
	}
	return fmt.Sprintf("version %s of %q", v.Revision, v.Name)
}

// Listing is a snapshot of the versions that a source offered when it was listed.
type Listing interface {
	Resolve(Selector) (Version, error)
}

// ErrNotListed is returned by a Listing that can resolve only the Selectors that were passed to List, if the given Selector was not
// among them. The caller has to list the source again.
var ErrNotListed = errors.New("this version was not looked up when the source was listed")

// Ref selects a commit. At most one field is set; none means HEAD.
type Ref struct {
	Branch, Tag, Commit, SemVer, Revision string
}

// Highest returns the name that is the highest semantic version in a range. It returns false if no name is in the range.
func Highest(constraint *semver.Constraints, names iter.Seq[string]) (string, bool) {
	var best *semver.Version
	for name := range names {
		version, err := semver.NewVersion(name)
		if err != nil || !constraint.Check(version) {
			continue
		}
		// Names such as 1.0.0 and v1.0.0 are equal versions. Compare them as strings, so that the result does not
		// depend on the iteration order.
		if best == nil || version.GreaterThan(best) || (version.Equal(best) && name > best.Original()) {
			best = version
		}
	}
	if best == nil {
		return "", false
	}
	return best.Original(), true
}
