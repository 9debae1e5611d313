package tenancy

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAnImportedReleaseWaitsForAManagedResourceToBeSynced(t *testing.T) {
	a := newApp(t)
	printed, err := a.KubectlCommand(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop},
 spec: {destination: {name: in-cluster, namespace: shop}, source: {repoURL: "`+a.GitURL+`/shop", path: app}}}`, "convoy", "import", "argocd", "-f", "-").Output()
	require.NoError(t, err)
	var imported core.Release
	require.NoError(t, yaml.Unmarshal(printed[bytes.LastIndex(printed, []byte("\n---\n"))+1:], &imported))

	a.Commit(harness.Files{"app/all.yaml": `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: buckets.test.upbound.io},
 spec: {group: test.upbound.io, scope: Namespaced, names: {plural: buckets, kind: Bucket}, versions: [{name: v1, served: true, storage: true,
  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
{apiVersion: test.upbound.io/v1, kind: Bucket, metadata: {name: files}, spec: {forProvider: {}}}
`})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.HealthAssessment = imported.Spec.HealthAssessment
	a.Create(release)
	a.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)

	setSynced := func(fields string) {
		a.MustKubectl("patch", "buckets.test.upbound.io", "files", "--subresource=status", "--type=merge",
			`--patch={"status": {"conditions": [{"type": "Ready", "status": "True"}, {"type": "Synced", `+fields+`}]}}`)
	}
	setSynced(`"status": "False", "message": "no credentials"`)
	a.Await("the Bucket to be reported as unhealthy", func(release *core.Release) bool {
		problems := release.Status.Objects.Problems
		return len(problems) == 1 && problems[0].Message == "no credentials"
	})
	setSynced(`"status": "True", "observedGeneration": 1`)
	a.AwaitReady(1)
}
