package protocol

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// fieldsOfVersion1 is how many fields the status had, at any depth, before it had versions.
const fieldsOfVersion1 = 288

// addedFields lists, for each later version, the fields that it added. Their own fields are not listed.
var addedFields = [len(statusAdditions)][]string{{
	"ReleaseStatus.AwaitingApproval", "ReleaseStatus.PendingDeletions", "ReleaseStatus.HookDeletions", "SyncStatus.Deleted",
	"DeletionStatus.Deleted", "LifecycleHookStatus.PodUID", "LifecycleHookStatus.RecordFailure",
}, {
	"RenderStatus.HeldBy", "SyncStatus.BecameHealthy", "SyncStatus.FailedDryRun", "SyncOptions.DryRunAfterHooks",
	"HelmContent.SkipSchemaValidation", "HelmContent.HookTimeout", "HelmContent.WaitBeforePostHooks", "SyncRequestSpec.Refresh",
}, {
	"ReleaseStatus.Policies", "ReleaseStatus.PolicySnapshots", "ReleaseStatus.Dependents", "SyncStatus.HeldBy", "SyncHold.Since", "SyncHold.Until",
	"SyncHold.Policies", "SyncOverrides.OverrideWindow", "SyncRequestSpec.RenderRef", "HookVerdict.Gates", "LifecycleHookStatus.Decisions",
	"LifecycleHookStatus.RunAs",
}, {
	"ReleaseStatus.Tests", "LifecycleStatus.Test", "HelmContent.ValuesObject", "HelmContent.PostRenderers", "KustomizeContent.PostBuild",
	"ValuesKey.TargetPath", "ValuesKey.Literal",
}, {
	"RenderStatus.Sources", "SyncSummary.Sources", "DeletionStatus.HeldBy", "ReleaseStatus.Outbox", "SyncStatus.Pin",
}, {
	"ReleaseStatus.RequestedPoll", "ReleaseStatus.LastHandledPoll", "SyncStatus.Reserving",
}}

// notKept lists, for each controller and each later version, the fields that an older program may erase. The functions in
// statusAdditions give the reasons.
var notKept = map[string][][]string{
	SyncerManager: {
		{"ReleaseStatus.AwaitingApproval"},
		{"RenderStatus.HeldBy", "SyncStatus.BecameHealthy"},
		{"ReleaseStatus.Dependents", "SyncStatus.HeldBy", "SyncHold.Since", "SyncHold.Until", "SyncHold.Policies", "SyncOverrides.OverrideWindow"},
		nil,
		{"RenderStatus.Sources", "SyncSummary.Sources", "DeletionStatus.HeldBy"},
		{"SyncStatus.Reserving"},
	},
	ExecutorManager: {nil, nil, {"HookVerdict.Gates"}, nil, nil, nil},
}

// walkFields calls visit with each field of convoy's own types under a value, and goes into it if visit returns true.
// It allocates the pointers and the lists of structs on its way.
func walkFields(value reflect.Value, visit func(name string, field reflect.Value) bool) {
	switch value.Kind() {
	case reflect.Pointer:
		if value.IsNil() {
			value.Set(reflect.New(value.Type().Elem()))
		}
		walkFields(value.Elem(), visit)
	case reflect.Slice:
		if value.Len() == 0 {
			value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		}
		walkFields(value.Index(0), visit)
	case reflect.Struct:
		if value.Type().PkgPath() != reflect.TypeFor[core.Release]().PkgPath() {
			return
		}
		for field, content := range value.Fields() {
			if visit(value.Type().Name()+"."+field.Name, content) {
				walkFields(content, visit)
			}
		}
	}
}

// fullStatus returns a status in which every string is set, without the fields that are unknown.
func fullStatus(unknown ...string) core.ReleaseStatus {
	var status core.ReleaseStatus
	walkFields(reflect.ValueOf(&status).Elem(), func(name string, field reflect.Value) bool {
		// The requests that a controller copies into the status are retries and skips, which have no options of a sync.
		if slices.Contains(unknown, name) || name == "Request.Sync" {
			return false
		}
		if name == "SyncStatus.FailedDryRun" {
			field.SetBool(true)
		}
		if field.Kind() == reflect.String {
			field.SetString("set")
		}
		return true
	})
	return status
}

func TestEachNewStatusFieldBelongsToAVersion(t *testing.T) {
	added, others := slices.Concat(addedFields[:]...), sets.New[string]()
	walkFields(reflect.ValueOf(&core.ReleaseStatus{}).Elem(), func(name string, _ reflect.Value) bool {
		// Only the server writes the requests.
		if slices.Contains(added, name) || name == "ReleaseStatus.Requests" {
			return false
		}
		others.Insert(name)
		return true
	})
	assert.Equal(t, fieldsOfVersion1, others.Len(), "add a function to statusAdditions that keeps the new field, and list the field in addedFields")
}

func TestAnOlderControllerErasesNoNewerField(t *testing.T) {
	for version := 1; version < statusVersion; version++ {
		for _, manager := range []string{SyncerManager, ExecutorManager} {
			stored := fullStatus()
			body := &core.Release{Status: fullStatus(slices.Concat(addedFields[version-1:]...)...)}
			if version > 1 {
				body.Annotations = map[string]string{annotationStatusVersion: strconv.Itoa(version)}
			}
			merged, err := MergeStatus(&stored, body, manager)
			require.NoError(t, err)

			want := fullStatus(slices.Concat(notKept[manager][version-1:]...)...)
			assert.Equal(t, want, merged, "%s at version %d", manager, version)
		}
	}
}

func TestEachControllerChangesOnlyItsOwnFields(t *testing.T) {
	stored, body := fullStatus(), &core.Release{}
	MarkStatusVersion(body)
	cleared := func(manager string) (names []string) {
		merged, err := MergeStatus(&stored, body, manager)
		require.NoError(t, err)
		for field, content := range reflect.ValueOf(merged).Fields() {
			if content.IsZero() && !reflect.ValueOf(stored).FieldByIndex(field.Index).IsZero() {
				names = append(names, field.Name)
			}
		}
		return names
	}
	ofExecutor := strings.Fields("Lifecycle HookVerdict RetiredRuns HookDeletions LastHandledReconcileAt Tests")
	assert.ElementsMatch(t, append(ofExecutor, "Outbox"), cleared(ExecutorManager), "both controllers write the outbox")
	assert.ElementsMatch(t, cleared("kubectl"), append(cleared(SyncerManager), ofExecutor...))
}

func TestAControllerThatIsNewerThanTheServerIsRejected(t *testing.T) {
	body := &core.Release{}
	body.Annotations = map[string]string{annotationStatusVersion: strconv.Itoa(statusVersion + 1)}
	_, err := MergeStatus(&core.ReleaseStatus{}, body, SyncerManager)
	require.ErrorContains(t, err, "finish the upgrade of convoy-apiserver")
}
