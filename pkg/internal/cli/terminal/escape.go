package terminal

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	yamlnodes "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// IsUnsafe reports whether a character moves a terminal's cursor, changes its state, reorders its text or is invisible.
// cli-runtime's own escaping covers only ESC and CR.
func IsUnsafe(r rune) bool {
	// A few format characters are visible, such as the Arabic number sign.
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

// readableSequence matches the format characters that ordinary text needs, which are not escaped: the tag characters of a flag
// emoji, such as the flag of Scotland, and a zero-width joiner or non-joiner after an emoji or after a letter of a script such as
// Persian or Devanagari.
var readableSequence = regexp.MustCompile(
	`\x{1F3F4}[\x{E0030}-\x{E0039}\x{E0061}-\x{E007A}]{3,6}\x{E007F}|[^\x00-\x7F\pC\pZ\p{Latin}][\x{200C}\x{200D}]`)

// escape replaces each unsafe character with the escape sequence that escapeRune returns. The characters in keep, and those that
// readableSequence matches, are left unchanged.
func escape(text, keep string, escapeRune func(rune) string) string {
	var escaped strings.Builder
	add := func(part string) {
		for _, r := range part {
			if IsUnsafe(r) && !strings.ContainsRune(keep, r) {
				escaped.WriteString(escapeRune(r))
			} else {
				escaped.WriteRune(r)
			}
		}
	}
	done := 0
	for _, readable := range readableSequence.FindAllStringIndex(text, -1) {
		add(text[done:readable[0]])
		escaped.WriteString(strings.ToValidUTF8(text[readable[0]:readable[1]], string(utf8.RuneError)))
		done = readable[1]
	}
	add(text[done:])
	return escaped.String()
}

func escapeAsGo(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") }

func escapeAsJSON(r rune) string {
	if high, low := utf16.EncodeRune(r); high != utf8.RuneError {
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

// escapeAsYAML differs from escapeAsJSON because YAML has no surrogate pairs.
func escapeAsYAML(r rune) string {
	if utf16.RuneLen(r) > 1 {
		return fmt.Sprintf(`\U%08X`, r)
	}
	return fmt.Sprintf(`\u%04X`, r)
}

// Printable escapes unsafe characters, including line breaks, so that untrusted text can be printed on one line of a terminal.
func Printable(text string) string {
	return escape(text, "", escapeAsGo)
}

// printableYAML converts JSON to YAML that has the same value and no unsafe character.
func printableYAML(jsonText []byte) ([]byte, error) {
	// Escape first, because JSONToYAML parses the JSON as YAML, and YAML does not accept unescaped control characters.
	converted, err := yaml.JSONToYAML([]byte(escape(string(jsonText), "\n", escapeAsYAML)))
	if err != nil || !hasUnsafe(string(converted)) {
		return converted, err
	}
	// The YAML library escapes only control characters, so the other unsafe characters must be escaped here. YAML supports escape
	// sequences only in double-quoted strings, so quote the affected strings first.
	var document yamlnodes.Node
	if err := yamlnodes.Unmarshal(converted, &document); err != nil {
		return nil, err
	}
	quoteUnsafe(&document)
	var quoted bytes.Buffer
	encoder := yamlnodes.NewEncoder(&quoted)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(&document); err != nil {
		return nil, err
	}
	if err := encoder.Close(); err != nil {
		return nil, err
	}
	return []byte(escape(quoted.String(), "\n\t", escapeAsYAML)), nil
}

func hasUnsafe(text string) bool {
	return escape(text, "\n\t", escapeAsGo) != text
}

func quoteUnsafe(node *yamlnodes.Node) {
	// Also quote a string whose only format character is a joiner in a readable sequence. The encoder can escape the emoji before
	// the joiner, and the joiner must then be escaped too.
	if node.Kind == yamlnodes.ScalarNode && strings.ContainsFunc(node.Value, func(r rune) bool { return r != '\n' && IsUnsafe(r) }) {
		node.Style = yamlnodes.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteUnsafe(child)
	}
}
