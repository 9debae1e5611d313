package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/convoy-release/convoy/pkg/internal/cli/helmrecord"
	"github.com/convoy-release/convoy/pkg/internal/cli/newrelease"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// ImportHelmOptions configures ImportHelm.
type ImportHelmOptions struct {
	// Options has no Name if all releases of the namespace are imported. Path is then the directory that contains the charts.
	// The chart, its version and the values come from Helm's records.
	newrelease.Options
	// URLs contains the repositories of single charts, by the chart's name. Other charts are at Options.URL.
	URLs map[string]string
	// Apply takes the releases over instead of printing the objects.
	Apply bool
	// AcceptDiff takes a release over even if that changes its objects.
	AcceptDiff bool
	Timeout    time.Duration
}

// ImportHelm prints the objects that replace a Helm release, or takes the release over. With several releases, it goes on after a
// release that cannot be imported, and fails at the end.
func (c *Client) ImportHelm(ctx context.Context, options ImportHelmOptions) error {
	in, err := c.newInstaller(options.Timeout)
	if err != nil {
		return err
	}
	if isLocal, err := in.isLocalCluster(ctx, options.Cluster); !isLocal {
		return cmp.Or(err, fmt.Errorf("the Cluster %s is not of the mode inCluster, but Helm's records are read from this cluster; select another Cluster", options.Cluster))
	}
	releases, err := in.findHelmReleases(ctx, options.Name)
	if err != nil {
		return err
	}
	var toPrint []newrelease.Object
	var notImported []string
	for _, history := range releases {
		one := helmImport{installer: *in, options: options, history: history}
		objects, err := one.run(ctx)
		if err != nil && options.Name != "" {
			return err
		} else if err != nil {
			fmt.Fprintf(terminal.NewEscapingWriter(c.ErrOut), "Not imported: %s: %v\n", history.Name(), err)
			notImported = append(notImported, history.Name())
		}
		for _, obj := range objects {
			if !slices.ContainsFunc(toPrint, func(other newrelease.Object) bool { return describeObject(other) == describeObject(obj) }) {
				toPrint = append(toPrint, obj)
			}
		}
	}
	if len(toPrint) > 0 {
		if err := c.printObjects(toPrint); err != nil {
			return err
		}
		fmt.Fprintln(c.ErrOut, "\nNothing was changed. The output contains Helm's values, which may include passwords. To take over, run the command again with --apply.\n"+
			"If you apply the output yourself, the Release waits for you to request a sync, and \"helm uninstall\" can still delete the objects.")
	}
	if len(notImported) > 0 {
		return fmt.Errorf("%d of %s could not be imported: %s", len(notImported), text.Count(len(releases), "Helm release"), strings.Join(notImported, ", "))
	}
	return nil
}

// findHelmReleases returns the installed release with the name, or all installed releases if the name is empty.
func (in *installer) findHelmReleases(ctx context.Context, name string) ([]helmrecord.History, error) {
	records, err := in.listHelmRecords(ctx, name)
	if err != nil {
		return nil, err
	}
	if releases := helmrecord.Installed(records); len(releases) > 0 {
		return releases, nil
	}
	if name == "" {
		return nil, fmt.Errorf("the namespace %s has no installed Helm release; to find the releases, run: helm list --all-namespaces", in.Namespace)
	}
	if _, err := in.releases().Get(ctx, name, metav1.GetOptions{}); err == nil {
		return nil, fmt.Errorf("the namespace %s has no installed Helm release named %q, and release/%[2]s already exists", in.Namespace, name)
	}
	return nil, fmt.Errorf("the namespace %s has no installed Helm release named %q; to find the release, run: helm list --all-namespaces", in.Namespace, name)
}

// listHelmRecords returns the records of one release, or of all releases if the name is empty. Helm stores its records in Secrets,
// or in ConfigMaps with HELM_DRIVER=configmap.
func (in *installer) listHelmRecords(ctx context.Context, name string) (records []helmrecord.Record, err error) {
	wanted := labels.Set{helmrecord.OwnerLabel: helmrecord.Owner}
	if name != "" {
		wanted[helmrecord.NameLabel] = name
	}
	selector, err := labels.ValidatedSelectorFromSet(wanted)
	if err != nil {
		return nil, nil //nolint:nilerr // No Helm release can have this name.
	}
	options := metav1.ListOptions{LabelSelector: selector.String()}
	secrets, err := in.host.Secrets(in.Namespace).List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("listing Helm's records: %w", err)
	}
	for _, secret := range secrets.Items {
		records = append(records, helmrecord.Record{ObjectMeta: secret.ObjectMeta, Resource: "secrets", Data: string(secret.Data[helmrecord.DataKey])})
	}
	configMaps, err := in.host.ConfigMaps(in.Namespace).List(ctx, options)
	if apierrors.IsForbidden(err) && len(records) > 0 {
		return records, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing Helm's records: %w", err)
	}
	for _, configMap := range configMaps.Items {
		records = append(records, helmrecord.Record{ObjectMeta: configMap.ObjectMeta, Resource: "configmaps", Data: configMap.Data[helmrecord.DataKey]})
	}
	return records, nil
}

// helmImport imports one Helm release.
type helmImport struct {
	installer
	options  ImportHelmOptions
	history  helmrecord.History
	deployed *helmrecord.Revision
}

// run takes the release over, or without options.Apply returns the objects to print.
func (h *helmImport) run(ctx context.Context) (_ []newrelease.Object, err error) {
	if h.deployed, err = h.history.Deployed(); err != nil {
		return nil, err
	}
	options, err := releaseOptionsFor(h.deployed, h.options)
	if err != nil {
		return nil, err
	}
	objects, err := h.build(ctx, options)
	if err != nil {
		return nil, err
	}
	if !h.options.Apply {
		return objects.All(), nil
	}
	if err := h.checkServiceAccount(ctx, options); err != nil {
		return nil, err
	}
	return nil, h.takeOver(ctx, objects)
}

// releaseOptionsFor describes the Release that renders what Helm has deployed. The Release does not sync automatically, so that
// nothing is applied before it has been compared.
func releaseOptionsFor(deployed *helmrecord.Revision, given ImportHelmOptions) (options newrelease.Options, err error) {
	chart := deployed.Chart.Metadata
	options = given.Options
	options.Name, options.Manual = deployed.Name, true
	if options.URL = cmp.Or(given.URLs[chart.Name], given.URL); options.URL == "" {
		return options, errors.New("the repository of its chart is unknown; add --repo " + chart.Name + "=URL")
	}
	switch {
	case given.Path == "":
		options.Chart, options.Version = cmp.Or(given.Chart, chart.Name), chart.Version
	case given.Name == "":
		options.Path = path.Join(given.Path, chart.Name)
	}
	var templates []string
	for _, template := range deployed.Chart.Templates {
		templates = append(templates, string(template.Data))
	}
	options.Values, err = newrelease.ValuesOfHelm(deployed.Values, templates, deployed.Manifest)
	return options, err
}
