package argocd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Step is a step of the cut-over.
type Step struct {
	Text     string
	Commands []string
}

// standDown keeps Argo CD from syncing an Application, and from deleting its objects or running its delete hooks when it goes.
// The annotation keeps the controller from putting back the finalizers of those hooks.
const standDown = `{"metadata":{"finalizers":null,"annotations":{"argocd.argoproj.io/skip-reconcile":"true"}},"spec":{"syncPolicy":{"automated":null}}}`

// cutOver returns the steps in an order in which the objects never have two masters, and no deletion cascades.
func (i *importer) cutOver(all []*translation) []Step {
	var keepers, syncs, requests []string
	// applications holds names by namespace.
	applications := map[string][]string{}
	for _, t := range all {
		name, namespace := t.app.Name, cmp.Or(t.app.Namespace, "argocd")
		keepers, applications[namespace] = append(keepers, t.keepers...), append(applications[namespace], name)
		if t.release.Spec.SyncPolicy.Automatic {
			syncs = append(syncs, i.command("status", name)+" --watch")
		} else {
			syncs = append(syncs, i.command("diff", name), i.command("sync", name)+" --wait")
		}
		if t.request != nil {
			// What was decoded from JSON can be encoded.
			body, _ := json.Marshal(t.request)
			requests = append(requests, i.command("sync", name)+" --from-string "+shellQuote(string(body)))
		}
	}
	onApplications := func(verb, flags string) (commands []string) {
		for _, namespace := range slices.Sorted(maps.Keys(applications)) {
			commands = append(commands, fmt.Sprintf("kubectl %s applications.argoproj.io %s -n %s%s", verb, strings.Join(applications[namespace], " "), namespace, flags))
		}
		return commands
	}

	steps := []Step{{"Provide the credentials, which no Application holds. A private repository needs spec.auth in its source.", distinct(i.needs)}}
	if len(keepers) > 0 {
		steps = append(steps, Step{Text: "Stop " + strings.Join(distinct(keepers), " and ") + " from changing these Applications. " +
			"Do not take them out of it yet: that would delete them, and their objects with them."})
	}
	steps = append(steps,
		Step{
			"Have Argo CD stand down, and take off its finalizers, with which deleting an Application deletes its objects.",
			onApplications("patch", " --type=merge -p "+shellQuote(standDown)),
		},
		Step{Text: "Apply the printed objects. The first sync takes the live objects over in place, and runs the hooks as any sync does."},
		Step{"See each Release become Ready.", syncs},
		Step{"Check that no finalizer is back, and only then delete the Applications, also from whatever made them.", slices.Concat(
			onApplications("get", " -o custom-columns=NAME:metadata.name,FINALIZERS:metadata.finalizers"), onApplications("delete", ""))},
	)
	if len(requests) > 0 {
		steps = append(steps, Step{"An operation is one sync, and no object. If you still want it, ask for it.", requests})
	}
	return steps
}

// need notes an object that the user has to create. Its purpose is quoted, as not every shell takes # for a comment.
func (i *importer) need(kind, name, key, purpose string) {
	i.needs = append(i.needs, fmt.Sprintf("kubectl create %s %s --from-file=%s=FILE%s # for %s", kind, name, key, namespaceFlag(i.namespace), shellQuote(purpose)))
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
