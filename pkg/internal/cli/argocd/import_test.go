package argocd

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const plainApplication = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
spec:
  destination: {name: in-cluster, namespace: shop}
  source: {repoURL: "https://git.example.com/shop", path: app}
`

// edited returns plainApplication with text inserted after the first occurrence of after.
func edited(after, text string) string {
	return strings.Replace(plainApplication, after, after+text, 1)
}

func withSpec(text string) string   { return edited("spec:\n", "  "+text+"\n") }
func withSource(text string) string { return edited("path: app", ", "+text) }

func importText(text string) (*Result, error) {
	return Import([]File{{"apps.yaml", []byte(text)}}, "apps")
}

func mustImport(t *testing.T, text string) (*Result, *core.Release) {
	t.Helper()
	result, err := importText(text)
	require.NoError(t, err)
	return result, result.Objects[len(result.Objects)-1].(*core.Release)
}

func assertYAML(t *testing.T, want string, got any) {
	t.Helper()
	text, err := yaml.Marshal(got)
	require.NoError(t, err)
	assert.YAMLEq(t, want, string(text))
}

func TestEveryFileFormatGivesTheSameResult(t *testing.T) {
	want, _ := mustImport(t, plainApplication)
	assert.Empty(t, want.Notices)
	converted, err := yaml.YAMLToJSON([]byte(plainApplication))
	require.NoError(t, err)
	asJSON := string(converted)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plainApplication)
	require.NoError(t, err)

	for name, text := range map[string]string{
		"a byte-order mark and CRLF": "\ufeff" + strings.ReplaceAll("---\n"+plainApplication, "\n", "\r\n"),
		"UTF-16":                     utf16,
		"empty documents":            "# é\n---\n---\n" + plainApplication + "--- # the end\n",
		"an anchor that is merged":   strings.Replace(plainApplication, "{name: shop}", "{<<: {name: other}, name: shop}", 1),
		"JSON with tabs":             strings.ReplaceAll(asJSON, ",", ",\n\t"),
		"a JSON array":               "[" + asJSON + "]",
		"a List":                     "{kind: List, items: [" + asJSON + "]}",
		"an ApplicationList":         "{kind: ApplicationList, items: [" + strings.Replace(asJSON, `"kind":"Application",`, "", 1) + "]}",
		"empty blocks":               withSource("helm: {parameters: []}, kustomize: null, directory: {recurse: false, jsonnet: {}}"),
		"fields that the API server sets": edited("metadata: {", `uid: "1", generation: 2, creationTimestamp: "2026-01-02T03:04:05Z", `+
			"annotations: {kubectl.kubernetes.io/last-applied-configuration: x}, ") + "status: {sync: {status: Synced}}\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := mustImport(t, text)
			assert.Equal(t, want, got)
		})
	}
}

func TestInvalidInputIsReportedWithItsLocation(t *testing.T) {
	const shop = `apps.yaml, document 1: Application "shop": `
	for want, text := range map[string]string{
		shop + "spec.source.targetRevision must be a string, but is a number; put the value in quotes": withSource("targetRevision: 1.10"),
		shop + "spec.source.helm.valueFiles must be a list":                                            withSource("helm: {valueFiles: a.yaml}"),
		shop + "spec.source.helm.values: document 1: yaml: line 1":                                     withSource("helm: {values: 'a: ['}"),
		shop + "spec.source.helm.valuesObject: must be a YAML mapping":                                 withSource("helm: {valuesObject: [a]}"),
		shop + `spec.source.helm.valueFiles[0]: no source has the ref "v"`:                             withSource("helm: {valueFiles: [$v/a.yaml]}"),
		shop + "spec.source: only one tool can be set, but the source sets helm and plugin":            withSource("helm: {skipCrds: true}, plugin: {}"),
		shop + "spec.source.path: must be a relative path":                                             edited("path: ", "../"),
		shop + "spec.source.repoURL: the generated GitRepository is invalid":                           edited(`repoURL: "`, "x"),
		shop + "spec.source: path or chart is required":                                                strings.Replace(plainApplication, ", path: app", "", 1),
		shop + "spec.source: is required; the source hydrator is not supported":                        edited("  source", "Hydrator"),
		shop + "spec.destination: set exactly one":                                                     edited("destination: {", "server: 'https://a', "),
		shop + "spec.syncPolicy.retry.backoff.duration: must be":                                       withSpec("syncPolicy: {retry: {backoff: {duration: soon}}}"),
		shop + "the generated Release is invalid: spec.ignoreDifferences[0].jqPath":                    withSpec("ignoreDifferences: [{kind: A, jqPathExpressions: ['.[']}]"),
		shop + "metadata.namespace: Invalid value":                                                     edited("metadata: {", "namespace: 'a; rm', "),
		`mapping key "path" already defined`:                                                           withSource("path: other"),
		`document 2: Application "shop": metadata.name: another Application has the same name`:         plainApplication + "---\n" + plainApplication,
		"apps.yaml: document 2: yaml: line":                                                            plainApplication + "---\na: [",
		"apps.yaml, document 1: kind is missing":                                                       "a: b",
		"no Argo CD Applications found in the input\nskipped AppProject":                               "kind: AppProject",
		"neither UTF-8 nor UTF-16":                                                                     "caf\xe9: a",
	} {
		result, err := importText(text)
		require.ErrorContains(t, err, want)
		assert.Nil(t, result)
	}
}

func TestEverythingThatIsNotImportedGetsANotice(t *testing.T) {
	for want, text := range map[string]string{
		"spec.source.helm.valuefiles: unknown field":                                         withSource("helm: {valuefiles: [a]}"),
		"spec.source.helm.kubeVersion: convoy always passes the Kubernetes version":          withSource("helm: {kubeVersion: '1.30'}"),
		"spec.source.helm.valueFiles[0]: convoy does not read Helm values from a URL":        withSource("helm: {valueFiles: ['https://example.com/a']}"),
		"spec.source.helm.values: Argo CD ignores this field":                                withSource("helm: {values: 'a: b', valuesObject: {}}"),
		"spec.source.helm.passCredentials: only":                                             withSource("helm: {passCredentials: true}"),
		"spec.source.repoURL: the user name, password or query":                              edited("https://", "ada:hunter2@"),
		"spec.source: Argo CD ignores this field when sources is set":                        withSpec("sources: [{repoURL: 'https://a/b', path: c}]"),
		"spec.syncPolicy.syncOptions[0]: Replace=true: convoy always uses server-side apply": withSpec("syncPolicy: {syncOptions: [Replace=true]}"),
		"syncOptions[0]: createNamespace=true: unknown sync option":                          withSpec("syncPolicy: {syncOptions: [createNamespace=true]}"),
		"spec.syncPolicy.managedNamespaceMetadata: Argo CD":                                  withSpec("syncPolicy: {managedNamespaceMetadata: {}}"),
		"spec.ignoreDifferences[0]: the rule has no effect":                                  withSpec("ignoreDifferences: [{kind: Service}]"),
		"metadata.finalizers[0]":                                                             edited("metadata: {", "finalizers: [example.com/dns], "),
		"notifications.argoproj.io/subscribe]: subscriptions are not converted":              edited("metadata: {", "annotations: {notifications.argoproj.io/subscribe: a}, "),
		`AppProject "retail": only Argo CD Applications`:                                     plainApplication + "---\n{kind: AppProject, metadata: {name: retail}}",
	} {
		result, _ := mustImport(t, text)
		require.Len(t, result.Notices, 1, want)
		assert.Contains(t, result.Notices[0], want)
		all, err := yaml.Marshal(result)
		require.NoError(t, err)
		assert.NotContains(t, string(all), "hunter2")
	}
}

func TestArgoCDDefaultsAreSetExplicitly(t *testing.T) {
	const manual = "{prune: {includeNamespaces: true}, retryBackoff: {limit: 0}}"
	for given, want := range map[string]string{
		"{}":                            manual,
		"{automated: {enabled: false}}": manual,
		"{automated: {}}":               "{automatic: true, selfHeal: false, prune: {includeNamespaces: true}, retryBackoff: {limit: 5, max: 3m0s}}",
		"{retry: {limit: -1}}":          "{prune: {includeNamespaces: true}, retryBackoff: {max: 3m0s}}",
		"{automated: {prune: true}, retry: {}, syncOptions: [Prune=false]}": "{automatic: true, selfHeal: false, prune: {includeNamespaces: true}, retryBackoff: {limit: 0}}",
		"{syncOptions: [Prune=confirm, Validate=false, SkipDryRunOnMissingResource=true, ApplyOutOfSyncOnly=true, ClientSideApplyMigration=false, " +
			"PrunePropagationPolicy=orphan, CreateNamespace=true]}": `{createNamespace: {}, prune: {includeNamespaces: true}, retryBackoff: {limit: 0}, options: {
			confirmPrune: true, dropUnknownFields: true, skipDryRunOnMissingKind: true, changedOnly: true, keepClientSideFields: true, prunePropagation: Orphan}}`,
	} {
		_, release := mustImport(t, withSpec("syncPolicy: "+given))
		assertYAML(t, want, release.Spec.SyncPolicy)
	}
	_, release := mustImport(t, withSpec("revisionHistoryLimit: 0"))
	assertYAML(t, "keepHistory: 1", release.Spec.RetentionPolicy)
}

func TestOnlyACascadingApplicationDeletesItsObjects(t *testing.T) {
	cascading := edited("metadata: {", "finalizers: [resources-finalizer.argocd.argoproj.io], ")
	for text, want := range map[string]core.DeletionPolicy{
		plainApplication: {KeepWorkloads: true},
		cascading:        {},
		cascading + "  syncPolicy: {syncOptions: [Delete=false]}":                         {KeepWorkloads: true},
		cascading + "  syncPolicy: {syncOptions: [Delete=confirm]}":                       {Confirm: true},
		edited("metadata: {", "finalizers: [post-delete-finalizer.argocd.argoproj.io], "): {KeepWorkloads: true},
	} {
		_, release := mustImport(t, text)
		assert.Equal(t, want, release.Spec.DeletionPolicy, text)
	}
}

func TestManagedApplicationGetsAWarningAndLosesItsTrackingKeys(t *testing.T) {
	for want, metadata := range map[string]string{
		`the ApplicationSet "all"`:              "ownerReferences: [{kind: ApplicationSet, name: all}]",
		`the parent app "root"`:                 "annotations: {argocd.argoproj.io/tracking-id: 'root:argoproj.io/Application:argocd/shop'}",
		`the parent app or Helm release "root"`: "labels: {app.kubernetes.io/instance: root}",
	} {
		result, release := mustImport(t, edited("metadata: {", metadata+", "))
		assert.Contains(t, result.Warnings[0], want+" manages this Application and would restore it")
		assert.Contains(t, result.Steps[1].Text, "Stop "+want)
		assertYAML(t, "{name: shop, namespace: apps, labels: {convoy.kumodo.io/project: default}}", release.ObjectMeta)
	}
}

func TestVariablesExpandAsInArgoCD(t *testing.T) {
	for given, want := range map[string]string{
		"$ARGOCD_APP_NAME-${ARGOCD_APP_REVISION}": "$ARGOCD_APP_NAME-${ARGOCD_APP_REVISION}",
		"$$ARGOCD_APP_NAME costs 5$":              "$$ARGOCD_APP_NAME costs 5$",
		"pa$$word":                                "pa$word",
		"pa$word!":                                "pa!",
		"$2y$10$KUBE_VERSION":                     "y0",
		"$${HOME}/$ARGOCD_APP_NAME${NONE}s":       "${HOME}/${ARGOCD_APP_NAME}s",
		"$$ $$$$ARGOCD_APP_NAME":                  "$ $$$ARGOCD_APP_NAME",
	} {
		result, release := mustImport(t, withSource(fmt.Sprintf("helm: {parameters: [{name: a, value: %q}]}", given)))
		assert.Equal(t, want, release.Spec.Content.Helm.Values[0].Set.Value)
		assert.Empty(t, result.Notices)
	}
	result, _ := mustImport(t, withSource("helm: {valueFiles: [a$$$ARGOCD_APP_NAME$X]}"))
	assert.Contains(t, result.Notices[0], "spec.source.helm.valueFiles[0]: convoy cannot express a literal $")
	assert.Contains(t, result.Warnings[0], "not a build variable")
}

func TestOperationCommandIsQuotedForTheShell(t *testing.T) {
	result, _ := mustImport(t, plainApplication+`operation: {info: [{name: why, value: "it's $(late)"}], sync: {revision: v2, source: {repoURL: "https://a/b", path: c}}}`)
	command := result.Steps[len(result.Steps)-1].Commands[0]
	body, err := exec.Command("sh", "-c", "printf %s "+strings.TrimPrefix(command, "kubectl convoy release sync shop -n apps --from-string ")).Output()
	require.NoError(t, err)

	var request core.SyncRequestSpec
	require.NoError(t, yaml.UnmarshalStrict(body, &request))
	assert.Equal(t, "it's $(late)", request.Info[0].Value)
	assert.Equal(t, "v2", request.Sources[0].Source.GitRepository.Ref.Revision)
}

func TestOperationRevisionsOmitSourcesThatOnlyProvideValues(t *testing.T) {
	result, _ := mustImport(t, strings.Replace(plainApplication, `source: {repoURL: "https://git.example.com/shop", path: app}`,
		`sources: [{repoURL: "https://a/values", ref: v}, {repoURL: "https://a/chart", path: ., helm: {valueFiles: [$v/a.yaml]}}]`, 1)+
		"operation: {sync: {revisions: [one, two]}}")
	assert.Contains(t, result.Steps[len(result.Steps)-1].Commands[0], `"revisions":["two"]`)
	assert.Contains(t, result.Notices[0], "operation.sync.revisions[0]: this revision does not apply to Helm values files")
}
