package flux

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func (i *importer) convertHelmRelease(o *object, release *core.Release) {
	spec, out := specOf[helmReleaseSpec](i, o), &release.Spec
	i.convertDeployment(o, &spec.deploymentSpec, release)
	helm := &core.HelmContent{
		ReleaseName:          helmReleaseName(o.Name, spec),
		SkipCRDs:             spec.Install.CRDs == "Skip" || spec.Install.CRDs == "" && spec.Install.SkipCRDs,
		SkipSchemaValidation: spec.Install.DisableSchemaValidation || spec.Upgrade.DisableSchemaValidation,
		HookTimeout:          helmTimeout(spec),
		WaitBeforePostHooks:  !spec.Install.DisableWait && !spec.Upgrade.DisableWait,
	}
	out.Content, out.TargetNamespace = core.Content{Type: core.ContentHelm, Helm: helm}, spec.TargetNamespace
	out.Source = i.chartSource(o, spec, helm)
	i.addValues(o, spec, helm)
	for _, renderer := range spec.PostRenderers {
		helm.PostRenderers = append(helm.PostRenderers, core.PostRenderer{Patches: renderer.Kustomize.patches(), Images: renderer.Kustomize.images()})
	}

	out.SyncPolicy.Prune.Orphaned, out.SyncPolicy.SelfHeal = true, new(spec.DriftDetection.Mode == "enabled")
	out.SyncPolicy.Options.DropUnknownFields = spec.Install.DisableOpenAPIValidation || spec.Upgrade.DisableOpenAPIValidation
	out.IgnoreDifferences = i.ignoreDifferences(o, "spec.driftDetection.ignore", spec.DriftDetection.Ignore)
	out.RetentionPolicy.KeepHistory = spec.MaxHistory
	out.DeletionPolicy.KeepWorkloads = spec.Uninstall.DeletionPropagation == "orphan"
	if spec.Install.CreateNamespace {
		out.SyncPolicy.CreateNamespace = &core.NamespaceMetadata{}
	}
	if helm.WaitBeforePostHooks {
		out.HealthAssessment.Deadline = helm.HookTimeout
	}
	i.convertRemediation(o, spec, out)
	i.reportHelmOptions(o, spec, helm)
	i.addRecordCommand(o, spec, helm.ReleaseName)
}

// helmTimeout returns the longer of the timeouts of an install and an upgrade, because convoy has one timeout for both.
func helmTimeout(spec *helmReleaseSpec) *metav1.Duration {
	install, upgrade := cmp.Or(spec.Install.Timeout, spec.Timeout, defaultTimeout), cmp.Or(spec.Upgrade.Timeout, spec.Timeout, defaultTimeout)
	return &metav1.Duration{Duration: max(install.Duration, upgrade.Duration)}
}

// helmReleaseName returns the name that Flux gives to the Helm release. Most charts name their objects after it.
func helmReleaseName(objectName string, spec *helmReleaseSpec) string {
	const maxLength, hashLength = 53, 12
	name := objectName
	if spec.TargetNamespace != "" {
		name = spec.TargetNamespace + "-" + name
	}
	if name = cmp.Or(spec.ReleaseName, name); len(name) <= maxLength {
		return name
	}
	return fmt.Sprintf("%s-%x", name[:maxLength-hashLength-1], sha256.Sum256([]byte(name)))[:maxLength]
}

// chartSource returns the source of the chart, and sets the chart's path and values files.
func (i *importer) chartSource(o *object, spec *helmReleaseSpec, helm *core.HelmContent) core.Source {
	if (spec.Chart == nil) == (spec.ChartRef == nil) {
		i.fail(o, "spec", "set exactly one of chart and chartRef")
		return core.Source{}
	}
	chart, fieldPath := chartSpec{}, "spec.chartRef"
	if spec.Chart != nil {
		chart, fieldPath = spec.Chart.Spec, "spec.chart.spec.sourceRef"
	} else {
		chart.SourceRef = *spec.ChartRef
	}
	origin, dir := i.resolveSource(o, fieldPath, chart.SourceRef, chart.Chart)
	if origin == nil {
		return core.Source{}
	}
	defaults := "values.yaml"
	if origin.Kind == kindGitRepository {
		helm.Path, helm.DependencyMode, defaults = dir, core.DependenciesResolve, path.Join(dir, defaults)
		if spec.Chart != nil && chart.ReconcileStrategy != "Revision" {
			i.warn(o, "spec.chart.spec.reconcileStrategy", "convoy deploys each change of the chart's files, even if the version in Chart.yaml stays the same")
		}
	} else if origin.Kind == kindOCIRepository && chart.SourceRef.Kind == kindExternalArtifact {
		helm.Path = dir
	}
	var listsDefaults bool
	for _, file := range chart.ValuesFiles {
		listsDefaults = listsDefaults || path.Join(".", file) == defaults
		helm.Values = append(helm.Values, core.HelmValues{
			Type: core.ValuesFile, File: &core.FileValues{Path: "/" + path.Join(".", file), Optional: chart.IgnoreMissingValuesFiles},
		})
	}
	if len(chart.ValuesFiles) > 0 && !listsDefaults {
		i.notice(o, "spec.chart.spec.valuesFiles", "in Flux these files replace the chart's defaults, but convoy merges them over %s; add that file to the list", defaults)
	}
	return i.convertSource(origin, o.Namespace, core.Artifact{Name: chart.Chart, Version: chart.Version})
}

// generatedName matches the hash that Kustomize's generators append to a name.
var generatedName = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// addValues adds the values in Flux's order of precedence: values files, inline values, and then single values.
func (i *importer) addValues(o *object, spec *helmReleaseSpec, helm *core.HelmContent) {
	var single []core.HelmValues
	for n, from := range spec.ValuesFrom {
		fieldPath := fmt.Sprintf("spec.valuesFrom[%d]", n)
		ref := &core.ValuesKey{
			Reference: core.Reference{Name: from.Name}, Key: from.ValuesKey, Optional: from.Optional,
			TargetPath: from.TargetPath, Literal: from.Literal && from.TargetPath != "",
		}
		layer := core.HelmValues{Type: core.ValuesConfigMap, ConfigMap: ref}
		if from.Kind == kindSecret {
			layer = core.HelmValues{Type: core.ValuesSecret, Secret: ref}
		} else if from.Kind != kindConfigMap {
			i.fail(o, fieldPath+".kind", "must be ConfigMap or Secret")
		}
		if generatedName.MatchString(from.Name) {
			i.warn(o, fieldPath+".name", "this name ends in a hash from a Kustomize generator, and the Release will not follow a new hash; "+
				"set disableNameSuffixHash in the generator")
		}
		if from.TargetPath != "" {
			single = append(single, layer)
			continue
		}
		if helm.Values = append(helm.Values, layer); len(single) > 0 {
			i.warn(o, fieldPath, "in the Release, this entry does not override the earlier entries that have a targetPath")
		}
	}
	// valuesObject would override the single values.
	if len(single) == 0 {
		helm.ValuesObject = spec.Values
	} else if spec.Values != nil {
		helm.Values = append(helm.Values, core.HelmValues{Type: core.ValuesInline, Inline: spec.Values})
	}
	helm.Values = append(helm.Values, single...)
}

// convertRemediation converts the retries and the rollback. convoy has one policy for installs and upgrades, so it gets the larger
// number of retries.
func (i *importer) convertRemediation(o *object, spec *helmReleaseSpec, out *core.ReleaseSpec) {
	const retryOnFailure = "RetryOnFailure"
	var retries []int32
	for _, action := range []helmAction{spec.Install.helmAction, spec.Upgrade.helmAction} {
		if action.Strategy.Name == retryOnFailure {
			retries = append(retries, -1)
			out.SyncPolicy.RetryBackoff.Max = cmp.Or(action.Strategy.RetryInterval, out.SyncPolicy.RetryBackoff.Max)
		} else if action.Remediation != nil {
			retries = append(retries, action.Remediation.Retries)
		}
	}
	if len(retries) > 0 && slices.Min(retries) >= 0 {
		out.SyncPolicy.RetryBackoff.Limit = new(slices.Max(retries))
	}
	if install := spec.Install.Remediation; install != nil && ptr.Deref(install.RemediateLastFailure, false) {
		i.notice(o, "spec.install.remediation.remediateLastFailure", "convoy does not uninstall a Release whose first sync fails")
	}
	switch upgrade := spec.Upgrade.Remediation; {
	case upgrade == nil || spec.Upgrade.Strategy.Name == retryOnFailure || !ptr.Deref(upgrade.RemediateLastFailure, upgrade.Retries != 0):
	case upgrade.Strategy == "" || upgrade.Strategy == "rollback":
		out.FailurePolicy.Rollback, out.HealthAssessment.Deadline = core.RollbackOnWaveFailure, out.Content.Helm.HookTimeout
	default:
		i.notice(o, "spec.upgrade.remediation.strategy", "convoy can roll back after a failed upgrade, but does not uninstall")
	}
}

// reportHelmOptions reports the options that have no equivalent, if they are turned on.
func (i *importer) reportHelmOptions(o *object, spec *helmReleaseSpec, helm *core.HelmContent) {
	const (
		hooks     = "convoy always runs a chart's hooks; turn them off in the values, or delete them with a patch in helm.postRenderers"
		ownership = "convoy always takes over an object that no other Release owns"
		jobs      = "a Release is not healthy until its Jobs have completed, and fails after the timeout; remove the field, and set a timeout that is long enough"
	)
	install, upgrade := spec.Install.helmAction, spec.Upgrade.helmAction
	for _, option := range []struct {
		isSet             bool
		fieldPath, advice string
	}{
		{spec.Install.DisableHooks, "install.disableHooks", hooks},
		{spec.Upgrade.DisableHooks, "upgrade.disableHooks", hooks},
		{spec.Rollback.DisableHooks, "rollback.disableHooks", hooks},
		{spec.Uninstall.DisableHooks, "uninstall.disableHooks", hooks},
		{spec.Install.DisableTakeOwnership, "install.disableTakeOwnership", ownership},
		{spec.Upgrade.DisableTakeOwnership, "upgrade.disableTakeOwnership", ownership},
		{install.DisableWaitForJobs && !install.DisableWait, "install.disableWaitForJobs", jobs},
		{upgrade.DisableWaitForJobs && !upgrade.DisableWait, "upgrade.disableWaitForJobs", jobs},
		{spec.Upgrade.Force, "upgrade.force", "convoy does not replace objects; to change immutable fields, set syncPolicy.options.recreate"},
		{spec.Test.Enable, "test.enable", "a sync does not run a chart's tests; add a postSync hook"},
		{spec.Upgrade.CRDs != "" && (spec.Upgrade.CRDs == "Skip") != helm.SkipCRDs, "upgrade.crds", "convoy applies a chart's CRDs in every sync or in none; set helm.skipCRDs"},
	} {
		if option.isSet {
			i.notice(o, "spec."+option.fieldPath, "%s", option.advice)
		}
	}
	for name, differs := range map[string]bool{
		"disableWait":              install.DisableWait != upgrade.DisableWait,
		"disableSchemaValidation":  install.DisableSchemaValidation != upgrade.DisableSchemaValidation,
		"disableOpenAPIValidation": install.DisableOpenAPIValidation != upgrade.DisableOpenAPIValidation,
	} {
		if differs {
			i.warn(o, "spec.upgrade."+name, "this differs from spec.install.%s; convoy has one setting for both, which is converted from the value true", name)
		}
	}
}

func (i *importer) addRecordCommand(o *object, spec *helmReleaseSpec, name string) {
	namespace := cmp.Or(spec.StorageNamespace, o.Namespace)
	if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
		i.fail(o, "spec.storageNamespace", "%s", strings.Join(problems, "; "))
	}
	command := fmt.Sprintf("kubectl delete secret -n %s -l owner=helm,name=%s", namespace, name)
	if spec.KubeConfig != nil {
		command += " --context=TARGET_CLUSTER"
	}
	i.recordCommands = append(i.recordCommands, command)
}
