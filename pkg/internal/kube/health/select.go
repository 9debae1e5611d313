package health

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
)

// SelectedRules returns the rules of the HealthRuleSets that a Release selects, and then those of the GlobalHealthRuleSets.
// The sets of each kind are sorted by name. The caller must not change the rules.
func SelectedRules(ctx context.Context, reader client.Reader, release *core.Release) (Rules, error) {
	var local extensions.HealthRuleSetList
	var global extensions.GlobalHealthRuleSetList
	assessment := release.Spec.HealthAssessment
	if err := cmp.Or(
		listSelected(ctx, reader, &local, assessment.LocalRuleSetSelector, release.Namespace),
		listSelected(ctx, reader, &global, assessment.GlobalRuleSetSelector, ""),
	); err != nil {
		return nil, err
	}
	slices.SortFunc(local.Items, func(a, b extensions.HealthRuleSet) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(global.Items, func(a, b extensions.GlobalHealthRuleSet) int { return cmp.Compare(a.Name, b.Name) })
	var rules Rules
	for _, set := range local.Items {
		rules = append(rules, set.Spec.Rules...)
	}
	for _, set := range global.Items {
		rules = append(rules, set.Spec.Rules...)
	}
	return rules, nil
}

func listSelected(ctx context.Context, reader client.Reader, list client.ObjectList, selector *metav1.LabelSelector, namespace string) error {
	if selector == nil {
		return nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return err
	}
	return reader.List(ctx, list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: parsed}, client.UnsafeDisableDeepCopy)
}
