package validation

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// placeholder begins the text that stands for a Go template while a Fleet's template is validated as a Release.
const placeholder = "expanded-template-"

var percentage = regexp.MustCompile(`^(100|[1-9]?[0-9])%$`)

// ValidateFleet validates a Fleet, except for its status.
func ValidateFleet(obj *core.Fleet) field.ErrorList {
	rollout, rolloutPath := &obj.Spec.Rollout, specPath.Child("rollout")
	errs := slices.Concat(
		// The name is the value of a label on each member.
		maxLength(obj.Name, utilvalidation.LabelValueMaxLength, field.NewPath("metadata", "name")),
		requiredSelector(obj.Spec.ClusterSelector, specPath.Child("clusterSelector")),
		validateFleetTemplate(&obj.Spec.Template, obj.Namespace),
		optionalOneOf(rollout.OnFailure, rolloutPath.Child("onFailure"), core.FleetFailureHalt, core.FleetFailureRollback),
		positive(rollout.MemberTimeout, rolloutPath.Child("memberTimeout")),
	)
	if len(rollout.Stages) > fleet.MaxStages {
		return append(errs, field.TooMany(rolloutPath.Child("stages"), len(rollout.Stages), fleet.MaxStages))
	}
	names := sets.New[string]()
	for i, stage := range rollout.Stages {
		fldPath := rolloutPath.Child("stages").Index(i)
		if stage.Name != "" && names.Has(stage.Name) {
			errs = append(errs, field.Duplicate(fldPath.Child("name"), stage.Name))
		}
		names.Insert(stage.Name)
		errs = append(errs, validateFleetStage(&stage, fldPath)...)
	}
	return errs
}

// WarningsForFleet warns if a Fleet has stages and postSync hooks, but none of those hooks can keep a candidate from the next stage.
func WarningsForFleet(obj *core.Fleet) []string {
	hooks := obj.Spec.Template.Lifecycle.PostSync
	if len(obj.Spec.Rollout.Stages) < 2 || len(hooks) == 0 ||
		slices.ContainsFunc(hooks, func(hook core.LifecycleHookSpec) bool {
			return hook.OnFailure == core.FailureFail || hook.Type == core.HookApproval
		}) {
		return nil
	}
	return []string{"spec.template.lifecycle.postSync: a candidate goes on to the next stage even if these hooks fail; if one of them is a test, set its onFailure to Fail"}
}

func validateFleetStage(stage *core.FleetStage, fldPath *field.Path) field.ErrorList {
	errs := slices.Concat(
		required(stage.Name, fldPath.Child("name")),
		optionalName(stage.Name, fldPath.Child("name"), apivalidation.NameIsDNSLabel),
		requiredSelector(stage.ClusterSelector, fldPath.Child("clusterSelector")),
		numberOrPercentage(stage.MaxParallel, 1, fldPath.Child("maxParallel")),
		numberOrPercentage(stage.MaxFailures, 0, fldPath.Child("maxFailures")),
	)
	if stage.Soak != nil && stage.Soak.Duration < 0 {
		errs = append(errs, field.Invalid(fldPath.Child("soak"), stage.Soak.Duration.String(), "must not be negative"))
	}
	if stage.Approval != nil {
		errs = append(errs, validateApproval(stage.Approval, fldPath.Child("approval"))...)
	}
	return errs
}

func requiredSelector(selector *metav1.LabelSelector, fldPath *field.Path) field.ErrorList {
	if selector == nil {
		return field.ErrorList{field.Required(fldPath, "to select all Clusters, set it to {}")}
	}
	return metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, fldPath)
}

func numberOrPercentage(value *intstr.IntOrString, minimum int32, fldPath *field.Path) field.ErrorList {
	switch {
	case value == nil:
		return nil
	case value.Type == intstr.Int:
		return atLeast(&value.IntVal, minimum, fldPath)
	case !percentage.MatchString(value.StrVal) || minimum > 0 && value.StrVal == "0%":
		return field.ErrorList{field.Invalid(fldPath, value.StrVal, fmt.Sprintf("must be a number without quotes, or a percentage from %d%% to 100%%", minimum))}
	}
	return nil
}

// validateFleetTemplate validates a template as a Release. The format of a field that contains a Go template is checked only when
// a member is written. A field with a fixed set of values is never accepted with one, because admission must know which fields
// refer to Secrets.
func validateFleetTemplate(template *core.FleetTemplate, namespace string) field.ErrorList {
	errs := slices.Concat(validateReservedKeys(&template.Metadata), validateFixedSources(template))
	if template.Spec.ClusterRef != (core.Reference{}) {
		errs = append(errs, field.Forbidden(specPath.Child("clusterRef"), "must not be set, because spec.clusterSelector selects the Clusters"))
	}
	if template.Spec.Suspend {
		errs = append(errs, field.Forbidden(specPath.Child("suspend"), "must not be set; suspend the Fleet, or the Release of a member"))
	}

	template = template.DeepCopy()
	texts := map[string]string{}
	fleet.RewriteTemplates(template, func(text string, fldPath *field.Path) string {
		errs = append(errs, expr.CheckAll(&text, fldPath)...)
		replacement := fmt.Sprint(placeholder, len(texts))
		texts[replacement] = text
		return replacement
	})
	release, metadataPath := fleet.AsRelease(template, namespace), field.NewPath("metadata")
	release.Name, release.Spec.ClusterRef = placeholder+"name", core.Reference{Name: placeholder + "cluster"}
	for _, err := range slices.Concat(
		ValidateRelease(release),
		metavalidation.ValidateLabels(release.Labels, metadataPath.Child("labels")),
		apivalidation.ValidateAnnotations(release.Annotations, metadataPath.Child("annotations")),
	) {
		if text, isTemplate := texts[fmt.Sprint(err.BadValue)]; isTemplate {
			if err.Type == field.ErrorTypeInvalid {
				continue
			}
			err.BadValue = text
		}
		errs = append(errs, err)
	}
	for _, err := range errs {
		err.Field = "spec.template." + err.Field
	}
	return errs
}

func validateReservedKeys(metadata *core.FleetTemplateMetadata) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(metadata.Labels)) {
		if strings.HasPrefix(key, core.LabelFleet) {
			errs = append(errs, field.Forbidden(field.NewPath("metadata", "labels").Key(key), "the Fleet sets this label itself"))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(metadata.Annotations)) {
		if strings.HasPrefix(key, fleet.ReservedPrefix) {
			errs = append(errs, field.Forbidden(field.NewPath("metadata", "annotations").Key(key), "convoy's own annotations cannot come from a template; set it on the member"))
		}
	}
	return errs
}

func validateFixedSources(template *core.FleetTemplate) (errs field.ErrorList) {
	for _, reference := range fleet.SourceReferences(template) {
		if source := reference.Unresolved(); slices.ContainsFunc([]string{source.Name, source.Artifact, source.Ref}, expr.IsTemplate) {
			errs = append(errs, field.Forbidden(reference.Path, "must not contain a template, because all members get the same revision of each source"))
		}
	}
	if count := len(fleet.DistinctSources(template)); count > fleet.MaxSources {
		errs = append(errs, field.Forbidden(specPath, fmt.Sprintf("reads %d different refs and versions of sources, but the limit is %d", count, fleet.MaxSources)))
	}
	return errs
}

// ValidateFleetRevision validates a FleetRevision. Its template has already been validated as part of a Fleet.
func ValidateFleetRevision(revision *core.FleetRevision) field.ErrorList {
	return required(revision.Spec.FleetName, specPath.Child("fleetName"))
}

// ValidateFleetRevisionUpdate rejects any change to the spec.
func ValidateFleetRevisionUpdate(revision, old *core.FleetRevision) field.ErrorList {
	if !equality.Semantic.DeepEqual(revision.Spec, old.Spec) {
		return field.ErrorList{field.Forbidden(specPath, "cannot be changed")}
	}
	return nil
}

// ValidateFleetRequest validates the body of a POST to a subresource of fleets, which accepts the given actions.
func ValidateFleetRequest(request *core.FleetRequest, actions ...core.FleetAction) field.ErrorList {
	spec := &request.Spec
	errs := append(oneOf(spec.Action, specPath.Child("action"), actions...), maxLength(spec.Reason, maxReasonLength, specPath.Child("reason"))...)
	switch {
	case spec.MemberChanges == "":
		errs = slices.Concat(errs, required(spec.Stage, specPath.Child("stage")), requiredCandidate(spec.Candidate))
	case spec.Action != core.FleetActionApprove || spec.Stage != "" || spec.Candidate != 0:
		errs = append(errs, field.Forbidden(specPath.Child("memberChanges"), "may be set only for the action Approve, and not together with stage or candidate"))
	}
	if spec.To != 0 && spec.Action != core.FleetActionRollback {
		errs = append(errs, field.Forbidden(specPath.Child("to"), "may be set only for the action Rollback"))
	}
	if spec.Action == core.FleetActionPromote && strings.TrimSpace(spec.Reason) == "" {
		errs = append(errs, field.Required(specPath.Child("reason"), "must be given for a promotion"))
	}
	return errs
}

func requiredCandidate(number int64) field.ErrorList {
	if number < 1 {
		return field.ErrorList{field.Required(specPath.Child("candidate"), "must be the number of a candidate in the Fleet's status")}
	}
	return nil
}

// ValidateFleetDiffRequest validates the body of a POST to fleets/diff.
func ValidateFleetDiffRequest(request *core.FleetDiffRequest) field.ErrorList {
	if request.Continue == "" {
		return append(required(request.Spec.Cluster, specPath.Child("cluster")), requiredCandidate(request.Spec.Candidate)...)
	}
	errs := optionalName(request.Continue, field.NewPath("continue"), apivalidation.NameIsDNSSubdomain)
	if request.Spec != (core.FleetDiffRequestSpec{}) {
		errs = append(errs, field.Forbidden(specPath, "must be empty if continue is set"))
	}
	return errs
}
