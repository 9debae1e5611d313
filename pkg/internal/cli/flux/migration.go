package flux

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Step is one step of the migration from Flux to convoy.
type Step struct {
	Text     string
	Commands []string
}

// suspendFlags suspend an object. Flux removes the fields of kubectl's own field managers when it applies the object again, but
// keeps the fields of this one.
const suspendFlags = ` --type=merge --field-manager=flux-client-side-apply -p '{"spec":{"suspend":true}}'`

// migrationSteps returns the steps of the migration. Their order ensures that Flux and convoy never manage an object at the same
// time, and that Flux deletes nothing: it neither prunes nor uninstalls for an object that is suspended.
func (i *importer) migrationSteps(deployments []*object) []Step {
	// ordered contains each object after the Kustomizations that deploy it, including those that are not imported.
	var ordered []key
	var others []string
	visited := sets.New[key]()
	var visit func(k key)
	visit = func(k key) {
		if k == (key{}) || visited.Has(k) {
			return
		}
		visited.Insert(k)
		if o := i.find(k); o != nil {
			visit(o.parent)
		}
		ordered = append(ordered, k)
	}
	var waits []string
	for _, o := range deployments {
		waits = append(waits, fmt.Sprintf("kubectl convoy release status %s -n %s --watch", i.releaseName(o.key()), o.Namespace))
	}
	for _, o := range deployments {
		visit(o.key())
	}
	var suspends, checks, deletes []string
	for _, k := range ordered {
		name := fmt.Sprintf("%ss.%s %s -n %s", strings.ToLower(k.kind), groups[k.kind], k.name, k.namespace)
		suspends = append(suspends, "kubectl patch "+name+suspendFlags)
		if i.imported.Has(k) {
			checks = append(checks, "kubectl get "+name+` -o jsonpath='{.metadata.name} {.spec.suspend}{"\n"}'`)
			deletes = append(deletes, "kubectl delete "+name)
		} else {
			others = append(others, k.String())
		}
	}

	var steps []Step
	if len(i.credentialCommands) > 0 {
		steps = append(steps, Step{"Copy these keys of Flux's Secrets to where convoy reads them.", distinct(i.credentialCommands)})
	}
	steps = append(steps,
		Step{"Suspend Flux's objects in this order, and wait until any reconciliation that is running has finished. " +
			"Do not remove anything from Git yet.", suspends},
		Step{Text: "Apply the printed objects with kubectl apply --server-side. " +
			"The first sync takes over the existing objects without recreating them, and runs a chart's upgrade hooks."},
		Step{"Wait for each Release to become Ready.", waits},
		Step{"Check that each of these commands prints true. If you delete an object that is not suspended, Flux deletes its workloads.", checks},
		Step{"Only then delete Flux's objects.", deletes},
	)
	if len(i.recordCommands) > 0 {
		steps = append(steps, Step{"Delete Helm's records, so that helm uninstall cannot delete the workloads.", distinct(i.recordCommands)})
	}
	last := "Commit the printed objects, outside the directories that the Releases deploy. From now on, change the Releases: convoy ignores Flux's own objects in Git."
	if len(others) > 0 {
		slices.Sort(others)
		last += " Remove the deleted objects, but not their Namespaces, from Git before you resume " + strings.Join(others, " and ") + "."
	}
	return append(steps, Step{Text: last}, Step{
		"When Flux manages nothing else, uninstall it. Keep its namespace: deleting a namespace deletes the Releases in it, and their objects.",
		[]string{"flux uninstall --keep-namespace"},
	})
}
