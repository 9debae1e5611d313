package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"
)

const getClusterSecrets = "kubectl get secrets -n argocd -l " + secretTypeLabel + "=cluster -o yaml"

// generate adds a member for each Application that the generators produce.
func (c *conversion) generate(secrets []*clusterSecret) {
	for i, g := range c.set.Spec.Generators {
		fldPath := specPath.Child("generators").Index(i)
		add := func(all []tree, override tree) {
			for _, parameters := range all {
				if matchesParameters(g.Selector, parameters) {
					c.members = append(c.members, &member{parameters: parameters, template: mergeTemplates(override, c.set.Spec.Template)})
				}
			}
		}
		for _, requirement := range g.Selector.MatchExpressions {
			if !slices.Contains([]string{"In", "NotIn", "Exists", "DoesNotExist"}, string(requirement.Operator)) {
				c.block(fldPath.Child("selector"), "%q is not an operator of a selector", requirement.Operator)
			}
		}
		if g.List != nil {
			add(c.listParameters(g.List.Elements, g.List.ElementsYAML, fldPath.Child("list")), g.List.Template)
		}
		if g.Clusters != nil {
			add(c.clusterParameters(g.Clusters, secrets, fldPath.Child("clusters")), g.Clusters.Template)
		}
	}
}

func (c *conversion) listParameters(elements []tree, elementsYAML string, fldPath *field.Path) (all []tree) {
	for i, element := range elements {
		if c.set.Spec.GoTemplate {
			all = append(all, element)
			continue
		}
		parameters := tree{}
		for key, value := range element {
			if values, isMap := value.(tree); isMap && key == "values" {
				for name, value := range values {
					parameters["values."+name] = value
				}
			} else {
				parameters[key] = value
			}
		}
		for _, key := range slices.Sorted(maps.Keys(parameters)) {
			if _, isString := parameters[key].(string); !isString {
				c.block(fldPath.Child("elements").Index(i).Child(key), "must be a string unless goTemplate is true; put the value in quotes")
			}
		}
		all = append(all, parameters)
	}
	var more []tree
	if err := yaml.Unmarshal([]byte(elementsYAML), &more); err != nil {
		c.block(fldPath.Child("elementsYaml"), "must be a YAML list of mappings")
	}
	return append(all, more...)
}

func (c *conversion) clusterParameters(g *clustersGenerator, secrets []*clusterSecret, fldPath *field.Path) (all []tree) {
	selector, err := metav1.LabelSelectorAsSelector(&g.Selector)
	switch {
	case err != nil:
		c.block(fldPath.Child("selector"), "%v", err)
		return nil
	case g.FlatList:
		c.block(fldPath.Child("flatList"), "it makes one Application for all clusters, but a Fleet has one member for each")
		return nil
	case len(secrets) == 0 && !selector.Empty():
		c.block(fldPath, "the input has no cluster Secrets to select from; add the output of: %s", getClusterSecrets)
		return nil
	case len(secrets) == 0:
		c.warn(fldPath, "the input has no cluster Secrets, so the Fleet deploys only to Argo CD's own cluster; if there are others, add the output of: %s", getClusterSecrets)
	}
	c.warn(fldPath, "a cluster that you add later gets no member until you create a Cluster for it, with the same labels and metadata keys as the printed Clusters")

	// Argo CD's own cluster needs no Secret, but then has no labels that a selector could match.
	addLocal := selector.Empty()
	for _, secret := range secrets {
		if !selector.Matches(labels.Set(secret.Labels)) {
			continue
		}
		name, server := cmp.Or(secret.StringData.Name, string(secret.Data.Name)), cmp.Or(secret.StringData.Server, string(secret.Data.Server))
		addLocal = addLocal && server != localServer
		parameters := tree{"name": name, "nameNormalized": normalizeName(name), "server": server, "project": cmp.Or(secret.StringData.Project, string(secret.Data.Project))}
		metadata := tree{}
		for key, entries := range map[string]map[string]string{"labels": secret.Labels, "annotations": secret.Annotations} {
			if len(entries) > 0 {
				metadata[key] = entries
			}
		}
		c.setNested(parameters, "metadata", metadata)
		all = append(all, parameters)
	}
	if addLocal {
		all = append(all, tree{"name": localName, "nameNormalized": localName, "server": localServer, "project": ""})
	}
	for _, parameters := range all {
		values := map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(g.Values)) {
			values[key] = c.expandText(g.Values[key], parameters, fldPath.Child("values").Key(key))
		}
		if len(values) > 0 {
			c.setNested(parameters, "values", values)
		}
	}
	return all
}

// setNested adds a map to the parameters. Without goTemplate, each of its entries is a parameter with dots in its name.
func (c *conversion) setNested(parameters tree, key string, value any) {
	if c.set.Spec.GoTemplate {
		parameters[key] = value
	} else {
		flatten(key, value, func(name, text string) { parameters[name] = text })
	}
}

func flatten(name string, value any, visit func(name, text string)) {
	child := func(key any) string { return strings.TrimPrefix(fmt.Sprint(name, ".", key), ".") }
	switch value := value.(type) {
	case tree:
		for key, item := range value {
			flatten(child(key), item, visit)
		}
	case map[string]string:
		for key, item := range value {
			visit(child(key), item)
		}
	case []any:
		for i, item := range value {
			flatten(child(i), item, visit)
		}
	default:
		visit(name, fmt.Sprint(value))
	}
}

// matchesParameters does not use labels.Selector, because the values can be URLs, which are not valid label values.
func matchesParameters(selector metav1.LabelSelector, parameters tree) bool {
	flat := map[string]string{}
	flatten("", parameters, func(name, text string) { flat[name] = text })
	for key, want := range selector.MatchLabels {
		if got, found := flat[key]; !found || got != want {
			return false
		}
	}
	return !slices.ContainsFunc(selector.MatchExpressions, func(requirement metav1.LabelSelectorRequirement) bool {
		value, found := flat[requirement.Key]
		isListed := found && slices.Contains(requirement.Values, value)
		return !map[metav1.LabelSelectorOperator]bool{
			metav1.LabelSelectorOpIn: isListed, metav1.LabelSelectorOpNotIn: !isListed,
			metav1.LabelSelectorOpExists: found, metav1.LabelSelectorOpDoesNotExist: !found,
		}[requirement.Operator]
	})
}

// mergeTemplates fills the empty fields of a generator's template from the ApplicationSet's template. Lists are not merged.
func mergeTemplates(override, base tree) tree {
	merged := tree{}
	maps.Copy(merged, base)
	for key, value := range override {
		switch value := value.(type) {
		case tree:
			// Argo CD stores valuesObject as bytes, and so does not merge it.
			if inBase, isMap := base[key].(tree); isMap && key != "valuesObject" {
				merged[key] = mergeTemplates(value, inBase)
			} else {
				merged[key] = value
			}
		case []any:
			if len(value) > 0 {
				merged[key] = value
			}
		default:
			if value != nil && value != "" && value != false {
				merged[key] = value
			}
		}
	}
	return merged
}
