package fleet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var (
	shop   = &core.Fleet{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "shop", UID: "uid"}}
	europe = &core.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "eu"}, Spec: core.ClusterSpec{Metadata: map[string]string{"env": "prod", "odd": "\"}\nb: {"}}}
	commit = strings.Repeat("a", 40)
)

func parse[T any](t *testing.T, text string) *T {
	value := new(T)
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}

// desired resolves each source of a template to the next of the revisions.
func desired(t *testing.T, text string, revisions ...string) (*core.Release, error) {
	template, candidate := parse[core.FleetTemplate](t, text), &core.FleetCandidate{Number: 7}
	for i, reference := range DistinctSources(template) {
		source := reference.Unresolved()
		source.Revision, source.Digest = revisions[i], "sha256:1"
		candidate.Sources = append(candidate.Sources, source)
	}
	require.Len(t, candidate.Sources, len(revisions))
	return Desired(shop, template, candidate, europe)
}

func TestMemberNamesNeverChange(t *testing.T) {
	assert.Equal(t, "shop-eu.example", MemberName("shop", "eu.example"))
	long := MemberName("shop", strings.Repeat("a", 100))
	assert.Equal(t, "shop-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-zr4jhqjyqu", long)
	assert.NotEqual(t, long, MemberName("shop", strings.Repeat("a", 101)))
}

func TestDesiredExpandsEachStringOnItsOwn(t *testing.T) {
	release, err := desired(t, `
metadata: {labels: {env: "{{ .cluster.env }}"}, annotations: {of: "{{ .fleet.namespace }}/{{ .fleet.name }}"}}
spec:
  targetNamespace: shop-{{ .cluster.name }}
  content:
    helm:
      path: charts/{{ .cluster.env }}
      valuesObject: {big: 9007199254740993, list: ["{{ .cluster.odd }}"], literal: '{{ "{{" }} x }}'}
      values: [{file: {path: "{{ .cluster.name }}.yaml"}}, {inline: {name: "{{ .cluster.name }}"}}]
mutations: [{inline: ["{{ .object }}"]}]
lifecycle: {postSync: [{name: smoke, if: "{{ .sync }}"}]}`)
	require.NoError(t, err)
	helm := release.Spec.Content.Helm
	assert.Equal(t, []string{"shop-eu", "eu", "prod", "team/shop", "shop-eu", "charts/prod", "eu.yaml", "{{ .object }}", "{{ .sync }}"}, []string{
		release.Name, release.Spec.ClusterRef.Name, release.Labels["env"], release.Annotations["of"], release.Spec.TargetNamespace, helm.Path,
		helm.Values[0].File.Path, release.Mutations[0].Inline[0], release.Lifecycle.PostSync[0].If,
	})
	assert.JSONEq(t, `{"big":9007199254740993,"list":["\"}\nb: {"],"literal":"{{ x }}"}`, string(helm.ValuesObject.Raw))
	assert.Contains(t, string(helm.ValuesObject.Raw), "9007199254740993")
	assert.JSONEq(t, `{"name":"eu"}`, string(helm.Values[1].Inline.Raw))
	assert.True(t, release.Spec.SyncPolicy.Automatic)
	assert.Equal(t, int64(7), CandidateOf(shop, release))

	_, err = desired(t, `spec: {content: {helm: {valuesObject: {a: [{b: "{{ .cluster.region }}"}]}}}}`)
	require.ErrorContains(t, err, "spec.template.spec.content.helm.valuesObject.a[0].b: ")
	require.ErrorContains(t, err, "region")
}

func TestDesiredFixesEverySource(t *testing.T) {
	release, err := desired(t, `
spec:
  source: {helmRegistry: {name: charts, chart: {name: shop, version: 1.x}}}
  content:
    helm:
      values:
        - gitRepository: {name: files, ref: {branch: main}, paths: [a]}
        - set: {name: a, gitRepository: {name: files, ref: {tag: main}}}
  additional:
    - source: {ociRegistry: {name: oci, artifact: {name: a, version: 2.x}}}
    - source: {ociRegistry: {name: oci, artifact: {name: a, version: latest}}}
mutations: [{from: {kind: GitRepository, name: files, ref: {branch: main}}}]`, "1.2.3", commit, "abcdef0", "2.0.1", "latest@sha256:2")
	require.NoError(t, err)
	spec := &release.Spec
	assert.Equal(t, []string{"1.2.3@sha256:1", "2.0.1@sha256:1", "latest@sha256:2"}, []string{
		spec.Source.HelmRegistry.Chart.Version, spec.Additional[0].Source.OCIRegistry.Artifact.Version, spec.Additional[1].Source.OCIRegistry.Artifact.Version,
	})
	assert.Equal(t, []core.GitRef{{Commit: commit}, {Revision: "abcdef0"}, {Commit: commit}}, []core.GitRef{
		spec.Content.Helm.Values[0].GitRepository.Ref, spec.Content.Helm.Values[1].Set.GitRepository.Ref, release.Mutations[0].From.Ref,
	})
}

func TestMergeKeepsWhatOthersOwn(t *testing.T) {
	first, err := desired(t, `{metadata: {labels: {old: a}}, lifecycle: {preSync: [{name: old}, {name: migrate}]}}`)
	require.NoError(t, err)
	member := Merge(nil, first, "dev")
	member.Labels["theirs"], member.Spec.Suspend, member.Pin = "b", true, &core.Pin{RenderRef: "ref"}
	member.Lifecycle.PreSync = append(member.Lifecycle.PreSync, core.LifecycleHookSpec{Name: "scan"})
	assert.True(t, Matches(member, first))

	second, err := desired(t, `{metadata: {labels: {new: a}}, lifecycle: {preSync: [{name: migrate, weight: 1}]}}`)
	require.NoError(t, err)
	assert.False(t, Matches(member, second))
	assert.Empty(t, ConflictingHook(member, second))
	merged := Merge(member, second, "prod")
	assert.True(t, Matches(merged, second))
	assert.Equal(t, []core.LifecycleHookSpec{{Name: "migrate", Weight: 1}, {Name: "scan"}}, merged.Lifecycle.PreSync)
	assert.Equal(t, map[string]string{"new": "a", "theirs": "b", core.LabelFleet: "shop", core.LabelFleetUID: "uid", core.LabelFleetStage: "prod"}, merged.Labels)
	assert.True(t, merged.Spec.Suspend)
	assert.Equal(t, member.Pin, merged.Pin)

	third, err := desired(t, `lifecycle: {preSync: [{name: scan, weight: 1}]}`)
	require.NoError(t, err)
	assert.Equal(t, "preSync/scan", ConflictingHook(merged, third))
}

func TestMergeKeepsTheHooksOfAnEarlierFleet(t *testing.T) {
	first, err := desired(t, `lifecycle: {preSync: [{name: gate}, {name: migrate}]}`)
	require.NoError(t, err)
	member := Merge(nil, first, "prod")
	member.Labels[core.LabelFleetUID] = "earlier"

	second, err := desired(t, `lifecycle: {preSync: [{name: migrate, weight: 1}]}`)
	require.NoError(t, err)
	assert.Empty(t, ConflictingHook(member, second))
	assert.Equal(t, []core.LifecycleHookSpec{{Name: "migrate", Weight: 1}, {Name: "gate"}}, Merge(member, second, "prod").Lifecycle.PreSync)
}

func TestWhoMayDecide(t *testing.T) {
	obj := parse[core.Fleet](t, `
spec: {rollout: {stages: [{name: dev}, {name: prod, approval: {groups: [sre], users: [ada]}}]}}
status:
  candidates: [{number: 1, authors: [bo]}]
  members: [{stage: prod, approval: Required}]`)
	approve := core.FleetRequestSpec{Action: core.FleetActionApprove, Stage: "prod", Candidate: 1}
	members := core.FleetRequestSpec{Action: core.FleetActionApprove, MemberChanges: "digest"}
	for name, test := range map[string]struct {
		spec              core.FleetRequestSpec
		user, group, want string
	}{
		"a named user":                    {approve, "ada", "", ""},
		"a member of a group":             {approve, "cy", "sre", ""},
		"another user":                    {approve, "cy", "dev", "needs a decision from group sre or user ada"},
		"the author":                      {approve, "bo", "sre", "has written the template"},
		"the author may reject":           {core.FleetRequestSpec{Action: core.FleetActionReject, Stage: "prod", Candidate: 1}, "bo", "sre", ""},
		"an approver of a member's stage": {members, "cy", "sre", ""},
		"another user, for a member":      {members, "cy", "dev", `may not decide for stage "prod"`},
		"a rollback has no approvers":     {core.FleetRequestSpec{Action: core.FleetActionRollback, Stage: "prod", Candidate: 1}, "cy", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			err := CheckApprover(obj, core.FleetRequestStatus{FleetRequestSpec: test.spec, User: test.user}, []string{test.group})
			if test.want == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, test.want)
			}
		})
	}
}

func TestWithoutCandidateRemovesOnlyTheNumberAndTheRevisions(t *testing.T) {
	const template = `
spec:
  source: {helmRegistry: {name: charts, chart: {name: shop}}}
  content: {helm: {values: [{gitRepository: {name: values}}]}}
  additional: [{source: {gitRepository: {name: extra}}}]
mutations: [{from: {kind: GitRepository, name: patches}}]`
	member := func(template, version, commit string) *core.Release {
		release, err := desired(t, template, version, commit, commit, commit)
		require.NoError(t, err)
		release.Annotations[core.AnnotationFleetCandidate] = version
		return release
	}
	first := member(template, "1", commit)
	assert.Equal(t, WithoutCandidate(first), WithoutCandidate(member(template, "2", strings.Repeat("b", 40))))
	assert.Equal(t, member(template, "1", commit), first, "the argument is not modified")
	for _, name := range []string{"charts", "shop", "values", "extra", "patches"} {
		assert.NotEqual(t, WithoutCandidate(first), WithoutCandidate(member(strings.Replace(template, "name: "+name, "name: other", 1), "1", commit)), name)
	}
}
