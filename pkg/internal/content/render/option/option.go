// Package option parses the options of content that have a syntax, for validation and rendering alike.
package option

import (
	"errors"
	"strconv"
	"strings"

	"github.com/gobwas/glob"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Glob compiles an include or exclude pattern, in which * and ? also match a slash.
func Glob(pattern string) (glob.Glob, error) {
	// The library reads a brace that is never closed as if it were closed at the end.
	depth, inClass := 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '{' && !inClass:
			depth++
		case c == '}' && !inClass && depth > 0:
			depth--
		}
	}
	if depth > 0 {
		return nil, errors.New("a { is not closed")
	}
	return glob.Compile(pattern)
}

// Image is a change to the containers that use the image Name. A part that is "*" keeps what the kustomization says.
type Image struct {
	Name, NewName, Tag, Digest string
}

// ParseImage reads the argument of "kustomize edit set image".
func ParseImage(text string) (Image, error) {
	var image Image
	old, name, renames := strings.Cut(text, "=")
	if !renames {
		name = old
	}
	name, image.Digest, _ = strings.Cut(name, "@")
	// A colon before the last slash is that of a registry's port.
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name, image.Tag = name[:colon], name[colon+1:]
	}
	if image.Name = name; renames {
		image.Name, image.NewName = old, name
	}
	if image.Name == "" || image == (Image{Name: image.Name}) {
		return Image{}, errors.New("must be name:tag, name@digest, old=new or old=new:tag")
	}
	return image, nil
}

// Count reads a number of replicas.
func Count(count intstr.IntOrString) (int64, error) {
	n, err := strconv.ParseInt(count.String(), 10, 32)
	if err != nil || n < 0 {
		return 0, errors.New("must be a whole number that is not negative")
	}
	return n, nil
}
