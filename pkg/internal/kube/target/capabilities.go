package target

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/discovery"
)

// Capabilities are what a chart may ask about a cluster.
type Capabilities struct {
	KubeVersion string
	// APIVersions holds each group/version, and each group/version/Kind.
	APIVersions []string
}

// Version asks the cluster for its version of Kubernetes.
func (t *Target) Version() (string, error) {
	version, err := t.discovery.ServerVersion()
	if err != nil {
		return "", err
	}
	return version.GitVersion, nil
}

// Capabilities returns what the cluster served at some moment after since. A render is kept for good, so it must see a CRD
// that was installed just before it was asked for; renders that were asked for together still share one discovery.
func (t *Target) Capabilities(since time.Time) (Capabilities, error) {
	t.capabilitiesMutex.Lock()
	defer t.capabilitiesMutex.Unlock()
	if t.capabilitiesAt.After(since) {
		return t.capabilities, nil
	}
	askedAt := time.Now()
	version, err := t.Version()
	if err != nil {
		return Capabilities{}, fmt.Errorf("asking the cluster for its version: %w", err)
	}
	// As in Helm, one broken APIService does not stop every render.
	_, lists, err := t.discovery.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return Capabilities{}, fmt.Errorf("asking the cluster for its APIs: %w", err)
	}
	var versions []string
	for _, list := range lists {
		versions = append(versions, list.GroupVersion)
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				versions = append(versions, list.GroupVersion+"/"+resource.Kind)
			}
		}
	}
	slices.Sort(versions)
	t.capabilities, t.capabilitiesAt = Capabilities{KubeVersion: version, APIVersions: slices.Compact(versions)}, askedAt
	return t.capabilities, nil
}
