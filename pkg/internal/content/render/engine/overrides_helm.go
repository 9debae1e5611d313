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

// argoHelm is the helm block of an Application.
type argoHelm struct {
	ReleaseName             string         `json:"releaseName"`
	SkipCRDs                bool           `json:"skipCrds"`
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
		// Argo CD reads keys in any case, and its Image Updater writes this one so.
		LowerForceString bool `json:"forcestring"`
	} `json:"parameters"`
	FileParameters []struct {
		Name string `json:"name"`
		Path string `json:"path"`
	} `json:"fileParameters"`
}

// rank is the field of an Application that a layer of values stands for. A higher one wins.
type rank int

const (
	rankValueFiles rank = iota
	rankValues
	// rankReferences are ConfigMaps and Secrets, which an Application lacks and so no override replaces.
	rankReferences
	rankParameters
	rankFileParameters
)

func rankOf(values core.HelmValues) rank {
	switch {
	case values.File != nil || values.GitRepository != nil:
		return rankValueFiles
	case values.Inline != nil:
		return rankValues
	case values.Set == nil:
		return rankReferences
	case values.Set.FromFile == "":
		return rankParameters
	}
	return rankFileParameters
}

func (p *planner) overrideHelm(patch override) error {
	helm := p.content.Helm
	block := argoHelm{ReleaseName: helm.ReleaseName, SkipCRDs: helm.SkipCRDs}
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
	helm.ReleaseName, helm.SkipCRDs = block.ReleaseName, block.SkipCRDs

	has := func(key string) bool { _, found := patch[key]; return found }
	if has("valueFiles") {
		p.replaceValues(rankValueFiles, block.valueFiles())
	}
	if has("ignoreMissingValueFiles") {
		p.setOptional(block.IgnoreMissingValueFiles)
	}
	if has("values") || has("valuesObject") {
		inline, err := block.inline(patch["valuesObject"] == nil)
		if err != nil {
			return err
		}
		p.replaceValues(rankValues, inline)
	}
	if has("parameters") {
		p.replaceValues(rankParameters, block.parameters())
	}
	if has("fileParameters") {
		p.replaceValues(rankFileParameters, block.fileParameters())
	}
	return nil
}

// foreignPath matches a URL, and a path in another source of the Application.
var foreignPath = regexp.MustCompile(`^(\w+://|\$[\w-]+/)`)

var errForeignPath = errors.New("a URL or a $ref path is not supported here; list it in the Release")

func (a *argoHelm) check() error {
	if !slices.Contains([]string{"", "v3", "v4"}, a.Version) {
		return unsupported("version")
	}
	if a.PassCredentials {
		return unsupported("passCredentials")
	}
	isForeign := func(name string) bool {
		return foreignPath.MatchString(App{}.Values("").Expand(name))
	}
	if slices.ContainsFunc(a.ValueFiles, isForeign) {
		return fmt.Errorf("valueFiles: %w", errForeignPath)
	}
	for _, parameter := range a.FileParameters {
		if isForeign(parameter.Path) {
			return fmt.Errorf("fileParameters: %w", errForeignPath)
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

// parameters puts the strings last, as Helm applies --set-string after --set.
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

// replaceValues swaps the layers of a rank for others, which go before the first of a higher rank.
func (p *planner) replaceValues(replaced rank, layers []core.HelmValues) {
	p.values = slices.DeleteFunc(p.values, func(layer indexedValues) bool { return rankOf(layer.HelmValues) == replaced })
	at := slices.IndexFunc(p.values, func(layer indexedValues) bool { return rankOf(layer.HelmValues) > replaced })
	if at < 0 {
		at = len(p.values)
	}
	for i, layer := range layers {
		p.values = slices.Insert(p.values, at+i, indexedValues{HelmValues: layer})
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
