package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// argoHelm is the helm block of an Argo CD Application.
type argoHelm struct {
	ReleaseName             string         `json:"releaseName"`
	SkipCRDs                bool           `json:"skipCrds"`
	SkipSchemaValidation    bool           `json:"skipSchemaValidation"`
	Version                 string         `json:"version"`
	PassCredentials         bool           `json:"passCredentials"`
	IgnoreMissingValueFiles bool           `json:"ignoreMissingValueFiles"`
	ValueFiles              []string       `json:"valueFiles"`
	Values                  string         `json:"values"`
	ValuesObject            map[string]any `json:"valuesObject"`
	Parameters              []struct {
		Name        string `json:"name"`
		Value       string `json:"value"`
		ForceString bool   `json:"forceString"`
		// Argo CD ignores the case of keys, and Argo CD Image Updater writes this key in lower case.
		LowerForceString bool `json:"forcestring"`
	} `json:"parameters"`
	FileParameters []struct {
		Name string `json:"name"`
		Path string `json:"path"`
	} `json:"fileParameters"`
}

// precedence identifies the field of an Argo CD Application that a layer of values corresponds to. Values with a higher
// precedence override values with a lower precedence.
type precedence int

const (
	precedenceValueFiles precedence = iota
	precedenceValues
	// precedenceReferences is for ConfigMaps and Secrets. An Application has no such field, so no override replaces these layers.
	precedenceReferences
	precedenceParameters
	precedenceFileParameters
)

func precedenceOf(values core.HelmValues) precedence {
	switch {
	case values.File != nil || values.GitRepository != nil:
		return precedenceValueFiles
	case values.Inline != nil:
		return precedenceValues
	case values.Set == nil:
		return precedenceReferences
	case values.Set.FromFile == "":
		return precedenceParameters
	}
	return precedenceFileParameters
}

func (p *planner) overrideHelm(patch override) error {
	helm := p.content.Helm
	block := argoHelm{ReleaseName: helm.ReleaseName, SkipCRDs: helm.SkipCRDs, SkipSchemaValidation: helm.SkipSchemaValidation}
	for _, layer := range p.values {
		if layer.File != nil && layer.File.Optional || layer.GitRepository != nil && layer.GitRepository.Optional {
			block.IgnoreMissingValueFiles = true
		}
		if layer.Inline != nil {
			if err := mergeInline(&block.ValuesObject, layer.Inline.Raw); err != nil {
				return err
			}
		}
	}
	if err := mergeInto(&block, patch); err != nil {
		return err
	}
	if err := block.check(); err != nil {
		return err
	}
	helm.ReleaseName, helm.SkipCRDs, helm.SkipSchemaValidation = block.ReleaseName, block.SkipCRDs, block.SkipSchemaValidation

	has := func(key string) bool { _, found := patch[key]; return found }
	if has("valueFiles") {
		p.replaceValues(precedenceValueFiles, block.valueFiles())
	}
	if has("ignoreMissingValueFiles") {
		p.setOptional(block.IgnoreMissingValueFiles)
	}
	if has("values") || has("valuesObject") {
		inline, err := block.inline(patch["valuesObject"] == nil)
		if err != nil {
			return err
		}
		p.replaceValues(precedenceValues, inline)
	}
	if has("parameters") {
		p.replaceValues(precedenceParameters, block.parameters())
	}
	if has("fileParameters") {
		p.replaceValues(precedenceFileParameters, block.fileParameters())
	}
	return nil
}

// externalPath matches a URL, or a $ref path that points into another source of the Application.
var externalPath = regexp.MustCompile(`^(\w+://|\$[\w-]+/)`)

var errExternalPath = errors.New("a URL or a $ref path is not supported in an override file; add the file to the Release's helm.values instead")

func (a *argoHelm) check() error {
	if !slices.Contains([]string{"", "v3", "v4"}, a.Version) {
		return unsupported("version")
	}
	if a.PassCredentials {
		return unsupported("passCredentials")
	}
	isExternal := func(name string) bool {
		return externalPath.MatchString(App{}.Values("").Expand(name))
	}
	if slices.ContainsFunc(a.ValueFiles, isExternal) {
		return fmt.Errorf("valueFiles: %w", errExternalPath)
	}
	for _, parameter := range a.FileParameters {
		if isExternal(parameter.Path) {
			return fmt.Errorf("fileParameters: %w", errExternalPath)
		}
	}
	return nil
}

func (a *argoHelm) valueFiles() []core.HelmValues {
	var layers []core.HelmValues
	for _, name := range a.ValueFiles {
		layers = append(layers, core.HelmValues{Type: core.ValuesFile, File: &core.FileValues{Path: name, Optional: a.IgnoreMissingValueFiles}})
	}
	return layers
}

func (a *argoHelm) inline(fromText bool) ([]core.HelmValues, error) {
	values := a.ValuesObject
	if fromText {
		var err error
		if values, err = parseValues([]byte(a.Values)); err != nil {
			return nil, fmt.Errorf("values: %w", err)
		}
	}
	raw, err := json.Marshal(values)
	return []core.HelmValues{{Type: core.ValuesInline, Inline: &runtime.RawExtension{Raw: raw}}}, err
}

// parameters returns a layer for each parameter. The parameters with forceString come last, because Helm applies
// --set-string after --set.
func (a *argoHelm) parameters() []core.HelmValues {
	byForce := map[bool][]core.HelmValues{}
	for _, parameter := range a.Parameters {
		set := &core.SetValue{Name: parameter.Name, Value: parameter.Value, ForceString: parameter.ForceString || parameter.LowerForceString}
		byForce[set.ForceString] = append(byForce[set.ForceString], core.HelmValues{Type: core.ValuesSet, Set: set})
	}
	return append(byForce[false], byForce[true]...)
}

func (a *argoHelm) fileParameters() []core.HelmValues {
	var layers []core.HelmValues
	for _, parameter := range a.FileParameters {
		layers = append(layers, core.HelmValues{Type: core.ValuesSet, Set: &core.SetValue{Name: parameter.Name, FromFile: parameter.Path}})
	}
	return layers
}

// replaceValues removes all layers that have the given precedence, and inserts the new layers before the first
// layer that has a higher precedence.
func (p *planner) replaceValues(replaced precedence, layers []core.HelmValues) {
	p.values = slices.DeleteFunc(p.values, func(layer indexedValues) bool { return precedenceOf(layer.HelmValues) == replaced })
	position := slices.IndexFunc(p.values, func(layer indexedValues) bool { return precedenceOf(layer.HelmValues) > replaced })
	if position < 0 {
		position = len(p.values)
	}
	for i, layer := range layers {
		p.values = slices.Insert(p.values, position+i, indexedValues{HelmValues: layer})
	}
}

func (p *planner) setOptional(optional bool) {
	for _, layer := range p.values {
		if layer.File != nil {
			layer.File.Optional = optional
		}
		if layer.GitRepository != nil {
			layer.GitRepository.Optional = optional
		}
	}
}
