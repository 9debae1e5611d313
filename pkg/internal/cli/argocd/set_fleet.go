package argocd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// manualStage has the members whose Applications Argo CD syncs only on request.
const manualStage = "manual"

// buildFleet converts the template, and stores the values of its expressions in the Clusters.
func (c *conversion) buildFleet() {
	general := c.generalize(column(c.members, func(m *member) any { return m.template }), templatePath)
	if len(c.blockers) > 0 {
		return
	}
	// The messages of this translation are not used. The members have reported theirs, and verify finds any other problem.
	t, _ := c.translate(general)
	if t == nil {
		return
	}
	// The ApplicationSet's own labels and annotations are read like an Application's, to find a parent app that manages it.
	own := &translation{importer: &importer{namespace: c.namespace}, app: &application{ObjectMeta: c.set.ObjectMeta}}
	c.fleet = &core.Fleet{
		TypeMeta:   metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Fleet"},
		ObjectMeta: own.metadata(),
		Spec:       core.FleetSpec{ClusterSelector: &metav1.LabelSelector{MatchLabels: map[string]string{setLabel: c.set.Name}}},
	}
	delete(c.fleet.Labels, core.LabelProject)
	for _, notice := range own.Notices {
		c.record(&c.Notices, strings.TrimPrefix(notice, fmt.Sprintf("Application %q: ", c.set.Name)))
	}
	for _, manager := range own.managers {
		c.warn(metadataPath, "%s manages this ApplicationSet and would restore it; see the migration steps", manager)
	}
	c.managers = own.managers

	converted := rewriteStrings(asTree(templateOf(t.release)), templatePath, nil, func(text string, _ *field.Path) string { return c.asGoTemplate(text) })
	// Only strings have changed, so the result is still a template.
	data, _ := json.Marshal(converted)
	utilruntime.Must(json.Unmarshal(data, &c.fleet.Spec.Template))
	c.fleet.Spec.Template.Metadata.Labels[buildvar.LabelAppName] = "{{ .cluster.name }}"
	if strings.Contains(string(data), "ARGOCD_APP_SOURCE_TARGET_REVISION") {
		c.block(templatePath, "it uses $ARGOCD_APP_SOURCE_TARGET_REVISION, which in a member is the commit or version of the candidate; replace the variable with its value")
	}
}

func templateOf(release *core.Release) *core.FleetTemplate {
	template := &core.FleetTemplate{Metadata: core.FleetTemplateMetadata{Labels: release.Labels, Annotations: release.Annotations}, Spec: release.Spec}
	template.Spec.ClusterRef = core.Reference{}
	return template
}

func asTree(template *core.FleetTemplate) (decoded any) {
	// A template always encodes, and its JSON always decodes.
	data, _ := json.Marshal(template)
	utilruntime.Must(utiljson.Unmarshal(data, &decoded))
	return decoded
}

// asGoTemplate replaces the markers in a text with references to the Clusters' metadata, and escapes the rest.
func (c *conversion) asGoTemplate(text string) string {
	var result strings.Builder
	markers := markerPattern.FindAllStringSubmatch(text, -1)
	for i, literal := range markerPattern.Split(text, -1) {
		literal = strings.ReplaceAll(literal, "{{", `{{ "{{" }}`)
		if i == len(markers) {
			result.WriteString(literal)
			break
		}
		if before, found := strings.CutSuffix(literal, "{"); found {
			literal = before + `{{ "{" }}`
		}
		result.WriteString(literal)
		index, err := strconv.Atoi(markers[i][1])
		if err != nil || index >= len(c.keys) {
			// The user's own text looks like a marker.
			result.WriteString(markers[i][0])
			continue
		}
		key := c.keys[index]
		result.WriteString("{{ .cluster." + key.name + " }}")
		for j, m := range c.members {
			if m.cluster.Spec.Metadata == nil {
				m.cluster.Spec.Metadata = map[string]string{}
			}
			m.cluster.Spec.Metadata[key.name] = key.values[j]
		}
	}
	return result.String()
}

// buildStages converts the steps of a RollingSync. A step selects Applications by their labels, so the Clusters get those labels.
func (c *conversion) buildStages() {
	stepsPath, rollout := specPath.Child("strategy", "rollingSync", "steps"), &c.fleet.Spec.Rollout
	addManualStage := func(name string, selector *metav1.LabelSelector, fldPath *field.Path, what string) {
		rollout.Stages = append(rollout.Stages, core.FleetStage{Name: name, ClusterSelector: selector, Approval: &core.ApprovalSpec{}})
		c.warn(fldPath, "Argo CD syncs %s only on request, so the stage %q waits for an approval from another user than the one who applies the Fleet; "+
			"to deploy without one, remove the stage's approval", what, name)
	}
	if !c.set.isRolling() {
		if slices.ContainsFunc(c.members, func(m *member) bool { return m.isManual }) {
			addManualStage(manualStage, &metav1.LabelSelector{}, templatePath.Child("spec", "syncPolicy", "automated"), "the Applications")
		}
		return
	}
	remaining := slices.Clone(c.members)
	for i, step := range c.set.Spec.Strategy.RollingSync.Steps {
		fldPath, selector := stepsPath.Index(i), &metav1.LabelSelector{MatchExpressions: step.MatchExpressions}
		compiled, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil {
			c.block(fldPath.Child("matchExpressions"), "%v", err)
			continue
		}
		for _, requirement := range step.MatchExpressions {
			if requirement.Operator != metav1.LabelSelectorOpIn && requirement.Operator != metav1.LabelSelectorOpNotIn {
				c.block(fldPath.Child("matchExpressions"), "Argo CD supports only the operators In and NotIn, not %s", requirement.Operator)
			}
			for _, m := range c.members {
				if value, found := m.labels[requirement.Key]; found {
					m.cluster.Labels[requirement.Key] = value
				}
			}
		}
		limit, err := intstr.GetScaledValueFromIntOrPercent(cmp.Or(step.MaxUpdate, new(intstr.FromString("100%"))), 100, false)
		if err != nil || limit < 0 || limit > 100 && step.MaxUpdate.Type == intstr.String {
			c.block(fldPath.Child("maxUpdate"), "must be a number without quotes that is not negative, or a percentage from 0%% to 100%%")
		}
		before := len(remaining)
		if remaining = slices.DeleteFunc(remaining, func(m *member) bool { return compiled.Matches(labels.Set(m.labels)) }); len(remaining) == before {
			c.warn(fldPath, "the step has no Application that an earlier step does not have, and was left out, because an empty stage stops a rollout")
			continue
		}
		if name := fmt.Sprint("step-", i+1); limit == 0 {
			// This is how a RollingSync waits for a person: the later steps go on when someone has synced these Applications.
			addManualStage(name, selector, fldPath.Child("maxUpdate"), "the Applications of a step with a limit of 0")
		} else {
			rollout.Stages = append(rollout.Stages, core.FleetStage{Name: name, ClusterSelector: selector, MaxParallel: step.MaxUpdate})
		}
	}
	if len(remaining) > 0 {
		names := column(remaining, func(m *member) string { return m.cluster.Name })
		addManualStage(manualStage, &metav1.LabelSelector{}, stepsPath, "the Applications that no step selects ("+text.List(names)+")")
	}
}

// verify checks that the API server would accept the Fleet, and that it gives each Cluster the Release of its Application.
func (c *conversion) verify() {
	for _, m := range c.members {
		got, err := fleet.Expanded(c.fleet, m.cluster)
		if err != nil {
			c.block(templatePath, "the generated Fleet cannot be expanded for %q: %v", m.cluster.Name, err)
			return
		}
		if path := firstDifference(asTree(templateOf(m.release)), asTree(got), nil); path != nil {
			advice := importApplicationsInstead
			if strings.Contains(path.String(), "helm.values") {
				advice = "in helm.values, a Fleet can insert only text into a string; put the parameter in quotes, or set a number or a boolean with helm.parameters"
			}
			c.block(templatePath, "a Fleet would not deploy the same as the Application %q, because the Release's %s would differ; %s", m.cluster.Name, path, advice)
			return
		}
		for _, err := range validation.ValidateCluster(m.cluster) {
			c.block(templatePath, "the generated Cluster %q is invalid: %v", m.cluster.Name, err)
		}
	}
	for _, err := range validation.ValidateFleet(c.fleet) {
		c.record(&c.blockers, fmt.Sprint("the generated Fleet is invalid: ", err))
	}
	if len(c.members) > fleet.MaxClusters {
		c.block(specPath.Child("generators"), "they generate %d Applications, but a Fleet can have at most %d members", len(c.members), fleet.MaxClusters)
	}
}

// firstDifference compares two decoded JSON objects, and returns nil if they are equal.
func firstDifference(want, got any, fldPath *field.Path) *field.Path {
	switch want := want.(type) {
	case tree:
		got, ok := got.(tree)
		if !ok {
			return fldPath
		}
		keys := maps.Clone(want)
		maps.Copy(keys, got)
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if path := firstDifference(want[key], got[key], fldPath.Child(key)); path != nil {
				return path
			}
		}
	case []any:
		got, ok := got.([]any)
		if !ok || len(got) != len(want) {
			return fldPath
		}
		for i := range want {
			if path := firstDifference(want[i], got[i], fldPath.Index(i)); path != nil {
				return path
			}
		}
	default:
		if want != got {
			return fldPath
		}
	}
	return nil
}

// rolloutCommands returns the commands that see the first rollout of the Fleet through.
func (c *conversion) rolloutCommands() []string {
	command := func(verb, flags string) string {
		return "kubectl convoy fleet " + verb + " " + c.fleet.Name + namespaceFlag(c.namespace) + flags
	}
	var commands []string
	stages := c.fleet.Spec.Rollout.Stages
	for i, stage := range stages {
		if stage.Approval == nil {
			continue
		}
		if i > 0 {
			commands = append(commands, command("status", " --watch --stage "+stages[i-1].Name))
		}
		commands = append(commands, command("approve", " --stage "+stage.Name))
	}
	return append(commands, command("status", " --watch"))
}

func (c *conversion) needsApproval() bool {
	return slices.ContainsFunc(c.fleet.Spec.Rollout.Stages, func(stage core.FleetStage) bool { return stage.Approval != nil })
}
