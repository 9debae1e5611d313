package chaos

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// deployment is a period in which the cluster had exactly the objects of one version of a Release.
type deployment struct {
	release *releaseState
	version string
	// until is the revision that ended the period, or 0.
	until revision
}

// trackDeployment is called after each write to an object of a Release.
func (k *checker) trackDeployment(release *releaseState, at revision) {
	version := release.objects[partCronJob]
	isComplete := version != "" && maps.Equal(release.objects, objectsOf(version))
	if last := release.deployed; last != nil && (!isComplete || last.version != version) {
		last.until, release.deployed = at, nil
	}
	if isComplete && release.deployed == nil {
		release.deployed = &deployment{release: release, version: version}
		k.deployments = append(k.deployments, release.deployed)
	}
}

// checkDependencyIsDeployed checks the first run of a sync. At some time since the sync's commit, the cluster must have had the
// version that this commit, or a later one, gives the dependency.
func (k *checker) checkDependencyIsDeployed(r *run, release *releaseState) {
	// A rollback does not wait, and neither does a return to the last healthy render.
	isReturn := slices.ContainsFunc(k.deployments, func(d *deployment) bool { return d.release == release && d.version == r.version })
	if release.dependsOn == "" || isReturn {
		return
	}
	k.events[dependantSync]++
	first := slices.IndexFunc(k.requested.commits, func(c commit) bool { return c.hash == r.commit && c.versions[release.name] != "" })
	if first < 0 {
		k.violation(beforeDependency, r.release, "%s has the unknown commit %q", r, r.commit)
		return
	}
	wanted := sets.New[string]()
	for _, later := range k.requested.commits[first:] {
		if version, found := later.versions[release.dependsOn]; found && later.at < r.at {
			wanted.Insert(version)
		}
	}
	if !slices.ContainsFunc(k.deployments, func(d *deployment) bool {
		return d.release.name == release.dependsOn && wanted.Has(d.version) && (d.until == 0 || d.until > k.requested.commits[first].at)
	}) {
		k.violation(beforeDependency, r.release, "%s started for commit %s, before %s had deployed any of %v", r, r.commit, release.dependsOn, sets.List(wanted))
	}
}

// checkDependantsAreDeleted checks the first run of a deletion.
func (k *checker) checkDependantsAreDeleted(r *run, release *releaseState) {
	if release.deleting {
		return
	}
	var isDependency bool
	for _, other := range k.releases {
		if other.dependsOn != release.name {
			continue
		}
		if isDependency = true; len(other.objects) > 0 {
			k.violation(beforeDependency, r.release, "%s started while the dependant %s had the objects %v", r, other.name, other.objects)
		}
	}
	k.count(dependencyDeletion, isDependency)
}
