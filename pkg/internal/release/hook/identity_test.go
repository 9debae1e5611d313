package hook

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func goldenRelease(t *testing.T) *core.Release {
	release := &core.Release{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
metadata: {name: shop, namespace: team, uid: 6f1c2a9e-0000-4000-8000-000000000001, labels: {tier: db}}
lifecycle:
  preSync:
    - name: migrate
      type: Job
      jobTemplate: {spec: {backoffLimit: 0, template: {spec: {containers: [{name: main, image: "shop:{{ .sync.number }}"}]}}}}
status:
  lastAttempted: {number: 3, renderRef: "sha256:abc"}
`), release))
	return release
}

// If one of these values changes, an upgrade of convoy runs users' hooks again. Fix the code, not the test.
func TestRunNamesAndDigestsNeverChange(t *testing.T) {
	release := goldenRelease(t)
	scope := NewScope(release, &core.Cluster{}, &revision.Content{})
	migrate := scope.Hooks(core.PhasePreSync)[0]
	long := migrate
	long.Name = "Prüfe " + strings.Repeat("x", 70)
	labels, _ := LabelsAndAnnotations(release, long.HookReference)

	assert.Equal(t, []string{
		"presync-migrate-cyahao6e32",
		"presync-migrate-a5bx2albwv",
		"presync-pr-fe-" + strings.Repeat("x", 38) + "-y2h4u7phci",
		"pr-fe-" + strings.Repeat("x", 46) + "-zyg7mb3u66",
		"voh3psoqnh",
		"shop-7zw7lcsdod-3",
		"shop-7zw7lcsdod-3-part1",
		"sha256:4e2fb46ba8e1ba1e8b1d19c601137c31f3c82791691f14f4280f491994e7cc9f",
	}, []string{
		scope.workloadRef(&migrate, 1).Name,
		scope.workloadRef(&migrate, 2).Name,
		scope.workloadRef(&long, 1).Name,
		labels[core.LabelHookName],
		migrate.templateDigest(),
		revision.Name(release, 3, 0),
		revision.Name(release, 3, 1),
		protocol.Inputs(release),
	})
}

func TestTemplateDigestIgnoresEmptyStructs(t *testing.T) {
	release := goldenRelease(t)
	digest := func() string {
		return NewScope(release, &core.Cluster{}, &revision.Content{}).Hooks(core.PhasePreSync)[0].templateDigest()
	}
	before, job := digest(), &release.Lifecycle.PreSync[0].JobTemplate.Spec
	job.Template.Spec.SecurityContext = &corev1.PodSecurityContext{}
	assert.Equal(t, before, digest())
	job.BackoffLimit = nil
	assert.NotEqual(t, before, digest(), "backoffLimit: 0 differs from no backoffLimit")
}

func TestTemplateDigestIgnoresEmptyLists(t *testing.T) {
	release := goldenRelease(t)
	migrate := func() *Hook {
		return &NewScope(release, &core.Cluster{}, &revision.Content{}).Hooks(core.PhasePreSync)[0]
	}
	policy := &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{}}
	job := &release.Lifecycle.PreSync[0].JobTemplate.Spec
	job.PodFailurePolicy = policy
	// The volume and the probe each have a field that is encoded as null, which the digest recordedWithJSON does not include.
	job.Template.Spec.Volumes = []corev1.Volume{{Name: "none", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}}}}
	job.Template.Spec.Containers[0].LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 9000}}}
	const recordedWithJSON = "2rfcov777r"
	digest := migrate().templateDigest()

	policy.Rules = nil
	assert.Equal(t, digest, migrate().templateDigest())
	assert.True(t, migrate().matchesTemplateDigest(recordedWithJSON))
	policy.Rules = []batchv1.PodFailurePolicyRule{{Action: batchv1.PodFailurePolicyActionIgnore}}
	assert.False(t, migrate().matchesTemplateDigest(recordedWithJSON))
}
