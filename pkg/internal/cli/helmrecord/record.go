// Package helmrecord reads the records in which Helm stores the revisions of a release, and compares a revision with a render. It
// does no I/O.
package helmrecord

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/convoy-release/convoy/pkg/internal/util/compress"
)

// Helm finds its records by the label OwnerLabel, so it no longer sees a record whose label has the value RetiredOwner.
const (
	OwnerLabel   = "owner"
	Owner        = "helm"
	RetiredOwner = "helm-retired"
	// NameLabel contains the name of the release.
	NameLabel = "name"
	// DataKey is the key of the encoded revision.
	DataKey = "release"
)

// Record is a Secret or a ConfigMap in which Helm stores one revision.
type Record struct {
	metav1.ObjectMeta
	// Resource is "secrets" or "configmaps".
	Resource string
	Data     string
}

// Number returns the number of the record's revision, or 0 if Helm has not written the record.
func (r Record) Number() int {
	number, _ := strconv.Atoi(r.Labels["version"])
	return number
}

// History contains the records of one release, oldest first. It is never empty.
type History []Record

// Name returns the name of the release.
func (h History) Name() string { return h.Latest().Labels[NameLabel] }

// Latest returns the record that decides the state of the release.
func (h History) Latest() Record { return h[len(h)-1] }

// Installed groups records by release, and sorts the releases by name. It leaves out the releases that have been uninstalled.
func Installed(records []Record) []History {
	byName := map[string]History{}
	for _, record := range records {
		if name := record.Labels[NameLabel]; name != "" && record.Number() > 0 {
			byName[name] = append(byName[name], record)
		}
	}
	var installed []History
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		history := byName[name]
		slices.SortFunc(history, func(a, b Record) int { return cmp.Compare(a.Number(), b.Number()) })
		if history.Latest().Labels["status"] != "uninstalled" {
			installed = append(installed, history)
		}
	}
	return installed
}

// Revision contains the fields of a Helm revision that an import needs. They are the same in Helm 3 and Helm 4.
type Revision struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Number    int    `json:"version"`
	Info      struct {
		Status string `json:"status"`
	} `json:"info"`
	Chart struct {
		Metadata struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"metadata"`
		// Templates does not include the templates of subcharts, which Helm does not store.
		Templates []struct {
			Data []byte `json:"data"`
		} `json:"templates"`
	} `json:"chart"`
	// Values are the values that the user has supplied. A whole number is an int64.
	Values map[string]any `json:"config"`
	// Manifest contains the deployed objects, without the hooks and the CRDs in crds/.
	Manifest string `json:"manifest"`
}

// Deployed returns the latest revision. It returns an error if the cluster may not contain that revision's manifest, or if
// another tool would go on deploying the release.
func (h History) Deployed() (*Revision, error) {
	record := h.Latest()
	revision, err := record.decode()
	if err != nil {
		// The cause is left out, because it may quote the values.
		return nil, fmt.Errorf("the record %s/%s cannot be decoded as a release of Helm 3 or Helm 4", record.Resource, record.Name)
	}
	revision.Name, revision.Namespace = h.Name(), record.Namespace
	// The description in the record is not shown, because Helm's errors may quote a Secret.
	state := fmt.Sprintf("revision %d of the Helm release %q has the status %s", revision.Number, revision.Name, revision.Info.Status)
	switch status := revision.Info.Status; {
	case strings.HasPrefix(status, "pending-") || status == "uninstalling":
		return nil, fmt.Errorf("%s, so Helm is still working on it or was interrupted; wait for Helm to finish, or run \"helm rollback\"", state)
	case status != "deployed":
		return nil, fmt.Errorf("%s, so the cluster may contain a mix of revisions; see \"helm history\" for the cause, "+
			"and run \"helm upgrade\" or \"helm rollback\" until the status is deployed", state)
	case strings.Contains(revision.Manifest, " helm.toolkit.fluxcd.io/name: "):
		return nil, fmt.Errorf("the Helm release %q belongs to a HelmRelease of Flux, which would install it again; import that HelmRelease instead", revision.Name)
	}
	return revision, nil
}

func (r Record) decode() (*Revision, error) {
	data, err := base64.StdEncoding.DecodeString(r.Data)
	if err == nil && !bytes.HasPrefix(data, []byte("{")) {
		data, err = compress.Gunzip(data)
	}
	if err != nil {
		return nil, err
	}
	revision := &Revision{}
	return revision, utiljson.Unmarshal(data, revision)
}
