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

// renderJsonnet evaluates a file, whose imports are also looked for in dir. options may be nil.
func renderJsonnet(src source, name, dir string, options *core.JsonnetOptions, out *collector) error {
	if !hasFile(src, name) {
		return fmt.Errorf("path %q is not a file of the source", name)
	}
	options = cmp.Or(options, &core.JsonnetOptions{})
	imports := &importer{src: src, libs: []string{dir}, loaded: map[string]jsonnet.Contents{}}
	for _, given := range options.Libs {
		lib, err := CleanPath(given)
		if err != nil {
			return fmt.Errorf("libs: %w", err)
		}
		// As with jsonnet -J, the last is searched first.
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
		return imports.explain(name, options, err)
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

// addNested adds an object, or those in arrays and maps of any depth.
func addNested(value any, at string, out *collector) error {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		for i, item := range value {
			if err := addNested(item, fmt.Sprintf("%s[%d]", at, i), out); err != nil {
				return err
			}
		}
		return nil
	case map[string]any:
		if looksLikeObject(value) {
			break
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if err := addNested(value[key], at+"."+key, out); err != nil {
				return err
			}
		}
		return nil
	}
	if err := out.add(value); err != nil {
		return fmt.Errorf("%s: %w", at, err)
	}
	return nil
}

func looksLikeObject(value map[string]any) bool {
	_, hasVersion := value["apiVersion"].(string)
	_, hasKind := value["kind"].(string)
	return hasVersion || hasKind || value["metadata"] != nil
}

// importer serves imports from the source alone. To it, an absolute path begins at the source's root.
type importer struct {
	src    source
	libs   []string
	loaded map[string]jsonnet.Contents
}

func (i *importer) Import(from, given string) (jsonnet.Contents, string, error) {
	problem := fmt.Errorf("import %q is not in the source", given)
	for n, dir := range slices.Concat([]string{path.Dir(from)}, i.libs) {
		name, err := resolvePath(dir, given)
		if err != nil {
			if n == 0 {
				problem = err
			}
			continue
		}
		if contents, found := i.load(name); found {
			return contents, name, nil
		}
	}
	return jsonnet.Contents{}, "", problem
}

func (i *importer) load(name string) (jsonnet.Contents, bool) {
	if contents, found := i.loaded[name]; found {
		return contents, true
	}
	data, found := i.src.Read(name)
	if !found {
		return jsonnet.Contents{}, false
	}
	// Other files are for importstr and importbin, and stay as they are.
	if isJsonnetCode(name) {
		data = plainText(data)
	}
	i.loaded[name] = jsonnet.MakeContentsRaw(data)
	return i.loaded[name], true
}

// parseCall matches the functions that decode imported text. They keep the last value of a repeated key.
var parseCall = regexp.MustCompile(`\bparse(Yaml|Json)\b`)

// checkSeparators checks the imported YAML and JSON files, if the program may have made objects of them.
func (i *importer) checkSeparators() error {
	names := slices.Sorted(maps.Keys(i.loaded))
	if !slices.ContainsFunc(names, func(name string) bool { return !isYAMLOrJSON(name) && parseCall.Match(i.loaded[name].Data()) }) {
		return nil
	}
	for _, name := range names {
		if !isYAMLOrJSON(name) {
			continue
		}
		if err := checkSeparators(plainText(i.loaded[name].Data())); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func isJsonnetCode(name string) bool {
	return slices.Contains([]string{".jsonnet", ".libsonnet", ".json"}, strings.ToLower(path.Ext(name)))
}

var (
	// quotedToken matches where the parser quotes the token that it did not expect.
	quotedToken = regexp.MustCompile(`(?s)\((\w+), ".*"\)`)
	// quotesNothing matches code whose error holds only what its author put there, or the name of a variable.
	quotesNothing = regexp.MustCompile(`^(error|assert|std\.extVar)\b`)
	stringLiteral = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\|\|\|.*?\|\|\|`)
)

// explain gives the place and the cause of an error, without the code around it, which may be a Secret's.
func (i *importer) explain(name string, options *core.JsonnetOptions, err error) error {
	secrets := &redactor{}
	failure, atRunTime := errors.AsType[jsonnet.RuntimeError](err)
	if !atRunTime {
		return fmt.Errorf("evaluating %s: %w", name, secrets.clean(withoutTokens(err.Error())))
	}
	place := name
	for depth, frame := range slices.Backward(failure.StackTrace) {
		if _, isOurs := i.loaded[frame.Loc.FileName]; isOurs && frame.Loc.WithCode() {
			place = fmt.Sprintf("%s:%d", frame.Loc.FileName, frame.Loc.Begin.Line)
			// The standard library quotes its arguments. An error that the program raises is its author's to word.
			code := new(ast.SourceProvider).GetSnippet(frame.Loc)
			if depth < len(failure.StackTrace)-1 || strings.HasSuffix(code, ")") && !quotesNothing.MatchString(code) {
				secrets = i.secrets(options)
			}
			break
		}
	}
	return fmt.Errorf("%s: %w", place, secrets.clean(withoutTokens(failure.Msg)))
}

func withoutTokens(message string) string {
	return quotedToken.ReplaceAllString(message, "$1")
}

// secrets gathers all text that the program was given, as any of it may be bound for a Secret.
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
