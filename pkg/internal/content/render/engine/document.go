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

// asUTF8 removes a byte-order mark, and converts the content to UTF-8 if the mark indicates UTF-16.
func asUTF8(content []byte) []byte {
	// These decoders replace invalid bytes, so they never fail.
	text, _, _ := transform.Bytes(textunicode.BOMOverride(transform.Nop), content)
	// A file that was concatenated from several files can have a byte-order mark at the start of each part.
	return bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
}

var lineBreak = regexp.MustCompile(`\r\n?`)

// normalizeText converts a file to UTF-8 with LF line endings, for parsers that support nothing else.
func normalizeText(content []byte) []byte {
	return lineBreak.ReplaceAllLiteral(asUTF8(content), []byte("\n"))
}

// checkSyntax returns the first YAML syntax error, without quoting the text. Use it for parsers whose own errors
// quote their input.
func checkSyntax(text []byte) error {
	for doc := range splitDocuments(text) {
		if _, err := doc.decode(); err != nil {
			return err
		}
	}
	return nil
}

// document is the part of a file between two --- separators. It may contain a Secret, so errors never quote it.
type document struct {
	// line is the line of the file on which text starts. The first line is 1.
	line int
	text []byte
}

// splitDocuments splits a file at each line that starts with ---. Like Helm, it does not require white space after the separator,
// because chart templates often trim the following line break.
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

// trimmed returns the document without its leading white space, including the indentation of the first line.
func (d document) trimmed() document {
	text := bytes.TrimLeftFunc(d.text, unicode.IsSpace)
	return document{d.line + bytes.Count(d.text[:len(d.text)-len(text)], []byte("\n")), text}
}

// emptyWithEndMarker matches a document that has only comments and the end marker "...". The parser rejects such a document
// without the leading ---, which splitDocuments has removed.
var emptyWithEndMarker = regexp.MustCompile(`^(\s|#[^\r\n]*([\r\n]|$)|\.\.\.)*$`)

// decode returns the values in a document. There can be several values if the document is a stream of JSON objects.
func (d document) decode() ([]any, error) {
	if values, isJSON := decodeJSONStream[any](d.text); isJSON {
		return values, nil
	}
	values, err := decodeAll[any](yaml.NewDecoder(bytes.NewReader(d.text)).Decode)
	if err != nil && emptyWithEndMarker.Match(d.text) {
		return nil, nil
	}
	if err != nil {
		return nil, d.syntaxError(err)
	}
	return d.withStringKeys(values)
}

// decodeObjects is like decode, but also rejects two objects that have no --- separator between them.
func (d document) decodeObjects() ([]any, error) {
	// Try the strict parser first. It rejects every duplicate key, so a normal document without duplicates is parsed only once.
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

// decodeJSONStream decodes a text that consists of one or more JSON objects. YAML's flow style starts like JSON, but a YAML
// parser supports neither streams of JSON objects nor some of JSON's escape sequences.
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
			return nil, d.withLineNumber(err)
		}
	}
	return values, nil
}

// decodeAll decodes values until the end of the input, so that nothing after the first value is silently dropped.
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

var errInvalidKey = errors.New("a key is null, a map or a list; check for {{ }} from a template that was not rendered")

// withStringKeys converts the keys of YAML maps to strings, as JSON requires. It formats the keys in the same way as kubectl.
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
				return nil, errInvalidKey
			}
			name := fmt.Sprint(key)
			if _, isDuplicate := converted[name]; isDuplicate {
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

// safeParserMessage matches the parser's messages that cannot contain any input: they consist only of words and of single
// punctuation characters in quotes.
var safeParserMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:[\w <>%!-]|'[^\w\s]')+)$`)

func (d document) syntaxError(err error) error {
	message := err.Error()
	switch match := safeParserMessage.FindStringSubmatch(message); {
	case strings.Contains(message, "anchor '"):
		return d.withLineNumber(errors.New("invalid YAML: an alias refers to an unknown or recursive anchor; quote a value that begins with *"))
	case strings.Contains(message, "invalid map key"):
		return d.withLineNumber(errInvalidKey)
	case match == nil:
		return d.withLineNumber(errors.New("invalid YAML: a value does not match its tag, or is not allowed at this position"))
	case match[1] == "":
		return d.withLineNumber(fmt.Errorf("invalid YAML: %s", match[2]))
	default:
		line, _ := strconv.Atoi(match[1])
		return fmt.Errorf("near line %d: invalid YAML: %s", d.line+line-1, match[2])
	}
}

func (d document) withLineNumber(cause error) error {
	return fmt.Errorf("document at line %d: %w", d.trimmed().line, cause)
}
