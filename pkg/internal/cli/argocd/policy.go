package argocd

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// Argo CD's defaults, where they differ from ours.
const (
	automatedRetries = 5
	longestBackoff   = "3m"
)

// setPolicies translates how the Application is synced, remembered and deleted.
func (t *translation) setPolicies(spec *core.ReleaseSpec) {
	given, at := t.app.Spec.SyncPolicy, specPath.Child("syncPolicy")
	options := t.syncOptions(given.SyncOptions, at.Child("syncOptions"))
	policy := core.SyncPolicy{
		Options: options.SyncOptions, CreateNamespace: t.namespaceMetadata(options),
		// Argo CD deletes a Namespace like any other object, and never a CustomResourceDefinition.
		Prune: core.PrunePolicy{IncludeNamespaces: true},
	}
	if given.ManagedNamespaceMetadata != nil && policy.CreateNamespace == nil {
		t.notice(at.Child("managedNamespaceMetadata"), "Argo CD ignores it without CreateNamespace=true and a destination namespace; add those if it is wanted")
	}

	var byDefault retry
	switch automated := given.Automated; {
	case automated == nil:
	case ptr.Deref(automated.Enabled, true):
		policy.Automatic, policy.SelfHeal, byDefault.Limit = true, &automated.SelfHeal, automatedRetries
		policy.Prune.Orphaned, policy.Prune.AllowEmpty = automated.Prune && !options.neverPrune, automated.AllowEmpty
	case automated.Prune || automated.SelfHeal || automated.AllowEmpty:
		t.notice(at.Child("automated"), "its settings have no effect while enabled is false; set them with syncPolicy.automatic, when you turn that on")
	}
	policy.RetryBackoff = t.retryBackoff(ptr.Deref(given.Retry, byDefault), at.Child("retry"))
	spec.SyncPolicy = policy

	spec.DeletionPolicy = core.DeletionPolicy{KeepWorkloads: !t.app.cascades() || options.neverDelete, Confirm: options.confirmDelete}
	if limit := t.app.Spec.RevisionHistoryLimit; limit != nil {
		// Our 0 keeps all, and Argo CD's keeps none.
		spec.RetentionPolicy.KeepHistory = ptr.To(max(*limit, 1))
	}
}

// namespaceMetadata is nil unless the destination's namespace is to be created.
func (t *translation) namespaceMetadata(options syncOptions) *core.NamespaceMetadata {
	if !options.createNamespace || t.app.Spec.Destination.Namespace == "" {
		return nil
	}
	return cmp.Or(t.app.Spec.SyncPolicy.ManagedNamespaceMetadata, &core.NamespaceMetadata{})
}

// syncOptions is a list of Argo CD's options, read.
type syncOptions struct {
	core.SyncOptions
	createNamespace, neverPrune, neverDelete, confirmDelete bool
}

// optionsAsGiven are how convoy behaves in any case.
var optionsAsGiven = []string{
	"ServerSideApply=true", "FailOnSharedResource=true", "RespectIgnoreDifferences=true", "ClientSideApplyMigration=true",
	"Validate=true", "Prune=true", "Delete=true", "Replace=false", "Force=false", "PruneLast=false", "CreateNamespace=false",
	"ApplyOutOfSyncOnly=false", "SkipDryRunOnMissingResource=false",
}

var insteadOfOption = map[string]string{
	"Replace=true":                   "applying is always server-side, which has no limit of size; for immutable fields, set syncPolicy.options.recreate",
	"Force=true":                     "Argo CD reads it only on an object, where convoy does too; for all objects, set syncPolicy.options.recreate",
	"ServerSideApply=false":          "applying is always server-side; check the result with a dry run",
	"FailOnSharedResource=false":     "an object of another Release is always a conflict; leave it out of one of the two",
	"RespectIgnoreDifferences=false": "a sync always leaves ignored fields alone; take the rule out if a sync is to reset them",
}

var propagations = map[string]metav1.DeletionPropagation{
	"PrunePropagationPolicy=foreground": metav1.DeletePropagationForeground,
	"PrunePropagationPolicy=background": metav1.DeletePropagationBackground,
	"PrunePropagationPolicy=orphan":     metav1.DeletePropagationOrphan,
}

func (t *translation) syncOptions(given []string, at *field.Path) syncOptions {
	var options syncOptions
	switches := map[string]*bool{
		"CreateNamespace=true":             &options.createNamespace,
		"Prune=false":                      &options.neverPrune,
		"Prune=confirm":                    &options.ConfirmPrune,
		"PruneLast=true":                   &options.PruneAfterHealthy,
		"Delete=false":                     &options.neverDelete,
		"Delete=confirm":                   &options.confirmDelete,
		"Validate=false":                   &options.DropUnknownFields,
		"SkipDryRunOnMissingResource=true": &options.SkipDryRunOnMissingKind,
		"ApplyOutOfSyncOnly=true":          &options.ChangedOnly,
		"ClientSideApplyMigration=false":   &options.KeepClientSideFields,
	}
	for i, option := range given {
		switch {
		case switches[option] != nil:
			*switches[option] = true
		case propagations[option] != "":
			options.PrunePropagation = propagations[option]
		case !slices.Contains(optionsAsGiven, option):
			t.notice(at.Index(i), "%s: %s", option, cmp.Or(insteadOfOption[option], "this option is unknown; mend its spelling, or take it out"))
		}
	}
	return options
}

func (t *translation) retryBackoff(given retry, at *field.Path) core.RetryBackoff {
	if given.Limit != 0 {
		given.Backoff.MaxDuration = cmp.Or(given.Backoff.MaxDuration, longestBackoff)
	}
	backoff := core.RetryBackoff{
		Initial: t.duration(given.Backoff.Duration, at.Child("backoff", "duration")),
		Max:     t.duration(given.Backoff.MaxDuration, at.Child("backoff", "maxDuration")),
		Factor:  given.Backoff.Factor,
	}
	if given.Limit >= 0 {
		backoff.Limit = &given.Limit
	}
	return backoff
}

// duration reads a bare number as seconds.
func (t *translation) duration(given string, at *field.Path) *metav1.Duration {
	if given == "" {
		return nil
	}
	if _, err := strconv.Atoi(given); err == nil {
		given += "s"
	}
	duration, err := time.ParseDuration(given)
	if err != nil || duration <= 0 {
		t.fail(at, "must be a positive duration, such as 30s or 2m")
	}
	return &metav1.Duration{Duration: duration}
}

func (t *translation) ignoreDifferences() []core.IgnoreDifferences {
	var rules []core.IgnoreDifferences
	for i, rule := range t.app.Spec.IgnoreDifferences {
		if rule.Kind == "" || len(rule.JSONPointers)+len(rule.JQPathExpressions)+len(rule.ManagedFieldsManagers) == 0 {
			t.notice(specPath.Child("ignoreDifferences").Index(i), "with no kind or no fields it ignores nothing; complete it, or take it out")
		} else {
			rules = append(rules, rule)
		}
	}
	return rules
}
