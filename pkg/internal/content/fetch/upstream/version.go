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

// Version is what a Selector came to. Equal Versions of one source have the same files.
type Version struct {
	// Revision is a commit or a version, as people know it. An abbreviated hash stays so until it is read.
	Revision string
	// Name and Digest identify an artifact in a registry. An index may give no digest.
	Name, Digest string
	// URL is where the index says that a chart is.
	URL string
}

func (v Version) String() string {
	if v.Name == "" {
		return "commit " + v.Revision
	}
	return fmt.Sprintf("version %s of %q", v.Revision, v.Name)
}

// Listing is what a source held when it was listed.
type Listing interface {
	Resolve(Selector) (Version, error)
}

// ErrUnasked is a Listing's answer to a Selector that it would have had to be made for.
var ErrUnasked = errors.New("the listing was not made for this selector")

// Ref selects a commit. At most one field is set; none means HEAD.
type Ref struct {
	Branch, Tag, Commit, SemVer, Revision string
}

// Highest returns the name that is the highest version within a range.
func Highest(within *semver.Constraints, names iter.Seq[string]) (string, bool) {
	var best *semver.Version
	for name := range names {
		version, err := semver.NewVersion(name)
		if err != nil || !within.Check(version) {
			continue
		}
		// Names such as 1.0.0 and v1.0.0 tie, and their order must not choose between them.
		if best == nil || version.GreaterThan(best) || (version.Equal(best) && name > best.Original()) {
			best = version
		}
	}
	if best == nil {
		return "", false
	}
	return best.Original(), true
}
