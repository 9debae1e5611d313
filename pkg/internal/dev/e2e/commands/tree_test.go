package commands

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// webDeployment returns the Deployment web. The arguments are additional fields of its spec and of its Pods' spec.
func webDeployment(spec, podSpec string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  %s
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: web}], %s}
`, spec, podSpec)
}

func TestAViewerSeesTheTreeDownToThePods(t *testing.T) {
	const cronJob = `
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec: {suspend: true, schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: backup}]}}}}}
`
	a := deployed(t, harness.Files{"app/web.yaml": webDeployment("replicas: 2", ""), "app/cron.yaml": cronJob, "app/config.yaml": harness.ConfigMap("config", "one")},
		func(release *core.Release) { release.Spec.SyncPolicy.Prune.Orphaned = false })
	a.MustKubectl("create", "job", "now", "--from=cronjob/backup")
	a.MustKubectl("wait", "job/now", "--for=condition=Complete", "--timeout=90s")
	a.Commit(harness.Files{"app/config.yaml": ""})
	a.AwaitReady(2)
	a.Grant("viewer", harness.Rule(core.GroupName, "releases/treerequest", "create"))

	tree := collapseSpaces(succeeds(a, "tree", "--as=viewer"))
	assert.Regexp(t, `Deployment/web Healthy 2/2 ready \S+ └─ReplicaSet/web-\S+ Healthy 2/2 ready \S+ ├─Pod/web-\S+ Healthy 1/1 ready \S+ └─Pod/web-`, tree)
	assert.Regexp(t, `CronJob/backup Healthy - \S+ └─Job/now Healthy 1/1 succeeded \S+ └─Pod/now-\S+ Healthy Succeeded`, tree)
	assert.Regexp(t, `ConfigMap/config Healthy - \S+ no longer in the render`, tree)
	assert.NotContains(t, tree, "Warning")

	var part core.TreeResult
	require.NoError(t, json.Unmarshal([]byte(succeeds(a, "tree", "job/now", "--output=json")), &part))
	require.Len(t, part.Nodes, 2)
	assert.Equal(t, []string{"main"}, part.Nodes[1].Containers)
	fails(a, "deploy/other was not found among the Release's objects", "tree", "deploy/other")
	fails(a, "releases/treerequest", "tree", "--as=nobody")
	assert.Empty(t, a.MustKubectl("get", "treetasks", "--output=name"))
}

func TestATreeRequestChangesNoReleaseAndBelongsToItsUser(t *testing.T) {
	a := deployed(t, config("one"))
	post := func(user string, request core.TreeRequest) (*core.TreeRequest, error) {
		config := rest.CopyConfig(a.Config)
		config.Impersonate.UserName = user
		return coreclient.NewForConfigOrDie(config).Releases(a.Namespace).RequestTree(t.Context(), a.Name, &request, metav1.CreateOptions{})
	}
	for _, user := range []string{"ada", "bob"} {
		a.Grant(user, harness.Rule(core.GroupName, "releases/treerequest", "create"))
	}
	started, err := post("ada", core.TreeRequest{})
	require.NoError(t, err)
	next := core.TreeRequest{Continue: started.Continue}
	_, err = post("bob", next)
	assert.True(t, apierrors.IsResourceExpired(err), err)
	a.Eventually("the tree", func() bool {
		response, err := post("ada", next)
		require.NoError(t, err)
		return response.Result != nil
	})
	_, err = post("ada", next)
	assert.True(t, apierrors.IsResourceExpired(err), err)
	assert.Empty(t, a.Release().Status.Requests)
}

func TestTheTreeSaysThatTheIdentityMayNotListPods(t *testing.T) {
	a := newApp(t)
	a.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "limited"}})
	a.Grant("system:serviceaccount:"+a.Namespace+":limited", harness.Rule("apps", "*", "*"))
	a.Create(&core.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "limited"}, Spec: core.ClusterSpec{ConnectionMode: core.ConnectionInCluster, ServiceAccountName: "limited"}})
	a.Commit(harness.Files{"app/web.yaml": webDeployment("", "")})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.ClusterRef.Name = "limited"
	a.Create(release)
	a.AwaitReady(1)

	tree := collapseSpaces(succeeds(a, "tree"))
	assert.Regexp(t, `└─ReplicaSet/web-\S+ Healthy 1/1 ready \S+ └─\? Unknown - - could not be read`, tree)
	assert.Contains(t, tree, ":limited needs these permissions: list on pods in the namespace "+a.Namespace)
}

func TestTheTreeShowsWhatAnOperatorHasCreated(t *testing.T) {
	const resources = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.tree.example.com}
spec:
  group: tree.example.com
  scope: Namespaced
  names: {plural: databases, kind: Database}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: tree.example.com/v1, kind: Database, metadata: {name: orders}}
`
	a := deployed(t, harness.Files{"app/db.yaml": resources})
	owner := metav1.OwnerReference{APIVersion: "tree.example.com/v1", Kind: "Database", Name: "orders"}
	var root core.TreeResult
	require.NoError(t, json.Unmarshal([]byte(succeeds(a, "tree", "database/orders", "--output=json")), &root))
	owner.UID = root.Nodes[0].UID
	for name, owners := range map[string][]metav1.OwnerReference{"orders-1": {owner}, "unrelated": nil} {
		a.Create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: owners}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "db"}}}})
	}
	tree := collapseSpaces(succeeds(a, "tree"))
	assert.Regexp(t, `Database/orders Healthy - \S+ └─Pod/orders-1 `, tree)
	assert.NotContains(t, tree, "unrelated")
}
