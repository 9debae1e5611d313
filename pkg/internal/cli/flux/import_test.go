package flux

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// manifest returns one of Flux's objects. id has the form namespace/name.
func manifest(kind, id, spec string) string {
	namespace, name, _ := strings.Cut(id, "/")
	return fmt.Sprintf("---\n{apiVersion: %s/v1, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}\n", groups[kind], kind, namespace, name, spec)
}

func kustomization(id, spec string) string {
	return manifest(kindKustomization, id, "interval: 1m, sourceRef: {kind: GitRepository, name: repo, namespace: apps}, "+spec)
}

func helmRelease(id, spec string) string {
	return manifest(kindHelmRelease, id, "interval: 1m, chart: {spec: {chart: shop, version: 1.x, sourceRef: {kind: HelmRepository, name: charts, namespace: apps}}}, "+spec)
}

var (
	gitRepository  = manifest(kindGitRepository, "apps/repo", "url: 'https://git.example.com/repo'")
	helmRepository = manifest(kindHelmRepository, "apps/charts", "url: 'https://charts.example.com'")
)

func importText(text string, checkout map[string]string) (*Result, error) {
	input := Input{Files: []File{{"flux.yaml", []byte(text)}}}
	if checkout != nil {
		files := fstest.MapFS{}
		for name, data := range checkout {
			files[name] = &fstest.MapFile{Data: []byte(data)}
		}
		input.Checkouts = map[string]fs.FS{"repo": files}
	}
	return Import(input)
}

// assertField compares the field at a JSONPath, in the first generated object of a kind, with a YAML value. An absent field is null.
func assertField(t *testing.T, result *Result, kind, path, want string) {
	t.Helper()
	data, err := json.Marshal(result.Objects)
	require.NoError(t, err)
	var objects any
	require.NoError(t, json.Unmarshal(data, &objects))
	query := jsonpath.New("").AllowMissingKeys(true)
	require.NoError(t, query.Parse(fmt.Sprintf(`{[?(@.kind==%q)].%s}`, kind, path)))
	found, err := query.FindResults(objects)
	require.NoError(t, err)
	var actual, expected any
	if len(found[0]) > 0 {
		actual = found[0][0].Interface()
	}
	require.NoError(t, yaml.Unmarshal([]byte(want), &expected))
	assert.Equal(t, expected, actual, path)
}

// printed returns everything that the command would print.
func printed(t *testing.T, result *Result) string {
	t.Helper()
	all, err := json.Marshal(result)
	require.NoError(t, err)
	return string(all)
}

func TestEachFieldIsConverted(t *testing.T) {
	k := func(spec string) string { return gitRepository + kustomization("apps/shop", spec) }
	h := func(spec string) string { return helmRepository + helmRelease("apps/shop", spec) }
	const helm = "spec.content.helm."
	for _, test := range []struct{ input, path, want string }{
		{k("path: ./a/b/"), "spec.content.kustomize.path", "a/b"},
		{k(""), "spec.source.gitRepository", "{name: repo, ref: {branch: master}}"},
		{k("targetNamespace: shop"), "spec.content.kustomize.targetNamespace", "shop"},
		{k("prune: true, force: true"), "spec.syncPolicy", "{automatic: true, prune: {orphaned: true}, options: {recreate: true}}"},
		{k("prune: false"), "spec.deletionPolicy", "{keepWorkloads: true}"},
		{k("prune: true, deletionPolicy: Orphan"), "spec.deletionPolicy", "{keepWorkloads: true}"},
		{k("prune: false, deletionPolicy: Delete"), "spec.deletionPolicy", "null"},
		{k(""), "spec.healthAssessment.globalRuleSetSelector", "{matchLabels: {convoy.kumodo.io/default: 'true'}}"},
		{h(""), "spec.healthAssessment.globalRuleSetSelector", "{matchLabels: {convoy.kumodo.io/default: 'true'}}"},
		{k("suspend: true"), "spec.suspend", "true"},
		{k("wait: true, timeout: 2m"), "spec.healthAssessment.deadline", "2m0s"},
		{k("decryption: {provider: sops, secretRef: {name: age}}"), "spec.decryption", "{provider: sops, secretRef: {name: age}}"},
		{k("postBuild: {substituteFrom: [{kind: Secret, name: a, optional: true}]}"), "spec.content.kustomize.postBuild.substituteFrom", "[{kind: Secret, name: a, optional: true}]"},
		{k("images: [{name: a, newName: b}, {name: c, newTag: '1'}, {name: d, digest: 'sha256:1'}]"), "spec.content.kustomize.images", `["a=b:*@*", "c=*:1", "d=*@sha256:1"]`},
		{k("patches: [{patch: text, target: {kind: Pod}}]"), "spec.content.kustomize.patches[0]", "{patch: text, target: {kind: Pod}}"},
		{k("commonMetadata: {annotations: {a: '{{b'}}"), "mutations[0].inline", `['metadata: {"annotations":{"a":"{{"{{"}}b"}}']`},
		{k("serviceAccountName: deployer"), "spec.clusterRef.name", "in-cluster-deployer"},
		{k("kubeConfig: {secretRef: {name: prod}}"), "spec.content.kustomize.patches", "null"},

		{h(""), helm + "releaseName", "shop"},
		{h("targetNamespace: prod"), helm + "releaseName", "prod-shop"},
		{h("targetNamespace: prod, releaseName: own"), helm + "releaseName", "own"},
		// This name and its short form are the example in Flux's documentation.
		{helmRepository + helmRelease("apps/with-a-nice-object-name", "targetNamespace: a-very-lengthy-target-namespace"), helm + "releaseName", "a-very-lengthy-target-namespace-with-a-n-97af5d7f41f3"},
		{h(""), "spec.source.helmRegistry", "{name: charts, chart: {name: shop, version: 1.x}}"},
		{h(""), "spec.syncPolicy", "{automatic: true, selfHeal: false, prune: {orphaned: true}}"},
		{h("values: {a: {b: null}}, valuesFrom: [{kind: Secret, name: s}]"), helm + "valuesObject", "{a: {b: null}}"},
		{h("values: {a: 1}, valuesFrom: [{kind: Secret, name: s, valuesKey: k, targetPath: a}, {kind: ConfigMap, name: c, optional: true}]"), helm + "values",
			"[{type: configMap, configMap: {name: c, optional: true}}, {type: inline, inline: {a: 1}}, {type: secret, secret: {name: s, key: k, targetPath: a}}]"},
		{h("postRenderers: [{kustomize: {patches: [{patch: text}], images: [{name: a, newTag: b}]}}]"), helm + "postRenderers", "[{patches: [{patch: text}], images: ['a=*:b']}]"},
		{h("install: {createNamespace: true}"), "spec.syncPolicy.createNamespace", "{}"},
		{h("timeout: 20m, install: {timeout: 1m}"), helm + "hookTimeout", "20m0s"},
		{h("install: {timeout: 30m}, upgrade: {timeout: 1m}"), helm + "hookTimeout", "30m0s"},
		{h("timeout: 1m"), helm + "hookTimeout", "1m0s"},
		{h("upgrade: {disableWait: true, disableWaitForJobs: true}"), helm + "waitBeforePostHooks", "null"},
		{h("install: {crds: Skip}"), helm + "skipCRDs", "true"},
		{h("install: {remediation: {retries: 3}}, upgrade: {remediation: {retries: 1}}"), "spec.syncPolicy.retryBackoff", "{limit: 3}"},
		{h("install: {remediation: {retries: -1}}, upgrade: {remediation: {retries: 1}}"), "spec.syncPolicy.retryBackoff", "null"},
		{h("upgrade: {remediation: {retries: 1}}"), "spec.failurePolicy.rollback", "OnWaveFailure"},
		{h("upgrade: {remediation: {retries: 1, remediateLastFailure: false}}"), "spec.failurePolicy", "null"},
		{h("upgrade: {disableWait: true, remediation: {remediateLastFailure: true}}, timeout: 9m"), "spec.healthAssessment.deadline", "9m0s"},
		{h("driftDetection: {mode: enabled, ignore: [{paths: [/spec/replicas], target: {kind: Deployment}}]}"), "spec.ignoreDifferences",
			"[{group: '*', kind: Deployment, jsonPointers: [/spec/replicas]}]"},
		{gitRepository + manifest(kindHelmRelease, "apps/shop", "chart: {spec: {chart: ./c, valuesFiles: [./c/values.yaml, prod.yaml], sourceRef: {kind: GitRepository, name: repo}}}"),
			helm + "values", "[{type: file, file: {path: /c/values.yaml}}, {type: file, file: {path: /prod.yaml}}]"},
		{manifest(kindOCIRepository, "apps/o", "url: 'oci://r.example.com/a/shop', ref: {tag: a, semver: 1.x}") + manifest(kindHelmRelease, "apps/shop", "chartRef: {kind: OCIRepository, name: o}"),
			"spec.source.ociRegistry", "{name: o, artifact: {name: shop, version: 1.x}}"},
	} {
		result, err := importText(test.input, nil)
		require.NoError(t, err, test.input)
		assert.Empty(t, result.Notices, test.input)
		assertField(t, result, "Release", test.path, test.want)
	}
}

func TestAFieldThatCannotBeConvertedIsNamed(t *testing.T) {
	git := func(spec string) string {
		return manifest(kindGitRepository, "apps/repo", "url: 'https://git.example.com/repo', "+spec) + kustomization("apps/shop", "")
	}
	h := func(spec string) string { return helmRepository + helmRelease("apps/shop", spec) }
	for want, input := range map[string]string{
		"GitRepository apps/repo: spec.verify: convoy does not verify": git("verify: {mode: HEAD}"),
		"spec.provider: the login to azure":                            git("provider: azure"),
		`spec.secretRef: the user name in Secret "login"`:              git("secretRef: {name: login}"),
		"HelmRelease apps/shop: spec.install.typo:":                    h("install: {typo: 1}"),
		"spec.upgrade.disableWaitForJobs":                              h("upgrade: {disableWaitForJobs: true}"),
		"spec.test.enable":                                             h("test: {enable: true}"),
		"spec.upgrade.disableHooks":                                    h("upgrade: {disableHooks: true}"),
		"spec.upgrade.remediation.strategy":                            h("upgrade: {remediation: {retries: 1, strategy: uninstall}}"),
		"spec.dependsOn[0].readyExpr":                                  h("dependsOn: [{name: a, readyExpr: 'true'}]"),
		"Flux's kind Alert":                                            h("") + "---\n{apiVersion: notification.toolkit.fluxcd.io/v1, kind: Alert}",
	} {
		result, err := importText(input, nil)
		require.NoError(t, err, input)
		require.Len(t, result.Notices, 1, input)
		assert.Contains(t, result.Notices[0], want)
	}
}

func TestASettingForOnlyInstallsOrUpgradesGetsAWarning(t *testing.T) {
	result, err := importText(helmRepository+helmRelease("apps/shop", "install: {disableWait: true, disableSchemaValidation: true}, upgrade: {disableWait: true}"), nil)
	require.NoError(t, err)
	require.Len(t, result.Warnings, 1)
	assert.Contains(t, result.Warnings[0], "spec.upgrade.disableSchemaValidation: this differs from spec.install.disableSchemaValidation")
}

func TestInvalidInputIsAnError(t *testing.T) {
	for want, input := range map[string]string{
		"no Kustomizations or HelmReleases":     gitRepository,
		"GitRepository apps/repo was not found": kustomization("apps/shop", ""),
		"is also defined in flux.yaml":          gitRepository + gitRepository,
		"metadata.name: Invalid value":          gitRepository + kustomization("apps/a;b", ""),
		"has no namespace":                      gitRepository + kustomization("''/shop", ""),
		`a source of kind "Bucket"`:             manifest(kindKustomization, "apps/shop", "sourceRef: {kind: Bucket, name: a}"),
		"the generated Release is invalid":      gitRepository + kustomization("apps/shop", "path: ../a"),
		"set exactly one of chart and chartRef": manifest(kindHelmRelease, "apps/shop", ""),
		"prune":                                 gitRepository + kustomization("apps/shop", "prune: [1]"),
	} {
		_, err := importText(input, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestCredentialsAreReferredToAndNeverPrinted(t *testing.T) {
	const secret = "---\n{apiVersion: v1, kind: Secret, metadata: {namespace: apps, name: login}, stringData: {username: bot, password: hunter2, ca.crt: pem}}\n"
	result, err := importText(secret+manifest(kindHelmRepository, "apps/charts", "url: 'https://charts.example.com', secretRef: {name: login}")+helmRelease("shop/shop", ""), nil)
	require.NoError(t, err)
	assertField(t, result, "HelmRegistry", "metadata", "{namespace: shop, name: apps-charts}")
	assertField(t, result, "HelmRegistry", "spec.auth.basic", "{username: bot, passwordRef: {name: apps-login-password, key: password}}")
	assertField(t, result, "HelmRegistry", "spec.tls.caPublicCertRef", "{name: apps-login-ca-crt, key: ca.crt}")
	assert.Len(t, result.Steps[0].Commands, 2)
	assert.NotContains(t, printed(t, result), "hunter2")

	result, err = importText(manifest(kindGitRepository, "apps/repo", "url: 'ssh://git@git.example.com/repo', secretRef: {name: key}")+kustomization("apps/shop", ""), nil)
	require.NoError(t, err)
	assertField(t, result, "GitRepository", "spec.auth.sshKey", "{sshKeyRef: {name: key, key: identity}, knownHostsRef: {name: key-known-hosts, key: known_hosts}}")
}

func TestNestedObjectsAreImportedAndKeepTheirOrder(t *testing.T) {
	result, err := importText(gitRepository+helmRepository+kustomization("apps/root", "path: cluster"), map[string]string{
		"cluster/all.yaml": kustomization("apps/infra", "path: infra, wait: true") +
			kustomization("apps/app", "path: app, dependsOn: [{name: infra}], postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"),
		"infra/all.yaml":    helmRelease("db/db", "") + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: db}}",
		"infra/vars.yaml":   "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: apps, name: vars}, data: {region: eu}}",
		"infra/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {a: 'ENC[AES256_GCM,data:a]'}\nsops:\n  mac: a\n",
		"app/all.yaml":      helmRelease("apps/app", "values: {region: '${region}'}"),
	})
	require.NoError(t, err)
	assert.Empty(t, result.Notices)
	dependencies := map[string][]core.Dependency{}
	for _, object := range result.Objects {
		if release, ok := object.(*core.Release); ok {
			dependencies[release.Name] = release.Spec.DependsOn
		}
	}
	infra := []core.Dependency{{Name: "infra"}, {Name: "db", Namespace: "db"}}
	assert.Equal(t, map[string][]core.Dependency{"root": nil, "infra": nil, "db": nil, "app": infra, "app-kustomization": infra}, dependencies)
	assertField(t, result, "Release", "spec.content.helm.valuesObject", "{region: eu}")
	assertField(t, result, "Namespace", "metadata.name", "db")

	var suspended []string
	for _, command := range result.Steps[0].Commands {
		words := strings.Fields(command)
		suspended = append(suspended, words[2][:4]+" "+words[3])
	}
	assert.Equal(t, []string{"kust root", "kust app", "helm app", "kust infra", "helm db"}, suspended)
}

func TestAParentIsFoundByFluxsLabels(t *testing.T) {
	child := strings.Replace(helmRelease("db/db", ""), "name: db",
		"name: db, labels: {team: a, kustomize.toolkit.fluxcd.io/name: infra, kustomize.toolkit.fluxcd.io/namespace: apps}", 1)
	result, err := importText(gitRepository+helmRepository+child+kustomization("apps/infra", "wait: true")+kustomization("apps/app", "dependsOn: [{name: infra}]"), nil)
	require.NoError(t, err)
	assertField(t, result, "Release", "spec.dependsOn", "[{name: infra}, {name: db, namespace: db}]")
	assertField(t, result, "Release", "metadata.labels", "{team: a}")

	result, err = importText(helmRepository+child, nil)
	require.NoError(t, err)
	assert.Contains(t, result.Steps[0].Commands[0], "kubectl patch kustomizations.kustomize.toolkit.fluxcd.io infra -n apps")
	assert.Equal(t, []string{"kubectl delete helmreleases.helm.toolkit.fluxcd.io db -n db"}, result.Steps[4].Commands)
}

func TestNestedObjectsThatCannotBeReadAreReported(t *testing.T) {
	result, err := importText(gitRepository+helmRepository+kustomization("apps/root", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"),
		map[string]string{"all.yaml": helmRelease("apps/app", "values: {password: '${password}'}")})
	require.NoError(t, err)
	assert.Contains(t, strings.Join(result.Notices, "\n"), `HelmRelease "app" uses password, which may be defined in Secret "vars"`)

	result, err = importText(gitRepository+kustomization("apps/root", ""), nil)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(result.Warnings, "\n"), "add --source repo=DIR")

	inventory := strings.TrimSuffix(kustomization("apps/root", ""), "}\n") + ", status: {inventory: {entries: [{id: db_db_helm.toolkit.fluxcd.io_HelmRelease}]}}}"
	result, err = importText(gitRepository+inventory, nil)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(result.Notices, "\n"), "it deploys HelmRelease db/db, which was not found")
}

func TestPathInSource(t *testing.T) {
	for _, test := range []struct {
		rules     []copyRule
		dir, want string
	}{
		{[]copyRule{{"@r/infra/**", "@artifact/"}}, "controllers", "infra/controllers"},
		{[]copyRule{{"@r/**", "@artifact/"}}, ".", "."},
		{[]copyRule{{"@r/apps/base/**", "@artifact/base/"}, {"@r/apps/prod/**", "@artifact/prod/"}}, "prod", "apps/prod"},
		{[]copyRule{{"@r/apps/base/**", "@artifact/base/"}, {"@r/apps/prod/**", "@artifact/prod/"}}, ".", ""},
		{[]copyRule{{"@r/apps/base/**", "@artifact/base/"}, {"@other/apps/prod/**", "@artifact/prod/"}}, "prod", ""},
		{[]copyRule{{"@r/apps/prod/**", "@artifact/env/"}}, "env", ""},
		{[]copyRule{{"@r/apps/*.yaml", "@artifact/"}}, ".", ""},
	} {
		_, dir, ok := pathInSource(test.rules, test.dir)
		if assert.Equal(t, test.want != "", ok, test) && ok {
			assert.Equal(t, test.want, dir)
		}
	}
}
