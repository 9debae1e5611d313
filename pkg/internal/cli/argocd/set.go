package argocd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	namevalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// setLabel is on the Clusters that were made for an ApplicationSet. Its Fleet selects them by this label.
	setLabel                  = "convoy.kumodo.io/application-set"
	importApplicationsInstead = "to get a Release for each Application instead, import the Applications that the ApplicationSet has generated"
)

var templatePath = specPath.Child("template")

// conversion contains the state of the conversion of one ApplicationSet.
//
// The conversion expands the ApplicationSet as Argo CD does, and converts each of its Applications. It then converts the template
// itself, and accepts the Fleet only if it expands to the same Release for each Cluster.
type conversion struct {
	// importer collects the objects and messages, which are used only if the conversion succeeds.
	*importer
	set *applicationSet
	// blockers are the reasons why the ApplicationSet cannot be converted.
	blockers []string
	managers []string

	members []*member
	keys    []metadataKey
	fleet   *core.Fleet
}

// member is one Application of an ApplicationSet.
type member struct {
	parameters, template tree
	// labels are those of the Application.
	labels map[string]string
	// isManual is true if Argo CD syncs the Application only on request.
	isManual bool
	release  *core.Release
	// cluster has the name of the Application. Each Application gets a Cluster of its own, because an ApplicationSet can have
	// several Applications for one destination, and because another import must not overwrite the labels and metadata.
	cluster *core.Cluster
}

// convertSets adds the objects and messages of each ApplicationSet, and returns the conversions that have succeeded.
func (i *importer) convertSets(input *reader) (converted []*conversion) {
	slices.SortStableFunc(input.sets, func(a, b *applicationSet) int { return cmp.Compare(a.Name, b.Name) })
	for _, set := range input.sets {
		c := &conversion{importer: &importer{namespace: i.namespace, shared: map[string]runtime.Object{}}, set: set}
		for _, step := range []func(){
			func() { c.checkSet(input) }, func() { c.generate(input.clusters) }, c.convertMembers,
			func() { c.checkNames(i, input.applications, converted) }, c.buildFleet, c.buildStages, c.verify,
		} {
			if len(c.blockers) == 0 {
				step()
			}
		}
		if len(c.blockers) > 0 {
			i.Notices = append(i.Notices, c.blockers...)
			continue
		}
		for key, obj := range c.shared {
			if i.shared[key] == nil {
				i.shared[key] = obj
			}
		}
		i.Notices, i.Warnings = append(i.Notices, c.Notices...), append(i.Warnings, c.Warnings...)
		i.credentialCommands, converted = append(i.credentialCommands, c.credentialCommands...), append(converted, c)
	}
	return converted
}

// record adds a message once, although most messages come up for each member.
func (c *conversion) record(messages *[]string, message string) {
	if message = fmt.Sprintf("ApplicationSet %q: %s", c.set.Name, message); !slices.Contains(*messages, message) {
		*messages = append(*messages, message)
	}
}

func (c *conversion) block(fldPath *field.Path, format string, args ...any) {
	c.record(&c.blockers, fmt.Sprintf("%s: %s", fldPath, fmt.Sprintf(format, args...)))
}

func (c *conversion) warn(fldPath *field.Path, format string, args ...any) {
	c.record(&c.Warnings, fmt.Sprintf("%s: %s", fldPath, fmt.Sprintf(format, args...)))
}

var generatorField = regexp.MustCompile(`^spec\.generators\[\d+\]\.(\w+)$`)

// otherGenerators are the generators of Argo CD that cannot be converted. Any other name is a mistake in the input.
var otherGenerators = []string{"git", "matrix", "merge", "scmProvider", "pullRequest", "clusterDecisionResource", "plugin"}

// checkSet checks the fields that do not depend on the generated Applications.
func (c *conversion) checkSet(input *reader) {
	set, spec := c.set, &c.set.Spec
	if slices.ContainsFunc(input.applications, func(app *application) bool {
		return slices.ContainsFunc(app.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return owner.Kind == "ApplicationSet" && owner.Name == set.Name
		})
	}) {
		c.record(&c.blockers, "its Applications are in the input too, and were imported as Releases; to get a Fleet instead, leave them out")
		return
	}
	// The name and the namespace are used in the shell commands that the importer prints.
	meta := metav1.ObjectMeta{Name: set.Name, Namespace: set.Namespace}
	for _, err := range apivalidation.ValidateObjectMeta(&meta, set.Namespace != "", apivalidation.NameIsDNSSubdomain, metadataPath) {
		c.block(field.NewPath(err.Field), "%s", err.ErrorBody())
	}
	for _, path := range set.unknownFields {
		switch match := generatorField.FindStringSubmatch(path); {
		case match == nil || !slices.Contains(otherGenerators, match[1]):
			c.block(field.NewPath(path), "unknown field; check its spelling and indentation")
		case match[1] == "pullRequest":
			c.block(field.NewPath(path), "the pullRequest generator cannot be converted; to deploy pull requests, write a Trigger")
		default:
			c.block(field.NewPath(path), "the %s generator cannot be converted; only the list and clusters generators can", match[1])
		}
	}
	if spec.TemplatePatch != "" {
		c.block(specPath.Child("templatePatch"), "it can give each Application other fields, but a Fleet has one template; move the fields to spec.template")
	}
	for i, option := range spec.GoTemplateOptions {
		if !slices.Contains([]string{"missingkey=error", "missingkey=zero", "missingkey=default", "missingkey=invalid"}, option) {
			c.block(specPath.Child("goTemplateOptions").Index(i), "%q is not an option of Go templates", option)
		}
	}
	if !slices.Contains([]string{"", "AllAtOnce", "RollingSync"}, spec.Strategy.Type) {
		c.block(specPath.Child("strategy", "type"), "must be AllAtOnce or RollingSync")
	}
	const mayDiffer = "so the Applications may deploy something else than the template says; if they do not, remove this field and import again"
	if policy := spec.SyncPolicy.ApplicationsSync; !slices.Contains([]string{"", "sync", "create-update"}, policy) {
		c.block(specPath.Child("syncPolicy", "applicationsSync"), "with %s, Argo CD does not update the Applications, %s", policy, mayDiffer)
	}
	if len(spec.IgnoreApplicationDifferences) > 0 {
		c.block(specPath.Child("ignoreApplicationDifferences"), "Argo CD keeps changes that were made to the Applications, %s", mayDiffer)
	}
}

// translate converts an expanded template like an Application. It returns nil if the template cannot be decoded.
func (c *conversion) translate(expanded any) (t *translation, isManual bool) {
	// Marshal cannot fail, because the template was decoded from JSON.
	data, _ := json.Marshal(expanded)
	app := &application{}
	var err error
	if app.unknownFields, err = decode(inputfile.Document{JSON: data}, app); err != nil {
		c.block(templatePath, "%v", err)
		return nil, false
	}
	app.Namespace, app.Operation = c.set.Namespace, nil
	if len(app.Finalizers) == 0 && !c.set.Spec.SyncPolicy.PreserveResourcesOnDeletion {
		app.Finalizers = []string{cascadeFinalizer}
	}
	// A member always syncs automatically. Argo CD neither prunes nor repairs drift for an Application that does not.
	if policy := &app.Spec.SyncPolicy; policy.Automated == nil || !ptr.Deref(policy.Automated.Enabled, true) {
		policy.Automated, isManual = &automated{}, !c.set.isRolling()
	}
	t = &translation{importer: &importer{namespace: c.namespace, shared: map[string]runtime.Object{}}, app: app}
	t.translate()
	return t, isManual
}

// convertMembers makes the Release that each member must have, and its Cluster.
func (c *conversion) convertMembers() {
	if len(c.members) == 0 {
		c.block(specPath.Child("generators"), "they generate no Application, so there is nothing to compare a Fleet with")
	}
	for _, m := range c.members {
		expand := func(text string, fldPath *field.Path) string { return c.expandText(text, m.parameters, fldPath) }
		before := len(c.blockers)
		expanded := rewriteStrings(m.template, templatePath, expand, expand)
		if len(c.blockers) > before {
			return
		}
		t, isManual := c.translate(expanded)
		if t == nil {
			return
		}
		c.adoptMessages(t)
		if len(t.errs) > 0 {
			return
		}
		name, destinationKey := t.app.Name, "Cluster/"+t.release.Spec.ClusterRef.Name
		if len(name) > namevalidation.LabelValueMaxLength {
			c.block(templatePath.Child("metadata", "name"), "%q is longer than %d characters, so a member cannot keep it in a label", name, namevalidation.LabelValueMaxLength)
		}
		m.release, m.labels, m.isManual, m.cluster = t.release, t.app.Labels, isManual, t.shared[destinationKey].(*core.Cluster)
		m.release.Labels[buildvar.LabelAppName] = name
		m.cluster.Name, m.cluster.Labels = name, map[string]string{setLabel: c.set.Name}
		delete(t.shared, destinationKey)
		if c.shared["Cluster/"+name] != nil {
			c.block(templatePath.Child("metadata", "name"), "several Applications have the name %q", name)
		}
		c.shared["Cluster/"+name] = m.cluster
		maps.Copy(c.shared, t.shared)
		c.credentialCommands = append(c.credentialCommands, t.credentialCommands...)
	}
}

// adoptMessages reports the messages about one of the Applications for the field of the template.
func (c *conversion) adoptMessages(t *translation) {
	prefix := fmt.Sprintf("Application %q: ", t.app.Name)
	for _, err := range t.errs {
		c.block(templatePath, "%s", strings.TrimPrefix(err.Error(), ": "))
	}
	for messages, added := range map[*[]string][]string{&c.blockers: t.omissions, &c.Notices: t.Notices, &c.Warnings: t.Warnings} {
		for _, message := range added {
			c.record(messages, templatePath.String()+"."+strings.TrimPrefix(message, prefix))
		}
	}
}

// checkNames compares the members with the Applications that Argo CD has reported, and with the other objects of the import.
func (c *conversion) checkNames(all *importer, applications []*application, earlier []*conversion) {
	if slices.ContainsFunc(earlier, func(other *conversion) bool { return other.set.Name == c.set.Name }) {
		c.block(metadataPath.Child("name"), "another ApplicationSet has the same name; import the two separately, into different namespaces")
		return
	}
	names := sets.New(column(c.members, func(m *member) string { return m.cluster.Name })...)
	for _, name := range sets.List(names) {
		if all.shared["Cluster/"+name] != nil || slices.ContainsFunc(applications, func(app *application) bool { return app.Name == name }) {
			c.block(templatePath.Child("metadata", "name"), "another Application or Cluster of this import has the name %q; import the two separately, into different namespaces", name)
		}
	}
	var status struct {
		Resources []core.Reference `json:"resources"`
	}
	if json.Unmarshal(c.set.Status, &status) != nil || len(status.Resources) == 0 {
		return
	}
	reported := sets.New(column(status.Resources, func(resource core.Reference) string { return resource.Name })...)
	if different := sets.List(names.SymmetricDifference(reported)); len(different) > 0 {
		c.block(field.NewPath("status", "resources"), "Argo CD and the importer do not agree on whether these Applications exist: %s; "+
			"check that the input has every cluster Secret, and that the ApplicationSet has no error", text.List(different))
	}
}
