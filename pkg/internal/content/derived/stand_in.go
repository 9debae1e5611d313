package derived

import (
	"encoding/base64"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	templateAction = regexp.MustCompile(`\{\{.*?\}\}`)
	// structure matches the parts of a JSON, YAML or env text that a template needs in order to parse the text and to find its fields.
	structure = regexp.MustCompile(`(?m)` + templateAction.String() + `|"[\w./-]+"\s*:|^[ \t-]*[\w./-]+ ?(?::(?: |$)|=)|\\.|\b(?:true|false|null)\b`)
)

// StandIn returns another value of the same shape, so that a template that accepts the value probably accepts the stand-in too. It
// is easy to reverse, so a stand-in is as secret as its value.
func StandIn(value string) string {
	if decoded, isText := decodeText(value); isText {
		return base64.StdEncoding.EncodeToString([]byte(StandIn(decoded)))
	}
	kept := templateAction
	// One line that ends with a line break, such as a key in base64 with its "=", is not an env file.
	if strings.Contains(strings.TrimSpace(value), "\n") || strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[") {
		kept = structure
	}
	var result strings.Builder
	var end int
	for _, match := range kept.FindAllStringIndex(value, -1) {
		result.WriteString(strings.Map(nextOfItsKind, value[end:match[0]]) + value[match[0]:match[1]])
		end = match[1]
	}
	if result.WriteString(strings.Map(nextOfItsKind, value[end:])); result.String() == value {
		return value + "x"
	}
	return result.String()
}

// nextOfItsKind keeps a hexadecimal digit hexadecimal, and gives no number a leading zero.
func nextOfItsKind(r rune) rune {
	for _, kind := range [][2]rune{{'1', '9'}, {'a', 'f'}, {'g', 'z'}, {'A', 'F'}, {'G', 'Z'}} {
		if r == kind[1] {
			return kind[0]
		} else if r >= kind[0] && r < kind[1] {
			return r + 1
		}
	}
	switch {
	case r == '0':
		return '1'
	case r >= utf8.RuneSelf && !unicode.IsSpace(r):
		return 'x'
	}
	return r
}

// decodeText decodes a value if it is the base64 encoding of a readable text.
func decodeText(value string) (string, bool) {
	decoded, err := base64.StdEncoding.DecodeString(value)
	isControl := func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	return string(decoded), err == nil && len(decoded) >= 4 && utf8.Valid(decoded) && !strings.ContainsFunc(string(decoded), isControl)
}
