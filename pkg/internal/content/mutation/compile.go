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

// These limits bound the memory that the compiled templates and expressions use.
const (
	maxTexts     = 1000
	maxTextBytes = 4 << 20
)

// Check compiles the inline templates and expressions and the values of jsonPatch operations, and returns all errors. The API
// server does not compile them during admission.
func Check(mutations []core.Mutation) field.ErrorList {
	var c compiler
	for i, mutation := range mutations {
		c.addMutation(i, &mutation)
	}
	return c.errs
}

// compiler turns mutations into steps. It collects all errors, and the variables that the mutations read.
type compiler struct {
	steps []step
	reads []expr.Path
	errs  field.ErrorList

	texts, textBytes int
}

func pathOf(i int) *field.Path {
	return field.NewPath("mutations").Index(i)
}

// addMutation adds the steps of a mutation, except the step for its "from" field, which addFrom adds.
func (c *compiler) addMutation(i int, mutation *core.Mutation) {
	if wave := mutation.WaveStrategy; wave != nil {
		c.add(step{fieldPath: pathOf(i), target: mutation.Target, change: assignWave(*wave)}, nil)
	}
	for j, operation := range mutation.Patches {
		patch, err := c.jsonPatch(operation)
		c.add(step{fieldPath: pathOf(i).Child("patches").Index(j), target: mutation.Target, change: patch, mayRename: true}, err)
	}
	for j, text := range mutation.Inline {
		merge, err := c.merge(mutation.Type, text)
		c.add(step{fieldPath: pathOf(i).Child("inline").Index(j), target: mutation.Target, change: merge}, err)
	}
}

func (c *compiler) addFrom(i int, mutation *core.Mutation, text string) {
	merge, err := c.merge(mutation.Type, text)
	secret := mutation.From.Kind == core.MutationFromSecret
	if secret {
		err = redactError(err)
	}
	c.add(step{fieldPath: pathOf(i).Child("from"), target: mutation.Target, change: merge, secret: secret}, err)
}

func (c *compiler) add(next step, err error) {
	if err != nil {
		c.errs = append(c.errs, field.Invalid(next.fieldPath, field.OmitValueType{}, err.Error()))
	}
	c.steps = append(c.steps, next)
}

func (c *compiler) checkLimits(text string) error {
	c.texts, c.textBytes = c.texts+1, c.textBytes+len(text)
	if c.texts > maxTexts || c.textBytes > maxTextBytes {
		return safeError(fmt.Sprintf("the mutations exceed the limit of %d templates and expressions, or of %d MiB in total", maxTexts, maxTextBytes>>20))
	}
	return nil
}

func (c *compiler) template(text string) (*expr.Template, error) {
	if err := c.checkLimits(text); err != nil {
		return nil, err
	}
	template, err := expr.NewTemplate(text)
	if err == nil {
		c.reads = append(c.reads, template.Reads...)
	}
	return template, err
}

// patchFunc returns the patches to merge into one object. Each call returns new maps, so the object may keep references to them.
type patchFunc func(variables map[string]any) ([]map[string]any, error)

func (c *compiler) merge(kind core.MutationType, rawText string) (change, error) {
	compile, merge := c.yamlPatches, mergeJSON
	switch kind {
	case core.MutationCELTransform:
		compile = c.celPatches
	case core.MutationStrategicMergePatch:
		merge = Merge
	}
	evaluate, err := compile(text.Normalize(rawText))
	return func(obj *unstructured.Unstructured, variables map[string]any) error {
		results, err := evaluate(variables)
		for i := 0; i < len(results) && err == nil; i++ {
			err = merge(obj, results[i])
		}
		return err
	}, err
}

func (c *compiler) yamlPatches(text string) (patchFunc, error) {
	template, err := c.template(text)
	if err != nil {
		return nil, err
	}
	if !expr.IsTemplate(text) {
		constant, err := decodeYAML(text)
		return func(map[string]any) ([]map[string]any, error) { return deepCopyAll(constant), nil }, err
	}
	return func(variables map[string]any) ([]map[string]any, error) {
		expanded, err := template.Expand(variables)
		if err != nil {
			return nil, err
		}
		return decodeYAML(expanded)
	}, nil
}

func (c *compiler) celPatches(text string) (patchFunc, error) {
	if err := c.checkLimits(text); err != nil {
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
