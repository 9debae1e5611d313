package filetree

import "fmt"

// LinkProblem says why a symlink cannot be followed. Its text continues a sentence that starts with the symlink's name.
type LinkProblem string

// The reasons why a symlink can be broken.
const (
	LinkDangles LinkProblem = "points to a path that does not exist"
	LinkEscapes LinkProblem = "points outside the source"
	LinkLoops   LinkProblem = "causes a loop"
)

func (p LinkProblem) Error() string { return string(p) }

// BrokenLink is a symlink that cannot be followed. As an error it never matches fs.ErrNotExist, because a render that treated the
// symlink as a missing file would lose objects.
type BrokenLink struct {
	Name    string
	Problem LinkProblem
}

func (l BrokenLink) Error() string {
	return fmt.Sprintf("symlink %q %s; correct or remove the symlink", l.Name, l.Problem)
}
