package commands

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// asCI is the flag for a user who may only request diffs. See allowDiffs.
const asCI = "--as=ci"

func allowDiffs(a *harness.App, user string) {
	a.Grant(user, harness.Rule(core.GroupName, "releases/diffrequest", "create"))
}

// pushBranch commits files to a new branch. The repository's HEAD does not move, so no Release can see the commit by accident.
func pushBranch(a *harness.App, name string, files harness.Files) string {
	dir := filepath.Join(a.T.TempDir(), "work")
	a.Git("worktree", "add", "-b", name, dir)
	writeFiles(a.T, dir, files)
	a.Git("-C", dir, "add", "--all")
	a.Git("-C", dir, "commit", "--allow-empty", "--message=Change")
	return a.Git("rev-parse", name)
}

func writeFiles(t *testing.T, dir string, files harness.Files) string {
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if content == "" {
			require.NoError(t, os.Remove(path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return dir
}

func diffResult(a *harness.App, status int, flags ...string) (result core.DiffResult) {
	a.T.Helper()
	require.NoError(a.T, json.Unmarshal([]byte(exits(a, status, "diff", append(flags, "--output=json")...)), &result))
	return result
}

func changesOf(result core.DiffResult) (changes []string) {
	for _, object := range result.Objects {
		changes = append(changes, fmt.Sprint(object.Change, " ", object.Name))
	}
	return changes
}

func TestDiffOfABranchListsObjectsAndHooksAndChangesNothing(t *testing.T) {
	a := deployed(t, harness.Files{
		"app/config.yaml": harness.ConfigMap("config", "one"),
		"app/old.yaml":    harness.ConfigMap("old", "one") + harness.ConfigMap("kept", "one", "helm.sh/resource-policy: keep"),
	})
	allowDiffs(a, "ci")
	migrate, seed := harness.Job("migrate", "true"), harness.Job("seed", "true")
	migrate.If, seed.If = `sync.number > 1 && "ConfigMap/config" in sync.changed`, `sync.number > 1 && sync.kind == "Install"`
	a.EditHooks(func(hooks *core.ReleaseLifecycle) {
		*hooks = core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{migrate, seed}, PreDelete: []core.LifecycleHookSpec{harness.Job("backup", "true")}}
	})
	require.NoError(t, a.Client.Create(t.Context(), &extensions.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Name: a.Namespace}, Spec: extensions.ReleasePolicySpec{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.Namespace}},
		Lifecycle:         core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{harness.Job("scan", "true")}},
	}}))
	commit := pushBranch(a, "feature", harness.Files{
		"app/config.yaml": harness.ConfigMap("config", "two"), "app/old.yaml": "",
		"app/new.yaml": harness.ConfigMap("new", "one") + harness.ConfigMap("notify", "one", "helm.sh/hook: post-upgrade"),
	})
	a.Await("the policy to be listed", func(release *core.Release) bool { return len(release.Status.Policies) == 1 })
	a.AwaitExecutor()
	before := a.AwaitReady(1)

	for _, user := range []string{asCI, "--as="} {
		result := diffResult(a, 1, "--revision=feature", user)
		assert.Equal(t, user == asCI, result.Restricted)
		assert.Equal(t, commit, result.Revision)
		assert.ElementsMatch(t, []string{"Update config", "Create new", "Delete old"}, changesOf(result))
		assert.Empty(t, result.Warnings)
		assert.Equal(t, []core.PredictedHook{
			{Phase: "preSync", Name: "policy/" + a.Namespace + "/scan", Kind: "Job", Source: core.HookFromPolicy, Runs: "yes"},
			{Phase: "preSync", Name: "migrate", Kind: "Job", Source: core.HookFromLifecycle, Runs: "yes"},
			{Phase: "preSync", Name: "seed", Kind: "Job", Source: core.HookFromLifecycle, Runs: "no: the condition is false"},
			{Phase: "postSync", Name: "configmap/notify", Kind: "ConfigMap", Source: core.HookFromChart, Runs: "yes"},
		}, result.Hooks)
	}
	assert.Contains(t, collapseSpaces(exits(a, 1, "diff", "--revision=feature", asCI)), "preSync migrate Job lifecycle yes")
	assert.Contains(t, exits(a, 1, "diff", "--revision=feature", "--output=markdown", asCI), "**1 to create, 1 to update, 1 to delete.**")
	assert.Empty(t, diffResult(a, 0, "--revision=main", asCI).Hooks)
	assert.Contains(t, exits(a, 2, "diff", "--revision=absent", asCI), `"absent"`)
	assert.Contains(t, exits(a, 2, "diff", "--revision=feature", "--as=nobody"), "releases/diffrequest")

	assert.Equal(t, before.ResourceVersion, a.Release().ResourceVersion)
	assert.Equal(t, "one", a.ConfigMapValue("config"))
	assert.Empty(t, a.MustKubectl("get", "difftasks", "--output=name"))
}

func TestDiffOfLocalFilesComparesWithTheLiveObjects(t *testing.T) {
	a := deployed(t, config("one"), manualSync)
	allowDiffs(a, "ci")
	a.MustKubectl("patch", "configmap", "config", "--patch", `{"data": {"value": "edited"}}`)
	dir := writeFiles(t, t.TempDir(), harness.Files{"app/config.yaml": harness.ConfigMap("config", "two"), "docs/a.md": "text"})

	assert.Contains(t, exits(a, 1, "diff", "--local="+dir, asCI), "-  value: one\n+  value: two\n")
	assert.Contains(t, exits(a, 1, "diff", "--local="+dir, "--include=app/"), "-  value: edited\n+  value: two\n")
	assert.Contains(t, exits(a, 2, "diff", "--local="+dir, "--include=docs"), `path "app" is needed, but --include leaves it out`)
	assert.Contains(t, exits(a, 2, "diff", "--local="+dir, "--revision=main"), "cannot be used together")
	assert.Contains(t, exits(a, 2, "diff", "--revision="), "must not be empty")
	assert.Contains(t, exits(a, 2, "diff", "--local="+dir, "--source=other"), `nothing from a source named "other"`)
}

func TestOnlyAUserWhoMayUpdateTheReleaseGetsSecretsInADiff(t *testing.T) {
	const (
		marker = "s3cret-marker"
		lookup = `{{ dig "data" "values.yaml" "" (lookup "v1" "Secret" .Release.Namespace "values") | b64dec | trim | replace "password: " "" }}`
	)
	template := func(name, value string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {value: '%s'}}\n", name, value)
	}
	a := newApp(t)
	allowDiffs(a, "ci")
	allowDiffs(a, "ada")
	a.Grant("ada", harness.Rule(core.GroupName, "releases", "patch"))
	a.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "values"}, StringData: map[string]string{
		"values.yaml": "password: " + marker, "patch": "data: {patched: " + marker + "}",
	}})
	a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "foreign"}, Data: map[string]string{"value": marker}})
	a.Commit(harness.Files{
		"app/Chart.yaml":       harness.ChartYAML,
		"app/templates/a.yaml": template("used", "one-{{ .Values.password }}") + template("dropped", "{{ .Values.password }}") + template("patched", "one"),
	})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content = harness.Chart()
	release.Spec.Content.Helm.Values = []core.HelmValues{{Type: core.ValuesSecret, Secret: &core.ValuesKey{Reference: core.Reference{Name: "values"}}}}
	release.Mutations = []core.Mutation{{
		Type: core.MutationStrategicMergePatch, Target: core.MutationTarget{Name: "patched"},
		From: &core.MutationSource{Kind: "Secret", Reference: core.Reference{Name: "values"}, Path: "patch"},
	}}
	a.Create(release)
	a.AwaitReady(1)
	pushBranch(a, "feature", harness.Files{"app/templates/a.yaml": template("used", "two-{{ .Values.password }}") +
		template("patched", "two") + template("looked-up", "found-"+lookup) + template("foreign", "two")})

	restricted := exits(a, 1, "diff", "--revision=feature", asCI)
	assert.NotContains(t, restricted, marker)
	for _, want := range []string{
		"-  value: one-\n+  value: two-\n", "+  value: found-\n", "ConfigMap." + a.Namespace + ".dropped", "the render was restricted",
		`Secret "values" was not read`, "lookup, which finds nothing", "instead of the cluster: ConfigMap",
	} {
		assert.Contains(t, restricted, want)
	}
	assert.NotContains(t, exits(a, 0, "diff", "--revision=main", asCI), marker)

	complete := exits(a, 1, "diff", "--revision=feature", "--as=ada")
	for _, want := range []string{"+  value: two-" + marker, "+  value: found-" + marker, "   patched: " + marker, "-  value: " + marker} {
		assert.Contains(t, complete, want)
	}
}

func TestADiffKeepsRandomValuesAndRendersAChartThatNeedsLookupToUpgrade(t *testing.T) {
	const chart = `{{ if and .Release.IsUpgrade (not (lookup "v1" "ConfigMap" .Release.Namespace "config")) }}{{ fail "give the password" }}{{ end }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {value: {{ randAlpha 20 }} }}`
	a := deployed(t, harness.Files{"app/Chart.yaml": harness.ChartYAML, "app/templates/a.yaml": chart},
		func(release *core.Release) { release.Spec.Content = harness.Chart() })
	allowDiffs(a, "ci")
	pushBranch(a, "docs", harness.Files{"README.md": "text"})
	assert.Empty(t, succeeds(a, "diff", "--revision=docs"))
	assert.Contains(t, succeeds(a, "diff", "--revision=docs", asCI), "rendered as for an install")
}

func TestConcurrentDiffsGetTheirOwnAnswers(t *testing.T) {
	a := deployed(t, config("one"))
	allowDiffs(a, "ci")
	outputs := make([][]byte, 6)
	var jobs sync.WaitGroup
	for i := range outputs {
		dir := writeFiles(t, t.TempDir(), config(fmt.Sprint("job-", i)))
		// The exit status is 1, and the output shows any other failure.
		jobs.Go(func() {
			outputs[i], _ = a.KubectlCommand("", "convoy", "release", "diff", a.Name, "--local="+dir, asCI).CombinedOutput()
		})
	}
	a.Commit(config("two"))
	a.AwaitReady(2)
	jobs.Wait()
	for i, output := range outputs {
		assert.Contains(t, string(output), fmt.Sprint("+  value: job-", i))
		assert.Equal(t, 1, strings.Count(string(output), "job-"), string(output))
	}
}

// This test is not parallel, because it occupies all workers of the differ.
func TestDiffsThatHangDelayNoSyncAndStayPrivate(t *testing.T) {
	a := sandbox.NewApp(t)
	allowDiffs(a, "ci")
	allowDiffs(a, "other")
	asked, unblock := make(chan struct{}, 100), make(chan struct{})
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-unblock
		http.NotFound(w, r)
	}))
	defer registry.Close()
	finish := sync.OnceFunc(func() { close(unblock) })
	defer finish()
	a.Commit(harness.Files{"app/Chart.yaml": harness.ChartYAML, "app/templates/a.yaml": harness.ConfigMap("config", "one")})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content = harness.Chart()
	release.Spec.Content.Helm.DependencyMode = core.DependenciesResolve
	a.Create(release)
	a.AwaitReady(1)
	pushBranch(a, "slow", harness.Files{"app/Chart.yaml": fmt.Sprintf(
		"{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, repository: %q}]}", registry.URL)})

	post := func(user string, request core.DiffRequest) (*core.DiffRequest, error) {
		config := rest.CopyConfig(a.Config)
		config.Impersonate.UserName = user
		result := &core.DiffRequest{}
		return result, clientset.NewForConfigOrDie(config).CoreV1alpha1().RESTClient().Post().MaxRetries(0).
			Namespace(a.Namespace).Resource("releases").Name(a.Name).SubResource("diffrequest").Body(&request).Do(t.Context()).Into(result)
	}
	var first core.DiffRequest
	for i := range 21 {
		response, err := post("ci", core.DiffRequest{Spec: core.DiffRequestSpec{Revision: "slow"}})
		if i == 20 {
			require.True(t, apierrors.IsTooManyRequests(err), err)
			break
		}
		require.NoError(t, err)
		if i == 0 {
			first.Continue = response.Continue
		}
	}
	a.Eventually("a diff to reach the registry", func() bool { return len(asked) > 0 })
	a.CommitWithoutPoll(harness.Files{"app/templates/a.yaml": harness.ConfigMap("config", "two")})
	a.RequestReconcile(&source.GitRepository{}, harness.RepositoryName)
	a.AwaitReady(2)

	_, err := post("other", first)
	assert.True(t, apierrors.IsResourceExpired(err), err)
	var tasks core.DiffTaskList
	require.NoError(t, a.Client.List(t.Context(), &tasks, client.InNamespace(a.Namespace)))
	for i := range tasks.Items {
		require.Nil(t, tasks.Items[i].Result)
		if tasks.Items[i].Name != first.Continue {
			require.NoError(t, a.Client.Delete(t.Context(), &tasks.Items[i]))
		}
	}
	finish()
	a.Eventually("the result", func() bool {
		response, err := post("ci", first)
		require.NoError(t, err)
		return response.Result != nil && assert.Contains(t, response.Result.Failure, `dependency "db"`)
	})
	_, err = post("ci", first)
	assert.True(t, apierrors.IsResourceExpired(err), err)
}
