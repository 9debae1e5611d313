package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v2"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// asUTF8 drops a byte-order mark, and decodes what it marks.
func asUTF8(content []byte) []byte {
	// These decoders replace what is invalid, and so never fail.
	text, _, _ := transform.Bytes(textunicode.BOMOverride(transform.Nop), content)
	// Files that have been joined keep their marks.
	return bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
}

var lineBreak = regexp.MustCompile(`\r\n?`)

// plainText is a file as somebody saved it, made fit for parsers that know only UTF-8 and line feeds.
func plainText(content []byte) []byte {
	return lineBreak.ReplaceAllLiteral(asUTF8(content), []byte("\n"))
}

// checkSyntax says what is wrong with YAML, for parsers whose own errors would quote it.
func checkSyntax(text []byte) error {
	for doc := range splitDocuments(text) {
		if _, err := doc.decode(); err != nil {
			return err
		}
	}
	return nil
}

// document is the part of a file between two separators. It may be a Secret, so no error quotes it.
type document struct {
	// line is where text begins in the file, from 1.
	line int
	text []byte
}

// splitDocuments cuts at each line that begins with ---. Like Helm it wants no
// space after that, since charts often trim the line break away.
func splitDocuments(file []byte) iter.Seq[document] {
	return func(yield func(document) bool) {
		line := 1
		for rest := bytes.TrimPrefix(file, []byte("---")); len(rest) > 0; {
			text := rest
			if end := bytes.Index(rest, []byte("\n---")); end >= 0 {
				text, rest = rest[:end+1], rest[end+len("\n---"):]
			} else {
				rest = nil
			}
			if !yield(document{line, text}) {
				return
			}
			line += bytes.Count(text, []byte("\n"))
		}
	}
}

// trimmed drops the space before the first character, indentation included.
func (d document) trimmed() document {
	text := bytes.TrimLeftFunc(d.text, unicode.IsSpace)
	return document{d.line + bytes.Count(d.text[:len(d.text)-len(text)], []byte("\n")), text}
}

// emptyButEnded matches comments and an end marker, which the parser refuses without the --- that has been cut off.
var emptyButEnded = regexp.MustCompile(`^(\s|#[^\r\n]*([\r\n]|$)|\.\.\.)*$`)

// decode returns the values in a document: several if it is a stream of JSON.
func (d document) decode() ([]any, error) {
	if values, isJSON := decodeJSONStream[any](d.text); isJSON {
		return values, nil
	}
	values, err := decodeAll[any](yaml.NewDecoder(bytes.NewReader(d.text)).Decode)
	if err != nil && emptyButEnded.Match(d.text) {
		return nil, nil
	}
	if err != nil {
		return nil, d.syntaxError(err)
	}
	return d.withStringKeys(values)
}

// decodeObjects is like decode, and also refuses two objects that have lost the separator between them.
func (d document) decodeObjects() ([]any, error) {
	// A strict parser refuses any repeated key, so the usual document, which has none, is parsed only once.
	if !looksLikeJSON(d.text) {
		strict := yaml.NewDecoder(bytes.NewReader(d.text))
		strict.SetStrict(true)
		if values, err := decodeAll[any](strict.Decode); err == nil {
			return d.withStringKeys(values)
		}
	}
	if err := d.checkSeparators(); err != nil {
		return nil, err
	}
	return d.decode()
}

func looksLikeJSON(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
}

// decodeJSONStream decodes a text if it is JSON objects. YAML's flow style begins as JSON does, but YAML lacks
// JSON's streams and some of its escapes.
func decodeJSONStream[T any](text []byte) (values []T, isJSON bool) {
	if !looksLikeJSON(text) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	values, err := decodeAll[T](decoder.Decode)
	return values, err == nil
}

func (d document) withStringKeys(values []any) (_ []any, err error) {
	for i := range values {
		if values[i], err = withStringKeys(values[i]); err != nil {
			return nil, d.locate(err)
		}
	}
	return values, nil
}

// decodeAll reads to the end, so that nothing after the first value is lost in silence.
func decodeAll[T any](decode func(any) error) ([]T, error) {
	var values []T
	for {
		var value T
		if err := decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
}

var errKey = errors.New("a key is null, a map or a list; a template that was not rendered can look like that")

// withStringKeys gives YAML's maps the keys that JSON needs, spelt as kubectl spells them.
func withStringKeys(value any) (any, error) {
	var err error
	switch value := value.(type) {
	case []any:
		for i := range value {
			if value[i], err = withStringKeys(value[i]); err != nil {
				return nil, err
			}
		}
	case map[any]any:
		converted := make(map[string]any, len(value))
		for key, item := range value {
			if key == nil {
				return nil, errKey
			}
			name := fmt.Sprint(key)
			if _, taken := converted[name]; taken {
				return nil, errors.New("a key appears both with and without quotes")
			}
			if converted[name], err = withStringKeys(item); err != nil {
				return nil, err
			}
		}
		return converted, nil
	}
	return value, nil
}

// fixedProblem matches the parser's messages that are constant: words, and single marks in quotes.
var fixedProblem = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:[\w <>%!-]|'[^\w\s]')+)$`)

func (d document) syntaxError(err error) error {
	message := err.Error()
	switch match := fixedProblem.FindStringSubmatch(message); {
	case strings.Contains(message, "anchor '"):
		return d.locate(errors.New("invalid YAML: an alias has no usable anchor; quote a value that begins with *"))
	case strings.Contains(message, "invalid map key"):
		return d.locate(errKey)
	case match == nil:
		return d.locate(errors.New("invalid YAML: a value does not fit its tag or its place"))
	case match[1] == "":
		return d.locate(fmt.Errorf("invalid YAML: %s", match[2]))
	default:
		line, _ := strconv.Atoi(match[1])
		return fmt.Errorf("near line %d: invalid YAML: %s", d.line+line-1, match[2])
	}
}

func (d document) locate(cause error) error {
	return fmt.Errorf("document at line %d: %w", d.trimmed().line, cause)
}
