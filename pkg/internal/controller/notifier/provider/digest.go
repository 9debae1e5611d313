package provider

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	maxGroups      = 8
	maxDigestCause = 500
)

// urgency orders the groups of a digest. Pending includes the requests for approval.
var urgency = []notification.Outcome{notification.Failure, notification.Pending, notification.Success}

var nameLike = regexp.MustCompile(`[A-Za-z0-9]+(?:[.-]+[A-Za-z0-9]+)*`)

// group is the Messages with one event and one cause.
type group struct {
	first    notification.Message
	messages int
	releases sets.Set[string]
	clusters sets.Set[string]
	sources  sets.Set[string]
	causes   sets.Set[string]
}

func digestCard(messages []notification.Message) card {
	latest, namespaces := map[string]notification.Outcome{}, sets.New[string]()
	for _, m := range messages {
		latest[releaseName(m)] = m.Outcome
		namespaces.Insert(m.Release.Namespace)
	}
	outcomes := map[notification.Outcome]int{}
	for _, outcome := range latest {
		outcomes[outcome]++
	}

	c := card{title: count(len(messages), "notification") + " about " + count(len(latest), "Release")}
	c.add(heading, "", c.title)
	// The groups are not in the order of time, so they cannot show that a failure is already over.
	c.add(prose, "Latest outcome of each Release", fmt.Sprintf("%d failed, %d pending, %d succeeded",
		outcomes[notification.Failure], outcomes[notification.Pending], outcomes[notification.Success]))
	groups := groupByCause(messages)
	shown := min(len(groups), maxGroups)
	for _, g := range groups[:shown] {
		g.addTo(&c)
	}
	c.add(prose, "Not shown", countEvents(groups[shown:]))
	scope := "-A"
	if len(namespaces) == 1 {
		scope = "-n " + messages[0].Release.Namespace
	}
	c.add(code, "Next", "kubectl convoy status "+scope)
	return c
}

// groupByCause returns the most urgent groups first, and among those the largest.
func groupByCause(messages []notification.Message) []*group {
	type key struct{ event, cause string }
	var groups []*group
	byKey := map[key]*group{}
	for _, m := range messages {
		m.Logs = nil
		m = clean(m)
		k := key{m.Event, genericCause(m)}
		g := byKey[k]
		if g == nil {
			g = &group{first: m, releases: sets.New[string](), clusters: sets.New[string](), sources: sets.New[string](), causes: sets.New[string]()}
			byKey[k], groups = g, append(groups, g)
		}
		g.messages++
		g.releases.Insert(releaseName(m))
		g.clusters.Insert(m.Cluster)
		g.causes.Insert(m.Cause)
		g.sources.Insert(mainSource(m))
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(slices.Index(urgency, a.first.Outcome)-slices.Index(urgency, b.first.Outcome), len(b.releases)-len(a.releases))
	})
	return groups
}

func mainSource(m notification.Message) string {
	if len(m.Sources) == 0 || m.Sources[0].Revision == "" {
		return ""
	}
	return describeSource(m.Sources[0])
}

// genericCause removes the Release's own names from a cause. Otherwise one outage would have as many causes as Releases.
func genericCause(m notification.Message) string {
	return nameLike.ReplaceAllStringFunc(m.Cause, func(word string) string {
		if word == m.Release.Namespace || word == m.Release.Name || strings.HasPrefix(word, m.Release.Name+"-") {
			return "*"
		}
		return word
	})
}

func (g *group) addTo(c *card) {
	c.add(heading, "", icons[g.first.Outcome]+g.first.Event+": "+count(len(g.releases), "Release"))
	label := "Cause"
	if len(g.causes) > 1 {
		label = "Cause, for example"
	}
	c.add(prose, label, text.TruncateTo(oneLine(g.first.Cause), maxDigestCause))
	c.add(prose, "Releases", text.List(sets.List(g.releases)))
	c.add(prose, "Clusters", text.List(sets.List(g.clusters.Delete(""))))
	if len(g.sources) == 1 {
		c.add(prose, "Source", mainSource(g.first))
	}
}

func countEvents(groups []*group) string {
	byEvent := map[string]int{}
	for _, g := range groups {
		byEvent[g.first.Event] += g.messages
	}
	var counts []string
	for _, event := range slices.Sorted(maps.Keys(byEvent)) {
		counts = append(counts, fmt.Sprintf("%d %s", byEvent[event], event))
	}
	return strings.Join(counts, ", ")
}
