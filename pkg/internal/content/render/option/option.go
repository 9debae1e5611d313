// Package option parses the content options that have their own syntax. Both API validation and rendering use it.
package option

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/gobwas/glob"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Glob compiles an include or exclude pattern, in which * and ? also match a slash.
func Glob(pattern string) (glob.Glob, error) {
	// The library accepts an unclosed brace as if it were closed at the end of the pattern, so check the braces here.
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

// Image is an override for the containers that use the image Name. A field that is "*" keeps the value from the kustomization.
type Image struct {
	Name, NewName, Tag, Digest string
}

// ParseImage parses an image override in the format of "kustomize edit set image".
func ParseImage(text string) (Image, error) {
	var image Image
	old, name, renames := strings.Cut(text, "=")
	if !renames {
		name = old
	}
	name, image.Digest, _ = strings.Cut(name, "@")
	// A colon before the last slash separates the registry's host and port, and does not start a tag.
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

var variableName = regexp.MustCompile(`^[_a-zA-Z]\w*$`)

// CheckVariableName checks the name of a variable of postBuild.
func CheckVariableName(name string) error {
	if !variableName.MatchString(name) {
		return errors.New("must be a variable name: letters, digits and underscores, and no digit at the start")
	}
	return nil
}

// Count parses a number of replicas.
func Count(count intstr.IntOrString) (int64, error) {
	n, err := strconv.ParseInt(count.String(), 10, 32)
	if err != nil || n < 0 {
		return 0, errors.New("must be a whole number that is not negative")
	}
	return n, nil
}
