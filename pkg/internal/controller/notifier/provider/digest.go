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
	first, last notification.Message
	kind        string
	messages    int
	objects     sets.Set[string]
	clusters    sets.Set[string]
	sources     sets.Set[string]
	causes      sets.Set[string]
}

func digestCard(messages []notification.Message) card {
	latest, fleets, namespaces := map[string]notification.Outcome{}, sets.New[string](), sets.New[string]()
	for _, m := range messages {
		kind, object := m.About()
		if namespaces.Insert(object.Namespace); kind == notification.KindFleet {
			fleets.Insert(objectName(m))
		} else {
			latest[objectName(m)] = m.Outcome
		}
	}
	outcomes := map[notification.Outcome]int{}
	for _, outcome := range latest {
		outcomes[outcome]++
	}
	scope := "-A"
	if len(namespaces) == 1 {
		scope = "-n " + sets.List(namespaces)[0]
	}
	var subjects, commands []string
	if len(latest) > 0 {
		subjects, commands = append(subjects, text.Count(len(latest), notification.KindRelease)), append(commands, "kubectl convoy status "+scope)
	}
	if len(fleets) > 0 {
		subjects, commands = append(subjects, text.Count(len(fleets), notification.KindFleet)), append(commands, "kubectl get fleets "+scope)
	}

	c := card{title: text.Count(len(messages), "notification") + " about " + strings.Join(subjects, " and ")}
	c.add(heading, "", c.title)
	if len(latest) > 0 {
		// The groups are not in the order of time, so they cannot show that a failure is already over.
		c.add(prose, "Latest outcome of each Release", fmt.Sprintf("%d failed, %d pending, %d succeeded",
			outcomes[notification.Failure], outcomes[notification.Pending], outcomes[notification.Success]))
	}
	groups := groupByCause(messages)
	shown := min(len(groups), maxGroups)
	for _, g := range groups[:shown] {
		g.addTo(&c)
	}
	c.add(prose, "Not shown", countEvents(groups[shown:]))
	c.add(code, "Next", strings.Join(commands, "\n"))
	return c
}

// groupByCause returns the most urgent groups first, and among those the largest. A Fleet that needs a person comes before
// all Releases, because the messages about its members would otherwise hide it.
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
			kind, _ := m.About()
			g = &group{first: m, kind: kind, objects: sets.New[string](), clusters: sets.New[string](), sources: sets.New[string](), causes: sets.New[string]()}
			byKey[k], groups = g, append(groups, g)
		}
		g.messages++
		g.last = m
		g.objects.Insert(objectName(m))
		g.clusters.Insert(m.Cluster)
		g.causes.Insert(m.Cause)
		g.sources.Insert(mainSource(m))
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(a.rank()-b.rank(), len(b.objects)-len(a.objects))
	})
	return groups
}

func (g *group) rank() int {
	rank := slices.Index(urgency, g.first.Outcome)
	// Good news about Fleets must not hide the failures of Releases.
	if g.kind == notification.KindFleet && g.first.Outcome != notification.Success {
		rank -= len(urgency)
	}
	return rank
}

func mainSource(m notification.Message) string {
	if len(m.Sources) == 0 || m.Sources[0].Revision == "" {
		return ""
	}
	return describeSource(m.Sources[0])
}

// genericCause removes the object's own names from a cause. Otherwise one outage would have as many causes as Releases.
func genericCause(m notification.Message) string {
	_, object := m.About()
	return nameLike.ReplaceAllStringFunc(m.Cause, func(word string) string {
		if word == object.Namespace || word == object.Name || strings.HasPrefix(word, object.Name+"-") {
			return "*"
		}
		return word
	})
}

func (g *group) addTo(c *card) {
	c.add(heading, "", icons[g.first.Outcome]+g.first.Event+": "+text.Count(len(g.objects), g.kind))
	label := "Cause"
	if len(g.causes) > 1 {
		label = "Cause, for example"
	}
	c.add(prose, label, text.TruncateTo(oneLine(g.first.Cause), maxDigestCause))
	c.add(prose, g.kind+"s", text.List(sets.List(g.objects)))
	c.add(prose, "Clusters", text.List(sets.List(g.clusters.Delete(""))))
	if len(g.sources) == 1 {
		c.add(prose, "Source", mainSource(g.first))
	}
	// The rollout of one large Fleet is enough to cause digests, so a digest must still name the stage and the command.
	if g.kind == notification.KindFleet && len(g.objects) == 1 {
		c.add(prose, "Latest", g.last.Summary)
		c.add(code, "Next", g.last.Command)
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
