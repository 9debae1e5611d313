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

// readableSequence matches the format characters that ordinary text needs: the tags of a flag emoji, such as Scotland's,
// and a joiner after an emoji or after a letter of a script such as Persian or Devanagari.
var readableSequence = regexp.MustCompile(
	`\x{1F3F4}[\x{E0030}-\x{E0039}\x{E0061}-\x{E007A}]{3,6}\x{E007F}|[^\x00-\x7F\pC\pZ\p{Latin}][\x{200C}\x{200D}]`)

// escape spells out each unsafe character that is not among those to keep.
func escape(text, keep string, spell func(rune) string) string {
	var escaped strings.Builder
	add := func(part string) {
		for _, r := range part {
			if IsUnsafe(r) && !strings.ContainsRune(keep, r) {
				escaped.WriteString(spell(r))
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

func spellAsGo(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") }

func spellAsJSON(r rune) string {
	if high, low := utf16.EncodeRune(r); high != utf8.RuneError {
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

// spellAsYAML differs from spellAsJSON in that YAML has no surrogate pairs.
func spellAsYAML(r rune) string {
	if utf16.RuneLen(r) > 1 {
		return fmt.Sprintf(`\U%08X`, r)
	}
	return fmt.Sprintf(`\u%04X`, r)
}

// Printable makes text that others wrote fit for one line of a terminal.
func Printable(text string) string {
	return escape(text, "", spellAsGo)
}

// printableYAML converts JSON to YAML that has the same value and no unsafe character.
func printableYAML(jsonText []byte) ([]byte, error) {
	// The conversion parses JSON as YAML, which does not take control characters unescaped.
	converted, err := yaml.JSONToYAML([]byte(escape(string(jsonText), "\n", spellAsYAML)))
	if err != nil || !hasUnsafe(string(converted)) {
		return converted, err
	}
	// The library escapes only control characters, and YAML has escapes only within double quotes.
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
	return []byte(escape(quoted.String(), "\n\t", spellAsYAML)), nil
}

func hasUnsafe(text string) bool {
	return escape(text, "\n\t", spellAsGo) != text
}

func quoteUnsafe(node *yamlnodes.Node) {
	// Escaping an emoji would part it from its joiner, so a string with a joiner is quoted too.
	if node.Kind == yamlnodes.ScalarNode && strings.ContainsFunc(node.Value, func(r rune) bool { return r != '\n' && IsUnsafe(r) }) {
		node.Style = yamlnodes.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteUnsafe(child)
	}
}
