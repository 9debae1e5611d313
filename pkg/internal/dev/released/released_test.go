// Package released tests that no part of the released API has been removed or changed. The API consists of exported Go names,
// API fields, commands, and flags with their defaults. testdata/api.txt lists the released API.
package released

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/cmd/apiserver"
	"github.com/convoy-release/convoy/pkg/cmd/controllermanager"
	"github.com/convoy-release/convoy/pkg/cmd/hookexecutor"
	"github.com/convoy-release/convoy/pkg/cmd/kubectlconvoy"
	"github.com/convoy-release/convoy/pkg/cmd/sandbox"
	"github.com/convoy-release/convoy/pkg/cmd/webhook"
	clientscheme "github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
)

const (
	listFile = "testdata/api.txt"
	pkgDir   = "../../.."
)

var release = flag.Bool("release", false, "Add the new parts of the API to "+listFile+". Existing lines are never removed.")

// machineDefaults are the flags whose defaults depend on the machine.
var machineDefaults = sets.New("cache-dir", "render-workers", "chart")

// api contains one line for each part of the API that users may depend on.
type api struct{ sets.Set[string] }

func (a api) add(format string, args ...any) { a.Insert(fmt.Sprintf(format, args...)) }

func TestTheReleasedAPIStillExists(t *testing.T) {
	current := api{sets.New[string]()}
	for _, dir := range []string{"apis", "generated", "cmd"} {
		require.NoError(t, fs.WalkDir(os.DirFS(pkgDir), dir, current.addFile))
	}
	for _, command := range []*cobra.Command{
		apiserver.NewCommand(), controllermanager.NewCommand(), hookexecutor.NewCommand(), kubectlconvoy.NewCommand(), sandbox.NewCommand(), webhook.NewCommand(),
	} {
		current.addCommand(command)
	}

	current.addComparableTypes(t)

	content, err := os.ReadFile(listFile)
	require.NoError(t, err)
	released := sets.New(strings.Split(string(content), "\n")...).Delete("")
	assert.Empty(t, strings.Join(sets.List(released.Difference(current.Set)), "\n"), "these parts of the released API were removed or changed")
	if *release {
		require.NoError(t, os.WriteFile(listFile, []byte(strings.Join(sets.List(released.Union(current.Set)), "\n")+"\n"), 0o644))
	}
}

// addComparableTypes adds the API types that a program can compare with ==. A new slice or map in such a type breaks that program.
func (a api) addComparableTypes(t *testing.T) {
	seen := sets.New[reflect.Type]()
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		_, pkg, isOurs := strings.Cut(typ.PkgPath(), "/convoy/pkg/")
		switch kind := typ.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
			visit(typ.Elem())
		case kind == reflect.Struct && isOurs && !seen.Has(typ):
			seen.Insert(typ)
			if typ.Comparable() {
				a.add("%s type %s is comparable", pkg, typ.Name())
			}
			for field := range typ.Fields() {
				visit(field.Type)
			}
		}
	}
	scheme := runtime.NewScheme()
	require.NoError(t, clientscheme.AddToScheme(scheme))
	for _, typ := range scheme.AllKnownTypes() {
		visit(typ)
	}
}

func (a api) addCommand(command *cobra.Command) {
	path := command.CommandPath()
	a.add("command %s", path)
	for _, alias := range command.Aliases {
		a.add("command %s alias %s", path, alias)
	}
	command.LocalFlags().VisitAll(func(f *pflag.Flag) {
		a.add("command %s --%s %s", path, f.Name, f.Value.Type())
		if f.Shorthand != "" {
			a.add("command %s --%s is -%s", path, f.Name, f.Shorthand)
		}
		if !machineDefaults.Has(f.Name) {
			a.add("command %s --%s defaults to %q", path, f.Name, f.DefValue)
		}
	})
	for _, child := range command.Commands() {
		a.addCommand(child)
	}
}

// addFile adds the exported declarations of a Go file. It skips the generated methods of the API types, because those methods
// are derived from the types.
func (a api) addFile(path string, _ fs.DirEntry, err error) error {
	name := filepath.Base(path)
	if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "zz_") || strings.HasPrefix(name, "generated.") {
		return err
	}
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkgDir, path), nil, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	pkg := filepath.Dir(path)
	ast.FileExports(file)
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if receiver := typesOf(decl.Recv); receiver == "" || ast.IsExported(strings.TrimPrefix(receiver, "*")) {
				a.add("%s func %s%s", pkg, strings.TrimPrefix(receiver+"."+decl.Name.Name, "."), describe(decl.Type))
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				a.addSpec(pkg, decl.Tok, spec)
			}
		}
	}
	return nil
}

func (a api) addSpec(pkg string, kind token.Token, spec ast.Spec) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		for i, name := range spec.Names {
			if kind == token.CONST && i < len(spec.Values) {
				a.add("%s const %s = %s", pkg, name, types.ExprString(spec.Values[i]))
			} else {
				a.add("%s %s %s", pkg, kind, name)
			}
		}
	case *ast.TypeSpec:
		a.add("%s type %s", pkg, spec.Name)
		switch definition := spec.Type.(type) {
		case *ast.StructType:
			a.addMembers(pkg, spec.Name, definition.Fields)
		case *ast.InterfaceType:
			a.addMembers(pkg, spec.Name, definition.Methods)
		default:
			a.add("%s type %s %s", pkg, spec.Name, describe(definition))
		}
	}
}

func (a api) addMembers(pkg string, owner *ast.Ident, members *ast.FieldList) {
	for _, member := range members.List {
		description := describe(member.Type)
		if member.Tag != nil {
			description += " json:" + reflect.StructTag(strings.Trim(member.Tag.Value, "`")).Get("json")
		}
		if len(member.Names) == 0 {
			a.add("%s type %s embeds %s", pkg, owner, description)
		}
		for _, name := range member.Names {
			a.add("%s type %s.%s %s", pkg, owner, name, description)
		}
	}
}

// describe formats a type. It omits the names of parameters, because renaming a parameter is a compatible change.
func describe(expression ast.Expr) string {
	if function, ok := expression.(*ast.FuncType); ok {
		return fmt.Sprintf("(%s) (%s)", typesOf(function.Params), typesOf(function.Results))
	}
	return types.ExprString(expression)
}

func typesOf(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	var all []string
	for _, field := range fields.List {
		for range max(len(field.Names), 1) {
			all = append(all, describe(field.Type))
		}
	}
	return strings.Join(all, ", ")
}
