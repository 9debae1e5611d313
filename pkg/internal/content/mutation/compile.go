package mutation

import (
	"cmp"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// These bound the memory of the compiled texts.
const (
	maxTexts     = 1000
	maxTextBytes = 4 << 20
)

// Check compiles the inline texts and the values of jsonPatches, which admission does not.
func Check(mutations []core.Mutation) field.ErrorList {
	var c compiler
	for i, mutation := range mutations {
		c.addMutation(i, &mutation)
	}
	return c.faults
}

type compiler struct {
	steps  []step
	reads  []expr.Path
	faults field.ErrorList

	texts, textBytes int
}

func pathOf(i int) *field.Path {
	return field.NewPath("mutations").Index(i)
}

// addMutation adds all but the text that from names.
func (c *compiler) addMutation(i int, mutation *core.Mutation) {
	if wave := mutation.WaveStrategy; wave != nil {
		c.add(step{at: pathOf(i), target: mutation.Target, change: assignWave(*wave)}, nil)
	}
	for j, operation := range mutation.Patches {
		patch, err := c.jsonPatch(operation)
		c.add(step{at: pathOf(i).Child("patches").Index(j), target: mutation.Target, change: patch, mayMove: true}, err)
	}
	for j, text := range mutation.Inline {
		merge, err := c.merge(mutation.Type, text)
		c.add(step{at: pathOf(i).Child("inline").Index(j), target: mutation.Target, change: merge}, err)
	}
}

func (c *compiler) addFrom(i int, mutation *core.Mutation, text string) {
	merge, err := c.merge(mutation.Type, text)
	secret := mutation.From.Kind == core.MutationFromSecret
	if secret {
		err = withhold(err)
	}
	c.add(step{at: pathOf(i).Child("from"), target: mutation.Target, change: merge, secret: secret}, err)
}

func (c *compiler) add(next step, err error) {
	if err != nil {
		c.faults = append(c.faults, field.Invalid(next.at, field.OmitValueType{}, err.Error()))
	}
	c.steps = append(c.steps, next)
}

func (c *compiler) count(text string) error {
	c.texts, c.textBytes = c.texts+1, c.textBytes+len(text)
	if c.texts > maxTexts || c.textBytes > maxTextBytes {
		return plainError(fmt.Sprintf("the mutations exceed the limit of %d templates and expressions, or of %d MiB in all", maxTexts, maxTextBytes>>20))
	}
	return nil
}

func (c *compiler) template(text string) (*expr.Template, error) {
	if err := c.count(text); err != nil {
		return nil, err
	}
	template, err := expr.NewTemplate(text)
	if err == nil {
		c.reads = append(c.reads, template.Reads...)
	}
	return template, err
}

// patches gives the maps to merge into one object, which may keep them.
type patches func(variables map[string]any) ([]map[string]any, error)

func (c *compiler) merge(kind core.MutationType, written string) (change, error) {
	compile, merge := c.yamlPatches, mergeJSON
	switch kind {
	case core.MutationCELTransform:
		compile = c.celPatches
	case core.MutationStrategicMergePatch:
		merge = Merge
	}
	evaluate, err := compile(text.Plain(written))
	return func(obj *unstructured.Unstructured, variables map[string]any) error {
		results, err := evaluate(variables)
		for i := 0; i < len(results) && err == nil; i++ {
			err = merge(obj, results[i])
		}
		return err
	}, err
}

func (c *compiler) yamlPatches(text string) (patches, error) {
	template, err := c.template(text)
	if err != nil {
		return nil, err
	}
	if !expr.IsTemplate(text) {
		constant, err := decodeYAML(text)
		return func(map[string]any) ([]map[string]any, error) { return copies(constant), nil }, err
	}
	return func(variables map[string]any) ([]map[string]any, error) {
		expanded, err := template.Expand(variables)
		if err != nil {
			return nil, err
		}
		return decodeYAML(expanded)
	}, nil
}

func (c *compiler) celPatches(text string) (patches, error) {
	if err := c.count(text); err != nil {
		return nil, err
	}
	expression, err := expr.NewMap(text, variableNames...)
	if err != nil {
		return nil, err
	}
	c.reads = append(c.reads, expression.Reads...)
	return func(variables map[string]any) ([]map[string]any, error) {
		patch, err := expression.Evaluate(variables)
		return []map[string]any{patch}, err
	}, nil
}

func assignWave(wave core.WaveStrategy) change {
	annotations := map[string]any{
		core.AnnotationSyncWave:     strconv.Itoa(int(wave.Wave)),
		core.AnnotationSyncStrategy: string(cmp.Or(wave.Strategy, core.WaitForApplied)),
	}
	if wave.Timeout != nil {
		annotations[core.AnnotationSyncTimeout] = wave.Timeout.Duration.String()
	}
	return func(obj *unstructured.Unstructured, _ map[string]any) error {
		return mergeJSON(obj, map[string]any{"metadata": map[string]any{"annotations": annotations}})
	}
}
