package text

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Command returns a command line that is safe to paste into a shell, whatever the names contain. The names of a chart's hooks, and
// of some kinds of object, can contain anything. program is not quoted, and can have several words.
func Command(program string, names []string, flags ...string) string {
	args := slices.Concat(names, flags)
	// Quotes would not keep a program from taking a name such as --server=HOST for a flag.
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		args = slices.Concat(flags, []string{"--"}, names)
	}
	for _, arg := range args {
		program += " " + shellWord(arg)
	}
	return program
}

var (
	plainWord = regexp.MustCompile(`^[\w-][\w./:@-]*$`)
	// In fish, a backslash has a meaning even within single quotes.
	withinQuotes = strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`)
)

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + withinQuotes.Replace(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, word)) + "'"
}
