package hook

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// build returns the workload for the first attempt of a preSync hook.
func build(t *testing.T, spec core.LifecycleHookSpec) (*unstructured.Unstructured, error) {
	env := newEnvironment(t)
	env.release.Lifecycle.PreSync = specs{spec}
	scope := NewScope(env.release, &core.Cluster{}, env.content(1))
	return scope.Build(scope.Hooks(core.PhasePreSync)[0], 1)
}

func TestAJobIsBuiltSuspendedAndWithDefaults(t *testing.T) {
	spec := jobHook("migrate", image("app:{{ .sync.number }}"))
	spec.JobTemplate.Metadata.Labels = map[string]string{"team": "data", core.LabelHookName: "overwritten"}
	spec.JobTemplate.Spec.TTLSecondsAfterFinished = ptr.To[int32](60)
	obj, err := build(t, spec)
	require.NoError(t, err)
	var job batchv1.Job
	require.True(t, decodeSpecAndStatus(obj, &job))

	wantLabels := map[string]string{
		core.LabelManagedBy: "convoy", core.LabelReleaseName: "app", core.LabelReleaseNamespace: "shop",
		core.LabelReleaseUID: "release-uid", core.LabelHookPhase: "PreSync", core.LabelHookName: "migrate",
	}
	assert.Equal(t, wantLabels, job.Spec.Template.Labels)
	wantLabels["team"] = "data"
	assert.Equal(t, wantLabels, obj.GetLabels())
	assert.Equal(t, ptr.To(true), job.Spec.Suspend)
	assert.Equal(t, ptr.To(batchv1.Failed), job.Spec.PodReplacementPolicy)
	assert.Equal(t, corev1.RestartPolicyNever, job.Spec.Template.Spec.RestartPolicy)
	assert.Equal(t, "app:1", job.Spec.Template.Spec.Containers[0].Image)
	assert.Nil(t, job.Spec.TTLSecondsAfterFinished)
	assert.Equal(t, ptr.To[int64](60), Observe(obj).DeferredTTL)
}

func TestAPodIsBuiltWithASchedulingGate(t *testing.T) {
	spec := podHook("migrate")
	spec.PodTemplate.Metadata.Namespace = "{{ .release.name }}-hooks"
	spec.PodTemplate.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/quota"}}
	obj, err := build(t, spec)
	require.NoError(t, err)
	var pod corev1.Pod
	require.True(t, decodeSpecAndStatus(obj, &pod))

	assert.Equal(t, "app-hooks", obj.GetNamespace())
	assert.Equal(t, []corev1.PodSchedulingGate{{Name: "example.com/quota"}, {Name: "convoy.kumodo.io/hook-held"}}, pod.Spec.SchedulingGates)
	assert.Equal(t, "main", obj.GetAnnotations()[AnnotationContainers])
}

func TestAHookNameThatIsNotAValidLabelCanBeReadFromItsWorkload(t *testing.T) {
	name := `Überprüfe die "Datenbank" ` + strings.Repeat("x", 80)
	obj, err := build(t, podHook(name))
	require.NoError(t, err)

	assert.Empty(t, validation.IsDNS1123Label(obj.GetName()))
	assert.Empty(t, validation.IsValidLabelValue(obj.GetLabels()[core.LabelHookName]))
	assert.Equal(t, name, Observe(obj).Hook.Name)
}

func TestCheckCompilesExpressionsAndTemplates(t *testing.T) {
	for name, test := range map[string]struct {
		hook       core.LifecycleHookSpec
		wantFields []string
	}{
		"a valid hook has no errors":             {podHook("a", onlyIf("sync.number > 0"), image("{{ .release.name }}")), nil},
		"an incomplete expression is invalid":    {podHook("a", onlyIf("sync.number >")), []string{"lifecycle.postSync[1].if"}},
		"an unknown variable is invalid":         {podHook("a", onlyIf("object.ready")), []string{"lifecycle.postSync[1].if"}},
		"an unclosed action in a Pod is invalid": {podHook("a", image("{{")), []string{"lifecycle.postSync[1].podTemplate.spec.containers[0].image"}},
		"all errors of a Job are reported": {
			jobHook("a", onlyIf("("), image("{{")),
			[]string{"lifecycle.postSync[1].if", "lifecycle.postSync[1].jobTemplate.spec.template.spec.containers[0].image"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var fields []string
			for _, err := range Check(&core.ReleaseLifecycle{PostSync: specs{podHook("valid"), test.hook}}) {
				assert.Equal(t, field.ErrorTypeInvalid, err.Type)
				fields = append(fields, err.Field)
			}
			assert.Equal(t, test.wantFields, fields)
		})
	}
}
