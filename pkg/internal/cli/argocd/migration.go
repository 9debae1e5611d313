package argocd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Step is one step of the migration from Argo CD to convoy.
type Step struct {
	Text     string
	Commands []string
}

// disableApplicationPatch stops Argo CD from syncing an Application. The patch also removes the finalizers, so that deleting the
// Application does not delete its objects or run its delete hooks. The skip-reconcile annotation prevents Argo CD's controller
// from adding the finalizers of the delete hooks again.
const disableApplicationPatch = `{"metadata":{"finalizers":null,"annotations":{"argocd.argoproj.io/skip-reconcile":"true"}},"spec":{"syncPolicy":{"automated":null}}}`

// keepApplicationsPatch prepares an ApplicationSet for its deletion. With deletionOrder Reverse, Argo CD's controller deletes the
// Applications itself, whatever the propagation policy of the deletion is.
const keepApplicationsPatch = `{"metadata":{"finalizers":null},"spec":{"strategy":{"deletionOrder":null},"syncPolicy":{"preserveResourcesOnDeletion":true}}}`

// migrationSteps returns the steps of the migration. Their order ensures that Argo CD and convoy never manage an object at the
// same time, and that deleting an Application does not delete its objects.
func (i *importer) migrationSteps(all []*translation, sets []*conversion) []Step {
	var managers, syncs, requests []string
	// applications contains the names of the Applications, keyed by namespace.
	applications := map[string][]string{}
	for _, t := range all {
		name, namespace := t.app.Name, cmp.Or(t.app.Namespace, "argocd")
		managers, applications[namespace] = append(managers, t.managers...), append(applications[namespace], name)
		if t.release.Spec.SyncPolicy.Automatic {
			syncs = append(syncs, i.command("status", name)+" --watch")
		} else {
			syncs = append(syncs, i.command("diff", name), i.command("sync", name)+" --wait")
		}
		if t.request != nil {
			// Marshal cannot fail, because the request was built from decoded JSON.
			body, _ := json.Marshal(t.request)
			requests = append(requests, i.command("sync", name)+" --from-string "+shellQuote(string(body)))
		}
	}
	var disarmSets, deleteSets []string
	for _, c := range sets {
		namespace := cmp.Or(c.set.Namespace, "argocd")
		for _, m := range c.members {
			applications[namespace] = append(applications[namespace], m.cluster.Name)
		}
		managers, syncs = append(managers, c.managers...), append(syncs, c.rolloutCommands()...)
		object := fmt.Sprintf("applicationsets.argoproj.io %s -n %s", c.set.Name, namespace)
		disarmSets = append(disarmSets, "kubectl patch "+object+" --type=merge -p "+shellQuote(keepApplicationsPatch))
		deleteSets = append(deleteSets, "kubectl delete "+object+" --cascade=orphan")
	}
	applicationCommands := func(verb, flags string) (commands []string) {
		for _, namespace := range slices.Sorted(maps.Keys(applications)) {
			commands = append(commands, fmt.Sprintf("kubectl %s applications.argoproj.io %s -n %s%s", verb, strings.Join(applications[namespace], " "), namespace, flags))
		}
		return commands
	}

	steps := []Step{{
		"Provide the credentials, because Applications do not contain any. For each private repository, " +
			"set spec.auth in its GitRepository, HelmRegistry or OCIRegistry.",
		distinct(i.credentialCommands),
	}}
	if len(managers) > 0 {
		steps = append(steps, Step{Text: "Stop " + strings.Join(distinct(managers), " and ") + " from changing these Applications. " +
			"Do not remove the Applications from there yet, because that would delete the Applications and their objects."})
	}
	if len(sets) > 0 {
		steps = append(steps,
			Step{"Stop the ApplicationSets from deleting their Applications when they are deleted themselves.", disarmSets},
			Step{"Delete the ApplicationSets, which would otherwise undo the next step. " +
				"Without --cascade=orphan, Kubernetes would delete the Applications too.", deleteSets})
	}
	steps = append(steps,
		Step{
			"Stop Argo CD from syncing the Applications, and remove their finalizers so that deleting an Application does not delete its objects.",
			applicationCommands("patch", " --type=merge -p "+shellQuote(disableApplicationPatch)),
		},
		Step{Text: "Apply the printed objects with kubectl apply. " +
			"The first sync adopts the existing objects without recreating them, and runs the hooks like any other sync."},
		Step{describeWait(len(all) > 0, sets), syncs},
		Step{"Check that the Applications still have no finalizers. Only then delete the Applications, " +
			"and remove them from any ApplicationSet, parent app or Helm release that created them.", slices.Concat(
			applicationCommands("get", " -o custom-columns=NAME:metadata.name,FINALIZERS:metadata.finalizers"), applicationCommands("delete", ""))},
	)
	if len(requests) > 0 {
		steps = append(steps, Step{"Optional: request the syncs that were in the operation field of the Applications. " +
			"An operation is a single sync, so it is not part of the printed objects.", requests})
	}
	return steps
}

func describeWait(hasReleases bool, sets []*conversion) string {
	var sentences []string
	if hasReleases {
		sentences = append(sentences, "Wait for each Release to become Ready. If a Release does not sync automatically, review its diff and then sync it.")
	}
	if len(sets) > 0 {
		sentences = append(sentences, "Wait for each Fleet to become Ready.")
	}
	if slices.ContainsFunc(sets, (*conversion).needsApproval) {
		sentences = append(sentences, "The user who has applied a Fleet cannot approve it, so another user must run the approve commands.")
	}
	return strings.Join(sentences, " ")
}

// addCredentialCommand records the command that creates a Secret or ConfigMap which the user must provide. The purpose is in a
// shell comment, but is also quoted, because some interactive shells do not treat # as the start of a comment.
func (i *importer) addCredentialCommand(kind, name, key, purpose string) {
	i.credentialCommands = append(i.credentialCommands,
		fmt.Sprintf("kubectl create %s %s --from-file=%s=FILE%s # for %s", kind, name, key, namespaceFlag(i.namespace), shellQuote(purpose)))
}

func (i *importer) command(verb, name string) string {
	return "kubectl convoy release " + verb + " " + name + namespaceFlag(i.namespace)
}

func namespaceFlag(namespace string) string {
	if namespace == "" {
		return ""
	}
	return " -n " + namespace
}

func shellQuote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func distinct(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
