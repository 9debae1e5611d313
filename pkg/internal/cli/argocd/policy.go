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

// These are Argo CD's defaults for the settings where convoy has a different default.
const (
	automatedRetries  = 5
	defaultMaxBackoff = "3m"
)

// setPolicies sets the sync policy, the deletion policy and the retention policy of the Release.
func (t *translation) setPolicies(spec *core.ReleaseSpec) {
	given, fldPath := t.app.Spec.SyncPolicy, specPath.Child("syncPolicy")
	options := t.syncOptions(given.SyncOptions, fldPath.Child("syncOptions"))
	policy := core.SyncPolicy{
		Options: options.SyncOptions, CreateNamespace: t.namespaceMetadata(options),
		// Argo CD prunes a Namespace like any other object, but never prunes a CustomResourceDefinition.
		Prune: core.PrunePolicy{IncludeNamespaces: true},
	}
	if given.ManagedNamespaceMetadata != nil && policy.CreateNamespace == nil {
		t.notice(fldPath.Child("managedNamespaceMetadata"), "Argo CD ignores this field unless the sync option CreateNamespace=true "+
			"and spec.destination.namespace are set; if you need this field, set both")
	}

	var defaultRetry retry
	switch automated := given.Automated; {
	case automated == nil:
	case ptr.Deref(automated.Enabled, true):
		policy.Automatic, policy.SelfHeal, defaultRetry.Limit = true, &automated.SelfHeal, automatedRetries
		policy.Prune.Orphaned, policy.Prune.AllowEmpty = automated.Prune && !options.neverPrune, automated.AllowEmpty
	case automated.Prune || automated.SelfHeal || automated.AllowEmpty:
		t.notice(fldPath.Child("automated"), "prune, selfHeal and allowEmpty have no effect while enabled is false; "+
			"when you turn on spec.syncPolicy.automatic in the Release, also set prune.orphaned, selfHeal and prune.allowEmpty as needed")
	}
	policy.RetryBackoff = t.retryBackoff(ptr.Deref(given.Retry, defaultRetry), fldPath.Child("retry"))
	spec.SyncPolicy = policy

	spec.DeletionPolicy = core.DeletionPolicy{KeepWorkloads: !t.app.deletesObjects() || options.neverDelete, Confirm: options.confirmDelete}
	if limit := t.app.Spec.RevisionHistoryLimit; limit != nil {
		// A limit of 0 keeps no history in Argo CD, but keeps all history in convoy, so use at least 1.
		spec.RetentionPolicy.KeepHistory = ptr.To(max(*limit, 1))
	}
}

// namespaceMetadata returns the labels and annotations for the destination namespace, or nil if convoy should not create the
// namespace.
func (t *translation) namespaceMetadata(options syncOptions) *core.NamespaceMetadata {
	if !options.createNamespace || t.app.Spec.Destination.Namespace == "" {
		return nil
	}
	return cmp.Or(t.app.Spec.SyncPolicy.ManagedNamespaceMetadata, &core.NamespaceMetadata{})
}

// syncOptions is the parsed form of a list of Argo CD sync options.
type syncOptions struct {
	core.SyncOptions
	createNamespace, neverPrune, neverDelete, confirmDelete bool
}

// defaultOptions are the sync options that describe what convoy does by default. They need no conversion and no notice.
var defaultOptions = []string{
	"ServerSideApply=true", "FailOnSharedResource=true", "RespectIgnoreDifferences=true", "ClientSideApplyMigration=true",
	"Validate=true", "Prune=true", "Delete=true", "Replace=false", "Force=false", "PruneLast=false", "CreateNamespace=false",
	"ApplyOutOfSyncOnly=false", "SkipDryRunOnMissingResource=false",
}

var adviceForOption = map[string]string{
	"Replace=true":                   "convoy always uses server-side apply, so large objects do not need this option; to change immutable fields, set spec.syncPolicy.options.recreate in the Release",
	"Force=true":                     "Argo CD and convoy read this option only from the annotation of an object; to apply it to all objects, set spec.syncPolicy.options.recreate in the Release",
	"ServerSideApply=false":          "convoy always uses server-side apply; to check the result, run kubectl convoy release sync with --dry-run",
	"FailOnSharedResource=false":     "convoy always reports a conflict for an object that belongs to another Release; keep each object in only one Release",
	"RespectIgnoreDifferences=false": "convoy never overwrites ignored fields during a sync; if a sync should reset a field, remove its rule from spec.ignoreDifferences",
}

var propagations = map[string]metav1.DeletionPropagation{
	"PrunePropagationPolicy=foreground": metav1.DeletePropagationForeground,
	"PrunePropagationPolicy=background": metav1.DeletePropagationBackground,
	"PrunePropagationPolicy=orphan":     metav1.DeletePropagationOrphan,
}

func (t *translation) syncOptions(given []string, fldPath *field.Path) syncOptions {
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
		case !slices.Contains(defaultOptions, option):
			t.notice(fldPath.Index(i), "%s: %s", option, cmp.Or(adviceForOption[option], "unknown sync option; check its spelling, or remove it"))
		}
	}
	return options
}

func (t *translation) retryBackoff(given retry, fldPath *field.Path) core.RetryBackoff {
	if given.Limit != 0 {
		given.Backoff.MaxDuration = cmp.Or(given.Backoff.MaxDuration, defaultMaxBackoff)
	}
	backoff := core.RetryBackoff{
		Initial: t.duration(given.Backoff.Duration, fldPath.Child("backoff", "duration")),
		Max:     t.duration(given.Backoff.MaxDuration, fldPath.Child("backoff", "maxDuration")),
		Factor:  given.Backoff.Factor,
	}
	if given.Limit >= 0 {
		backoff.Limit = &given.Limit
	}
	return backoff
}

// duration parses a duration. As in Argo CD, a number without a unit means seconds.
func (t *translation) duration(given string, fldPath *field.Path) *metav1.Duration {
	if given == "" {
		return nil
	}
	if _, err := strconv.Atoi(given); err == nil {
		given += "s"
	}
	duration, err := time.ParseDuration(given)
	if err != nil || duration <= 0 {
		t.fail(fldPath, "must be a positive duration, such as 30s or 2m")
	}
	return &metav1.Duration{Duration: duration}
}

func (t *translation) ignoreDifferences() []core.IgnoreDifferences {
	var rules []core.IgnoreDifferences
	for i, rule := range t.app.Spec.IgnoreDifferences {
		if rule.Kind == "" || len(rule.JSONPointers)+len(rule.JQPathExpressions)+len(rule.ManagedFieldsManagers) == 0 {
			t.notice(specPath.Child("ignoreDifferences").Index(i), "the rule has no effect; set kind and at least one of "+
				"jsonPointers, jqPathExpressions and managedFieldsManagers, or remove the rule")
		} else {
			rules = append(rules, rule)
		}
	}
	return rules
}
