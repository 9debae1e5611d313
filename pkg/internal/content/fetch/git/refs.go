package git

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

const (
	branches = "refs/heads/"
	tags     = "refs/tags/"
)

var abbreviatedHash = regexp.MustCompile(`^[0-9a-fA-F]{7,39}$`)

// refs maps the full name of each ref to the commit that it pointed to when the repository was listed.
type refs map[string]plumbing.Hash

func newRefs(advertised *packp.AdvRefs) refs {
	r := refs{}
	if advertised.Head != nil {
		r["HEAD"] = *advertised.Head
	}
	for name, hash := range advertised.References {
		if peeled, ok := advertised.Peeled[name]; ok {
			hash = peeled
		}
		r[name] = hash
	}
	return r
}

func (r refs) Resolve(selector upstream.Selector) (upstream.Version, error) {
	var commit string
	var err error
	switch ref := selector.Ref; {
	case plumbing.IsHash(ref.Commit):
		commit = strings.ToLower(ref.Commit)
	case ref.Commit != "":
		err = fmt.Errorf("commit %q is not a full hash of 40 hexadecimal digits", ref.Commit)
	case ref.Branch != "":
		commit, err = r.lookUp("branch", branches, ref.Branch)
	case ref.Tag != "":
		commit, err = r.lookUp("tag", tags, ref.Tag)
	case ref.SemVer != "":
		commit, err = r.highestTag(ref.SemVer)
	case ref.Revision != "" && ref.Revision != "HEAD":
		commit, err = r.revision(ref.Revision)
	case !r["HEAD"].IsZero():
		commit = r["HEAD"].String()
	case len(r) == 0:
		err = errors.New("the repository is empty")
	default:
		err = errors.New("the repository's HEAD does not point to an existing branch; set a branch or a tag in ref")
	}
	return upstream.Version{Revision: commit}, err
}

func (r refs) lookUp(kind, prefix, name string) (string, error) {
	hash, ok := r[prefix+name]
	if !ok {
		return "", fmt.Errorf("%s %q was not found in the repository", kind, name)
	}
	return hash.String(), nil
}

// revision resolves a revision in the same order as Argo CD: as a full hash, a semver range, a branch, a tag, a ref name and
// finally an abbreviated hash. A text that is a single version, such as 1.2, is treated as a name and not as a range.
func (r refs) revision(text string) (string, error) {
	if plumbing.IsHash(text) {
		return strings.ToLower(text), nil
	}
	if _, err := semver.NewVersion(text); err != nil {
		if commit, err := r.highestTag(text); err == nil {
			return commit, nil
		}
	}
	for _, prefix := range []string{branches, tags, "", "refs/"} {
		if hash, ok := r[prefix+text]; ok {
			return hash.String(), nil
		}
	}
	if abbreviatedHash.MatchString(text) {
		return strings.ToLower(text), nil
	}
	return "", fmt.Errorf("revision %q was not found in the repository; use a branch, a tag, a ref, a commit hash, or a semver range that matches a tag", text)
}

func (r refs) highestTag(versionRange string) (string, error) {
	constraint, err := semver.NewConstraint(versionRange)
	if err != nil {
		return "", fmt.Errorf("semver range %q is not valid: %w", versionRange, err)
	}
	tag, found := upstream.Highest(constraint, func(yield func(string) bool) {
		for name := range r {
			if tag, ok := strings.CutPrefix(name, tags); ok && !yield(tag) {
				return
			}
		}
	})
	if !found {
		return "", fmt.Errorf("no tag in the repository matches the semver range %q", versionRange)
	}
	return r[tags+tag].String(), nil
}

// withHashPrefix returns the distinct commits that the refs point to and whose hashes start with prefix.
func (r refs) withHashPrefix(prefix string) []plumbing.Hash {
	var found []plumbing.Hash
	for _, hash := range r {
		if strings.HasPrefix(hash.String(), prefix) && !slices.Contains(found, hash) {
			found = append(found, hash)
		}
	}
	return found
}
