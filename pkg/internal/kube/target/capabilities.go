package target

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// Capabilities is the information about a cluster that a Helm chart can read from .Capabilities.
type Capabilities struct {
	KubeVersion string
	// APIVersions contains every group/version and every group/version/Kind that the cluster serves.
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

// Capabilities returns the result of a discovery that started after since. A render is stored permanently, so it
// must see a CRD that was installed just before the render was requested. Renders that were requested at the same
// time still share one discovery.
func (t *Target) Capabilities(since time.Time) (Capabilities, error) {
	t.capabilitiesMutex.Lock()
	defer t.capabilitiesMutex.Unlock()
	if t.capabilitiesAt.After(since) {
		return t.capabilities, nil
	}
	startedAt := time.Now()
	version, err := t.Version()
	if err != nil {
		return Capabilities{}, fmt.Errorf("getting the target cluster's Kubernetes version: %w", err)
	}
	// As in Helm, an unavailable APIService is not an error, because it would make every render fail.
	_, lists, err := t.discovery.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return Capabilities{}, fmt.Errorf("discovering the target cluster's APIs: %w", err)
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
	t.capabilities, t.capabilitiesAt = Capabilities{KubeVersion: version, APIVersions: slices.Compact(versions)}, startedAt
	return t.capabilities, nil
}

// ResourcesWithStatus returns the resources of an API version that have a status subresource. It uses discovery, which every
// identity may read, unlike a CRD or the subresource itself.
func (t *Target) ResourcesWithStatus(version schema.GroupVersion) (map[string]bool, error) {
	list, err := t.discovery.ServerResourcesForGroupVersion(version.String())
	if err != nil {
		return nil, err
	}
	resources := map[string]bool{}
	for _, resource := range list.APIResources {
		if name, isStatus := strings.CutSuffix(resource.Name, "/status"); isStatus {
			resources[name] = true
		}
	}
	return resources, nil
}
