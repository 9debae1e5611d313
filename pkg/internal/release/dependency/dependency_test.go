package dependency

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// fakeReleases are the Releases of one Cluster. behind lists those that have not seen the latest commit.
type fakeReleases struct {
	all    []*core.Release
	behind []string
}

func (f fakeReleases) Get(key types.NamespacedName) *core.Release {
	if i := slices.IndexFunc(f.all, func(release *core.Release) bool { return keyOf(release) == key }); i >= 0 {
		return f.all[i]
	}
	return nil
}

func (f fakeReleases) OfCluster(*core.Release) []*core.Release {
	return slices.Clone(f.all)
}

func (f fakeReleases) RevisionProblem(other *core.Release) string {
	if slices.Contains(f.behind, other.Name) {
		return "has not seen version 1.2.3 yet"
	}
	return ""
}

type option = func(*core.Release)

// release returns a Release that is Ready. The name may begin with a namespace.
func release(name string, options ...option) *core.Release {
	r := &core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}}
	if namespace, name, found := strings.Cut(name, "/"); found {
		r.Namespace, r.Name = namespace, name
	}
	r.Status.Conditions = []metav1.Condition{{Type: core.ConditionReady, Status: metav1.ConditionTrue}, {Type: core.ConditionApplied, Status: metav1.ConditionTrue}}
	for _, option := range options {
		option(r)
	}
	return r
}

func dependsOn(dependencies ...core.Dependency) option {
	return func(r *core.Release) { r.Spec.DependsOn = dependencies }
}

func needs(name string) option {
	return dependsOn(core.Dependency{Name: name})
}

func notReady(reason string) option {
	return func(r *core.Release) {
		r.Status.Conditions[0].Status, r.Status.Conditions[0].Reason = metav1.ConditionFalse, reason
	}
}

func waiting(r *core.Release) {
	notReady(core.ReasonWaitingForDependency)(r)
	r.Status.Conditions[1].Status, r.Status.Render = metav1.ConditionFalse, &core.RenderStatus{HeldBy: &core.SyncHold{Reason: core.ReasonWaitingForDependency}}
}

func wave(number int32, strategy core.WaveEntry) option {
	return func(r *core.Release) {
		r.Spec.SyncPolicy.WaveStrategy = &core.WaveStrategy{Wave: number, Strategy: strategy}
	}
}

func TestCheck(t *testing.T) {
	type releases = []*core.Release
	app, degraded := release("app", needs("infra")), notReady(core.ReasonDegraded)
	for name, test := range map[string]struct {
		// releases begins with the Release that is checked.
		releases releases
		behind   []string
		want     string
	}{
		"a Ready dependency": {releases: releases{app, release("infra")}},
		"a missing Release":  {releases: releases{app}, want: "waiting for Release infra, which does not exist"},
		"a degraded Release": {releases: releases{app, release("infra", degraded)}, want: "waiting for Release infra, which is not Ready (Degraded)"},
		"Ready at an earlier generation": {
			releases: releases{app, release("infra", func(r *core.Release) { r.Generation++ })}, want: "waiting for Release infra, which is not Ready",
		},
		"a pending request": {
			releases: releases{app, release("infra", func(r *core.Release) { r.Status.Requests = []core.Request{{ID: 1, Action: core.ActionSync}} })},
			want:     "waiting for Release infra, which has a pending request to sync",
		},
		"a Release that is being deleted": {
			releases: releases{app, release("infra", func(r *core.Release) { r.DeletionTimestamp = &metav1.Time{} })},
			want:     "waiting for Release infra, which is being deleted",
		},
		"Ready at an earlier commit": {
			releases: releases{app, release("infra")}, behind: []string{"infra"}, want: "waiting for Release infra, which has not seen version 1.2.3 yet",
		},
		"the first blocker of a chain": {
			releases: releases{app, release("infra", needs("db"), waiting), release("db", needs("disk"), waiting), release("disk", degraded)},
			want:     "waiting for Release infra, which is held up by Release disk, which is not Ready (Degraded)",
		},
		"a chain is not followed inside another namespace": {
			releases: releases{release("app", dependsOn(core.Dependency{Namespace: "other", Name: "infra"})), release("other/infra", needs("secret"), waiting)},
			want:     "waiting for Release other/infra, which is not Ready",
		},
		"a broken Release behind a Ready dependency": {
			releases: releases{app, release("infra", needs("db")), release("db", needs("disk")), release("disk", degraded)},
			want:     "waiting for Release infra, which is held up by Release disk, which is not Ready (Degraded)",
		},
		"an earlier commit behind a Ready dependency": {
			releases: releases{app, release("infra", needs("db")), release("db")}, behind: []string{"db"},
			want: "waiting for Release infra, which is held up by Release db, which has not seen version 1.2.3 yet",
		},
		"such a Release is not named in another namespace": {
			releases: releases{release("app", dependsOn(core.Dependency{Namespace: "other", Name: "infra"})), release("other/infra", needs("secret"))},
			want:     "waiting for Release other/infra, which is held up by one of its own dependencies",
		},
		"a cycle of Ready Releases": {releases: releases{release("app", needs("infra"), waiting), release("infra", needs("app"))}},
		"a cycle through a Ready Release": {
			releases: releases{app, release("infra", needs("db")), release("db", needs("app"), waiting)},
			want:     "these Releases wait for each other: app -> ... -> db -> app; remove one of the dependencies",
		},
		"a cycle": {
			releases: releases{app, release("infra", needs("db"), waiting), release("db", needs("app"), waiting)},
			want:     "these Releases wait for each other: app -> infra -> db -> app; remove one of the dependencies",
		},
		"a cycle further on": {
			releases: releases{app, release("infra", needs("db"), waiting), release("db", needs("infra"), waiting)},
			want:     "waiting for Release infra, which is held up by Release db, which is not Ready",
		},
		"a cycle through a wave": {
			releases: releases{app, release("infra", wave(1, ""), waiting)},
			want:     "these Releases wait for each other: app -> infra -> app; remove one of the dependencies",
		},
		"waitForApplied ignores health":    {releases: releases{release("app", wave(1, "")), release("infra", degraded)}},
		"the same wave does not wait":      {releases: releases{release("app", wave(1, core.WaitForHealthy)), release("peer", wave(1, ""), degraded)}},
		"no waveStrategy waits for nobody": {releases: releases{release("app"), release("infra", wave(-1, ""), degraded)}},
		"waitForHealthy names the lowest wave": {
			releases: releases{release("app", wave(2, core.WaitForHealthy)), release("db", wave(1, ""), degraded), release("infra", degraded)},
			want:     "waiting for Release infra of a lower wave, which is not Ready (Degraded)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, ptr.Deref(Check(test.releases[0], fakeReleases{test.releases, test.behind}), Wait{}).Message)
		})
	}
}
