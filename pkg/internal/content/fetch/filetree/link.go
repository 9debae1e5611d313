package filetree

import "fmt"

// LinkProblem says why a symlink cannot be followed, in words that follow the symlink's name.
type LinkProblem string

// The problems of symlinks.
const (
	LinkDangles LinkProblem = "points to a path that does not exist"
	LinkEscapes LinkProblem = "leads out of the source"
	LinkLoops   LinkProblem = "leads into a loop"
)

func (p LinkProblem) Error() string { return string(p) }

// BrokenLink is a symlink that cannot be followed. As an error it is never fs.ErrNotExist,
// because a render that took the symlink for an absent file would lose objects.
type BrokenLink struct {
	Name    string
	Problem LinkProblem
}

func (l BrokenLink) Error() string {
	return fmt.Sprintf("symlink %q %s; correct or remove the symlink", l.Name, l.Problem)
}
