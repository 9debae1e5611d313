package admission

import (
	"testing"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func postSync(spec core.SyncRequestSpec, releaseChanges ...func(*core.Release)) request {
	return request{obj: &core.SyncRequest{Spec: spec}, old: newRelease(releaseChanges...), subresource: "sync"}
}

func overriding(overrides core.SyncOverrides) core.SyncRequestSpec {
	return core.SyncRequestSpec{SyncOverrides: overrides}
}

func TestPermissionsToOverrideAReleaseInASync(t *testing.T) {
	type spec = core.SyncRequestSpec
	type overrides = core.SyncOverrides
	namespace := func(level string) *core.NamespaceMetadata {
		return &core.NamespaceMetadata{Labels: map[string]string{"pod-security.kubernetes.io/enforce": level}}
	}
	restricted := func(r *core.Release) { r.Spec.SyncPolicy.CreateNamespace = namespace("restricted") }
	confirmPrune := func(r *core.Release) { r.Spec.SyncPolicy.Options.ConfirmPrune = true }
	withSecret, editor := core.SourceContent{Content: secretValues("private")}, needs(updateRelease)
	permissionCases{
		"a plain sync needs nothing":        {postSync(spec{}, restricted, confirmPrune, withSecretValues("private")), nil},
		"a dry run needs nothing":           {postSync(spec{DryRun: true}), nil},
		"pruning and forcing need nothing":  {postSync(overriding(overrides{Prune: new(true), Force: true}), confirmPrune), nil},
		"overriding the revision":           {postSync(spec{Revision: "main"}), editor},
		"overriding all revisions":          {postSync(spec{Revisions: []string{"main"}}), editor},
		"overriding the source":             {postSync(spec{Source: &core.SourceContent{}}), editor},
		"overriding all sources":            {postSync(spec{Sources: []core.SourceContent{{}}}), editor},
		"sending manifests":                 {postSync(spec{Manifests: []string{"{}"}}), editor},
		"sending manifests for a dry run":   {postSync(spec{DryRun: true, Manifests: []string{"{}"}}), editor},
		"a source that reads a new Secret":  {postSync(spec{Source: &withSecret}), needs(getSecret("private"), updateRelease)},
		"a new Secret in a list of sources": {postSync(spec{Sources: []core.SourceContent{{}, withSecret}}), needs(getSecret("private"), updateRelease)},
		"a Secret that the Release reads":   {postSync(spec{Source: &withSecret}, withSecretValues("private")), editor},

		"turning on createNamespace":             {postSync(overriding(overrides{CreateNamespace: &core.NamespaceMetadata{}})), editor},
		"changing the labels of createNamespace": {postSync(overriding(overrides{CreateNamespace: namespace("privileged")}), restricted), editor},
		"the same createNamespace needs nothing": {postSync(overriding(overrides{CreateNamespace: namespace("restricted")}), restricted), nil},

		"turning off confirmPrune": {postSync(overriding(overrides{SyncOptions: &core.SyncOptions{}}), confirmPrune), editor},
		"options that keep confirmPrune need nothing": {
			postSync(overriding(overrides{SyncOptions: &core.SyncOptions{ConfirmPrune: true, ChangedOnly: true}}), confirmPrune), nil,
		},
		"options need nothing if the Release has no confirmPrune": {postSync(overriding(overrides{SyncOptions: &core.SyncOptions{}})), nil},
	}.run(t)
}

func TestPermissionsToSyncWithoutHooks(t *testing.T) {
	type lifecycle = core.ReleaseLifecycle
	noHooks, preSync := overriding(core.SyncOverrides{NoHooks: true}), withLifecycle(lifecycle{PreSync: hooks("migrate")})
	skip := needs(createHookAction)
	permissionCases{
		"a sync that runs the hooks needs nothing": {postSync(core.SyncRequestSpec{}, preSync), nil},
		"skipping a preSync hook":                  {postSync(noHooks, preSync), skip},
		"skipping a postSync hook":                 {postSync(noHooks, withLifecycle(lifecycle{PostSync: hooks("test")})), skip},
		"skipping a syncFailed hook":               {postSync(noHooks, withLifecycle(lifecycle{SyncFailed: hooks("alert")})), skip},
		"skipping a hook of the chart":             {postSync(noHooks, withChartHooks(core.PhasePreSync)), skip},
		"a sync of selected resources skips the hooks": {
			postSync(overriding(core.SyncOverrides{Resources: []core.ResourceSelector{{Kind: "ConfigMap", Name: "settings"}}}), preSync), skip,
		},
		"the hooks count even if the current sync skipped them": {
			postSync(noHooks, withChartHooks(core.PhasePreSync), func(r *core.Release) { r.Status.LastAttempted.Overrides = &noHooks.SyncOverrides }),
			skip,
		},
		"overriding the revision too needs both permissions": {
			postSync(core.SyncRequestSpec{Revision: "main", SyncOverrides: noHooks.SyncOverrides}, preSync), needs(updateRelease, createHookAction),
		},
		"a Release without hooks needs nothing": {postSync(noHooks), nil},
		"a Release with only delete hooks needs nothing": {
			postSync(noHooks, withLifecycle(lifecycle{PreDelete: hooks("backup")}), withChartHooks(core.PhasePostDelete)), nil,
		},
		"a dry run needs nothing": {postSync(core.SyncRequestSpec{DryRun: true, SyncOverrides: noHooks.SyncOverrides}, preSync), nil},
	}.run(t)
}
