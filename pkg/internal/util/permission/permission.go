// Package permission turns Kubernetes' errors about missing permissions into one short list.
//
// Each of those errors repeats the user, the resource and the namespace, so a few of them fill a status message.
package permission

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

var (
	// denied matches the authorizer's error. Its last group is the authorizer's reason, such as a binding to a role that does not exist.
	denied = regexp.MustCompile(`forbidden: User "(.*?)" cannot (\w+) resource "([^"]+)" in API group "([^"]*)"` +
		`(?: in the namespace "([^"]+)"| at the cluster scope)(?:: (.+))?`)
	// deniedObject matches the name of the object in that error. The error for a list or a create has no name.
	deniedObject = regexp.MustCompile(`"([^"]+)" is forbidden: User `)
	// escalation matches the error for a role or a binding that grants more than its writer may do. A line for each rule follows.
	escalation = regexp.MustCompile(`forbidden: user "(.*?)" \(groups=.*?\) is attempting to grant RBAC permissions not currently held:`)
	rule       = regexp.MustCompile(`\{APIGroups:\["([^"]*)"\], Resources:\["([^"]+)"\], (?:ResourceNames:\[[^\]]*\], )?Verbs:\[([^\]]+)\]\}`)
	urlRule    = regexp.MustCompile(`\{NonResourceURLs:\["([^"]+)"\], Verbs:\[([^\]]+)\]\}`)
)

const (
	maxResources    = 12
	maxNames        = 3
	maxReasonLength = 150
)

// Missing collects the missing permissions of one user. The zero value is ready to use.
type Missing struct {
	user, reason string
	// verbs contains the missing verbs by scope, and then by resource. A scope is a phrase such as "in the namespace shop".
	verbs map[string]map[string]sets.Set[string]
	// names contains the names of the objects by scope and resource. A role with resourceNames has to list them.
	names map[[2]string]sets.Set[string]
}

// Add records the permissions that an error message reports as missing. It returns false if the message is about something else.
func (m *Missing) Add(message string) bool {
	if match := denied.FindStringSubmatch(message); match != nil && m.isSameUser(match[1]) {
		scope := "at the cluster scope"
		if match[5] != "" {
			scope = "in the namespace " + match[5]
		}
		resource := qualified(match[3], match[4])
		m.add(match[1], scope, resource, match[2])
		if object := deniedObject.FindStringSubmatch(message); object != nil {
			key := [2]string{scope, resource}
			m.names[key] = m.names[key].Union(sets.New(object[1]))
		}
		m.reason = cmp.Or(m.reason, text.TruncateTo(match[6], maxReasonLength))
		return true
	}
	match := escalation.FindStringSubmatch(message)
	if match == nil || !m.isSameUser(match[1]) {
		return false
	}
	const scope = "(to grant this in a role or a binding)"
	rules, urlRules := rule.FindAllStringSubmatch(message, -1), urlRule.FindAllStringSubmatch(message, -1)
	for _, found := range rules {
		m.add(match[1], scope, qualified(found[2], found[1]), found[3])
	}
	for _, found := range urlRules {
		m.add(match[1], scope, found[1], found[2])
	}
	return len(rules)+len(urlRules) > 0
}

func (m *Missing) isSameUser(user string) bool {
	return m.user == "" || m.user == user
}

// add records verbs, which are separated by spaces and may be quoted.
func (m *Missing) add(user, scope, resource, verbs string) {
	if m.verbs == nil {
		m.user, m.verbs, m.names = user, map[string]map[string]sets.Set[string]{}, map[[2]string]sets.Set[string]{}
	}
	if m.verbs[scope] == nil {
		m.verbs[scope] = map[string]sets.Set[string]{}
	}
	m.verbs[scope][resource] = m.verbs[scope][resource].Union(sets.New(strings.Fields(strings.ReplaceAll(verbs, `"`, ""))...))
}

// qualified returns a resource as kubectl writes it, such as deployments.apps/scale.
func qualified(resource, group string) string {
	if group == "" {
		return resource
	}
	name, _, _ := strings.Cut(resource, "/")
	return name + "." + group + resource[len(name):]
}

// Describe lists the missing permissions. It returns "" if there are none.
func (m *Missing) Describe() string {
	var clauses []string
	for _, scope := range slices.Sorted(maps.Keys(m.verbs)) {
		byVerbs := map[string][]string{}
		for _, resource := range slices.Sorted(maps.Keys(m.verbs[scope])) {
			verbs := strings.Join(sets.List(m.verbs[scope][resource]), ", ")
			byVerbs[verbs] = append(byVerbs[verbs], resource+m.describeNames(scope, resource))
		}
		for _, verbs := range slices.Sorted(maps.Keys(byVerbs)) {
			resources := byVerbs[verbs]
			if len(resources) > maxResources {
				resources = append(resources[:maxResources], fmt.Sprintf("and %d more", len(resources)-maxResources))
			}
			clauses = append(clauses, fmt.Sprintf("%s on %s %s", verbs, strings.Join(resources, ", "), scope))
		}
	}
	if len(clauses) == 0 {
		return ""
	}
	return text.WithDetail(fmt.Sprintf("forbidden: %s needs these permissions: %s", m.user, text.List(clauses)), m.reason)
}

// describeNames names the objects of a resource. It names none if many resources are missing, because the message would be cut short.
func (m *Missing) describeNames(scope, resource string) string {
	names := sets.List(m.names[[2]string{scope, resource}])
	if len(names) == 0 || len(m.names) > maxNames {
		return ""
	}
	if len(names) > maxNames {
		names = append(names[:maxNames], fmt.Sprintf("and %d more", len(names)-maxNames))
	}
	return " (" + strings.Join(names, ", ") + ")"
}

// described matches the start of what Describe returns.
var described = regexp.MustCompile(`forbidden: (.*?) needs these permissions: `)

// UserIn returns the user whose missing permissions a message reports, in Kubernetes' words or in those of Describe. It returns
// "" if the message is about something else.
func UserIn(message string) string {
	for _, pattern := range []*regexp.Regexp{described, denied, escalation} {
		if match := pattern.FindStringSubmatch(message); match != nil {
			return match[1]
		}
	}
	return ""
}
