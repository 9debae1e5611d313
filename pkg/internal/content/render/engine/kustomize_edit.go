package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
	"github.com/convoy-release/convoy/pkg/internal/content/render/option"
)

func expandKustomize(content *core.KustomizeContent, variables buildvar.Values) {
	for i, image := range content.Images {
		content.Images[i] = variables.Expand(image)
	}
	for key, value := range content.CommonLabels {
		content.CommonLabels[key] = variables.Expand(value)
	}
	if content.CommonAnnotationsEnvsubst {
		for key, value := range content.CommonAnnotations {
			content.CommonAnnotations[key] = variables.Expand(value)
		}
	}
}

// editKustomization applies each option in the same way as "kustomize edit", which is what Argo CD runs.
func editKustomization(k *types.Kustomization, content *core.KustomizeContent) error {
	k.NamePrefix = cmp.Or(content.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(content.NameSuffix, k.NameSuffix)
	k.Namespace = cmp.Or(content.TargetNamespace, content.Namespace, k.Namespace)
	for _, patch := range content.Patches {
		k.Patches = append(k.Patches, types.Patch{
			Path: patch.Path, Patch: patch.Patch, Target: selectorOf(patch.Target),
			Options: &types.PatchArgs{AllowNameChange: patch.Options["allowNameChange"], AllowKindChange: patch.Options["allowKindChange"]},
		})
	}
	for _, component := range content.Components {
		if !slices.Contains(k.Components, component) {
			k.Components = append(k.Components, component)
		}
	}
	return cmp.Or(
		setImages(k, content.Images),
		setReplicas(k, content.Replicas),
		addLabels(k, content),
		addPairs(&k.CommonAnnotations, content.CommonAnnotations, content.ForceCommonAnnotations, "annotation", "forceCommonAnnotations"),
	)
}

func selectorOf(target *core.KustomizeSelector) *types.Selector {
	if target == nil {
		return nil
	}
	return &types.Selector{
		ResId:         resid.ResId{Gvk: resid.Gvk{Group: target.Group, Version: target.Version, Kind: target.Kind}, Name: target.Name, Namespace: target.Namespace},
		LabelSelector: target.LabelSelector, AnnotationSelector: target.AnnotationSelector,
	}
}

func setImages(k *types.Kustomization, images []string) error {
	if len(images) == 0 {
		return nil
	}
	byName := map[string]types.Image{}
	for _, image := range slices.Backward(k.Images) {
		byName[image.Name] = image
	}
	orExisting := func(given, existing string) string {
		if given == "*" {
			return existing
		}
		return given
	}
	for _, text := range images {
		image, err := option.ParseImage(text)
		if err != nil {
			return fmt.Errorf("image %q %w", text, err)
		}
		old := byName[image.Name]
		byName[image.Name] = types.Image{
			Name: image.Name, NewName: orExisting(image.NewName, old.NewName), NewTag: orExisting(image.Tag, old.NewTag), Digest: orExisting(image.Digest, old.Digest),
		}
	}
	// Sort the entries, because their order matters if one entry renames an image to the name in another entry.
	k.Images = slices.SortedFunc(maps.Values(byName), func(a, b types.Image) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

func setReplicas(k *types.Kustomization, replicas []core.KustomizeReplicas) error {
	for _, wanted := range replicas {
		count, err := option.Count(wanted.Count)
		if err != nil {
			return fmt.Errorf("the replica count of %q %w", wanted.Name, err)
		}
		k.Replicas = slices.DeleteFunc(k.Replicas, func(old types.Replica) bool { return old.Name == wanted.Name })
		k.Replicas = append(k.Replicas, types.Replica{Name: wanted.Name, Count: count})
	}
	return nil
}

func addLabels(k *types.Kustomization, content *core.KustomizeContent) error {
	pairs := &k.CommonLabels //nolint:staticcheck // "kustomize edit" still writes this field.
	if content.LabelWithoutSelector && len(content.CommonLabels) > 0 {
		index := slices.IndexFunc(k.Labels, func(group types.Label) bool {
			return !group.IncludeSelectors && group.IncludeTemplates == content.LabelIncludeTemplates
		})
		if index < 0 {
			index, k.Labels = len(k.Labels), append(k.Labels, types.Label{IncludeTemplates: content.LabelIncludeTemplates})
		}
		pairs = &k.Labels[index].Pairs
	}
	return addPairs(pairs, content.CommonLabels, content.ForceCommonLabels, "label", "forceCommonLabels")
}

func addPairs(to *map[string]string, pairs map[string]string, force bool, noun, forceField string) error {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if _, exists := (*to)[key]; exists && !force {
			return fmt.Errorf("the kustomization already sets the %s %q; set %s to overwrite it", noun, key, forceField)
		}
		if *to == nil {
			*to = map[string]string{}
		}
		(*to)[key] = pairs[key]
	}
	return nil
}
