package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
)

func expandJsonnet(options *core.JsonnetOptions, variables buildvar.Values) {
	if options == nil {
		return
	}
	for _, list := range [][]core.JsonnetVariable{options.TLA, options.ExtVars} {
		for i := range list {
			list[i].Value = variables.Expand(list[i].Value)
		}
	}
}

// renderJsonnet evaluates a Jsonnet file. Imports are also searched for in dir. options may be nil.
func renderJsonnet(src source, name, dir string, options *core.JsonnetOptions, out *collector) error {
	if !hasFile(src, name) {
		return fmt.Errorf("path %q is not a file in the source", name)
	}
	options = cmp.Or(options, &core.JsonnetOptions{})
	imports := &importer{src: out.decryption.of(src), libs: []string{dir}, loaded: map[string]jsonnet.Contents{}}
	for _, given := range options.Libs {
		lib, err := CleanPath(given)
		if err != nil {
			return fmt.Errorf("libs: %w", err)
		}
		// As with jsonnet -J, the last library directory is searched first.
		imports.libs = slices.Insert(imports.libs, 0, lib)
	}
	vm := jsonnet.MakeVM()
	vm.Importer(imports)
	vm.SetTraceOut(io.Discard)
	bind(options.TLA, vm.TLAVar, vm.TLACode)
	bind(options.ExtVars, vm.ExtVar, vm.ExtCode)

	var text string
	program, _, err := vm.ImportAST("", "/"+name)
	if err == nil {
		text, err = vm.Evaluate(program)
	}
	if err != nil {
		return imports.formatError(name, options, err)
	}
	if err := imports.checkSeparators(); err != nil {
		return err
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return fmt.Errorf("%s: the result is nested too deeply", name)
	}
	return addNested(value, name+": result", out)
}

func bind(variables []core.JsonnetVariable, asString, asCode func(name, value string)) {
	for _, variable := range variables {
		if variable.Code {
			asCode(variable.Name, variable.Value)
		} else {
			asString(variable.Name, variable.Value)
		}
	}
}

// addNested adds a Kubernetes object, or all objects that are nested at any depth in arrays and maps. jsonPath is the position of
// value, for error messages.
func addNested(value any, jsonPath string, out *collector) error {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		for i, item := range value {
			if err := addNested(item, fmt.Sprintf("%s[%d]", jsonPath, i), out); err != nil {
				return err
			}
		}
		return nil
	case map[string]any:
		if looksLikeObject(value) {
			break
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if err := addNested(value[key], jsonPath+"."+key, out); err != nil {
				return err
			}
		}
		return nil
	}
	if err := out.add(value); err != nil {
		return fmt.Errorf("%s: %w", jsonPath, err)
	}
	return nil
}

func looksLikeObject(value map[string]any) bool {
	_, hasVersion := value["apiVersion"].(string)
	_, hasKind := value["kind"].(string)
	return hasVersion || hasKind || value["metadata"] != nil
}

// importer resolves imports only within the source. An absolute path is relative to the root of the source.
type importer struct {
	src    source
	libs   []string
	loaded map[string]jsonnet.Contents
}

func (i *importer) Import(from, given string) (jsonnet.Contents, string, error) {
	notFound := fmt.Errorf("import %q was not found in the source", given)
	for n, dir := range slices.Concat([]string{path.Dir(from)}, i.libs) {
		name, err := resolvePath(dir, given)
		if err != nil {
			if n == 0 {
				notFound = err
			}
			continue
		}
		if contents, found := i.load(name); found {
			return contents, name, nil
		}
	}
	return jsonnet.Contents{}, "", notFound
}

func (i *importer) load(name string) (jsonnet.Contents, bool) {
	if contents, found := i.loaded[name]; found {
		return contents, true
	}
	data, found := i.src.Read(name)
	if !found {
		return jsonnet.Contents{}, false
	}
	// Normalize only Jsonnet code. Other files are read with importstr or importbin, and must stay unchanged.
	if isJsonnetCode(name) {
		data = normalizeText(data)
	}
	i.loaded[name] = jsonnet.MakeContentsRaw(data)
	return i.loaded[name], true
}

// parseCall matches the Jsonnet functions that parse imported text. For a duplicate key, they silently keep the last value.
var parseCall = regexp.MustCompile(`\bparse(Yaml|Json)\b`)

// checkSeparators checks the imported YAML and JSON files for missing --- separators, if the program may have
// parsed them into objects.
func (i *importer) checkSeparators() error {
	names := slices.Sorted(maps.Keys(i.loaded))
	if !slices.ContainsFunc(names, func(name string) bool { return !isYAMLOrJSON(name) && parseCall.Match(i.loaded[name].Data()) }) {
		return nil
	}
	for _, name := range names {
		if !isYAMLOrJSON(name) {
			continue
		}
		if err := checkSeparators(normalizeText(i.loaded[name].Data())); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func isJsonnetCode(name string) bool {
	return slices.Contains([]string{".jsonnet", ".libsonnet", ".json"}, strings.ToLower(path.Ext(name)))
}

var (
	// quotedToken matches the part of a syntax error that quotes the unexpected token.
	quotedToken = regexp.MustCompile(`(?s)\((\w+), ".*"\)`)
	// hasSafeError matches code whose error contains only a message that its author wrote, or the name of a variable.
	hasSafeError  = regexp.MustCompile(`^(error|assert|std\.extVar)\b`)
	stringLiteral = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\|\|\|.*?\|\|\|`)
)

// formatError returns the position and the cause of a Jsonnet error. It omits the surrounding code, which may
// contain the data of a Secret.
func (i *importer) formatError(name string, options *core.JsonnetOptions, err error) error {
	secrets := &redactor{}
	failure, atRunTime := errors.AsType[jsonnet.RuntimeError](err)
	if !atRunTime {
		return fmt.Errorf("evaluating %s: %w", name, secrets.redact(withoutTokens(err.Error())))
	}
	position := name
	for depth, frame := range slices.Backward(failure.StackTrace) {
		if _, isInSource := i.loaded[frame.Loc.FileName]; isInSource && frame.Loc.WithCode() {
			position = fmt.Sprintf("%s:%d", frame.Loc.FileName, frame.Loc.Begin.Line)
			// Errors from the standard library quote their arguments, so they are redacted. An error that the program raises
			// itself is shown as its author wrote it.
			code := new(ast.SourceProvider).GetSnippet(frame.Loc)
			if depth < len(failure.StackTrace)-1 || strings.HasSuffix(code, ")") && !hasSafeError.MatchString(code) {
				secrets = i.secrets(options)
			}
			break
		}
	}
	return fmt.Errorf("%s: %w", position, secrets.redact(withoutTokens(failure.Msg)))
}

func withoutTokens(message string) string {
	return quotedToken.ReplaceAllString(message, "$1")
}

// secrets returns a redactor for all text that the program was given, because any of that text may be meant for a Secret.
func (i *importer) secrets(options *core.JsonnetOptions) *redactor {
	r := &redactor{}
	for file, contents := range i.loaded {
		if !isJsonnetCode(file) {
			r.addText(contents.String())
			continue
		}
		for _, literal := range stringLiteral.FindAllString(contents.String(), -1) {
			r.addText(strings.Trim(literal, `"'`))
		}
	}
	for _, variable := range slices.Concat(options.TLA, options.ExtVars) {
		r.addText(variable.Value)
	}
	return r
}
