package fetch

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

// Ref selects a commit. At most one field is set; none means HEAD.
type Ref struct {
	Branch, Tag, Commit, SemVer, Revision string
}

// Refs is what a repository's HEAD, branches and tags pointed at when it was listed.
type Refs struct {
	head           plumbing.Hash
	branches, tags map[string]plumbing.Hash
}

// newRefs leaves out other refs, such as those of pull requests, so that their changes wake nobody.
func newRefs(advertised *packp.AdvRefs) *Refs {
	refs := &Refs{branches: map[string]plumbing.Hash{}, tags: map[string]plumbing.Hash{}}
	if advertised.Head != nil {
		refs.head = *advertised.Head
	}
	for name, hash := range advertised.References {
		if peeled, ok := advertised.Peeled[name]; ok {
			hash = peeled
		}
		if branch, ok := strings.CutPrefix(name, "refs/heads/"); ok {
			refs.branches[branch] = hash
		} else if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
			refs.tags[tag] = hash
		}
	}
	return refs
}

// Equal reports whether every Ref resolves alike in both. Either may be nil.
func (r *Refs) Equal(other *Refs) bool {
	if r == nil || other == nil {
		return r == other
	}
	return r.head == other.head && maps.Equal(r.branches, other.branches) && maps.Equal(r.tags, other.tags)
}

// Resolve returns the full hash of the commit that ref selects.
func (r *Refs) Resolve(ref Ref) (commit string, err error) {
	var hash plumbing.Hash
	switch {
	case ref.Commit != "":
		hash, err = parseCommit(ref.Commit)
	case ref.Branch != "":
		hash, err = lookUp(r.branches, "branch", ref.Branch)
	case ref.Tag != "":
		hash, err = lookUp(r.tags, "tag", ref.Tag)
	case ref.SemVer != "":
		hash, err = r.highestTag(ref.SemVer)
	case !r.head.IsZero():
		hash = r.head
	case len(r.branches)+len(r.tags) == 0:
		err = errors.New("the repository is empty")
	default:
		err = errors.New("the repository's HEAD points at no branch; name a branch or a tag")
	}
	if err != nil {
		return "", err
	}
	return hash.String(), nil
}

func lookUp(refs map[string]plumbing.Hash, kind, name string) (plumbing.Hash, error) {
	hash, ok := refs[name]
	if !ok {
		return hash, fmt.Errorf("%s %q was not found in the repository", kind, name)
	}
	return hash, nil
}

func (r *Refs) highestTag(versionRange string) (plumbing.Hash, error) {
	constraint, err := semver.NewConstraint(versionRange)
	if err != nil {
		return plumbing.ZeroHash, fmt.Errorf("semver range %q is not valid: %w", versionRange, err)
	}
	var best *semver.Version
	for tag := range r.tags {
		version, err := semver.NewVersion(tag)
		if err != nil || !constraint.Check(version) {
			continue
		}
		// Tags such as 1.0.0 and v1.0.0 tie, and map order must not choose between them.
		if best == nil || version.GreaterThan(best) || (version.Equal(best) && tag > best.Original()) {
			best = version
		}
	}
	if best == nil {
		return plumbing.ZeroHash, fmt.Errorf("no tag in the repository matches the semver range %q", versionRange)
	}
	return r.tags[best.Original()], nil
}

func parseCommit(commit string) (plumbing.Hash, error) {
	if !plumbing.IsHash(commit) {
		return plumbing.ZeroHash, fmt.Errorf("commit %q is not a full hash of 40 hexadecimal digits", commit)
	}
	return plumbing.NewHash(commit), nil
}
