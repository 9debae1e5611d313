package engine

import (
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// addCRDs adds the objects in the crds/ directories of a chart and its subcharts to out, and returns those objects as JSON.
func addCRDs(c *chart.Chart, out *collector) ([][]byte, error) {
	first, files := len(out.objects), c.CRDObjects()
	slices.SortFunc(files, func(a, b chart.CRD) int { return strings.Compare(a.Filename, b.Filename) })
	for _, file := range files {
		if err := out.addFile(file.Filename, file.File.Data); err != nil {
			return nil, err
		}
	}
	for _, object := range out.objects[first:] {
		var crd metav1.PartialObjectMetadata
		if utiljson.Unmarshal(object, &crd) == nil && crd.GroupVersionKind().GroupKind() == manifest.CRD {
			out.chartCRDs = append(out.chartCRDs, crd.Name)
		}
	}
	return out.objects[first:], nil
}

// WithAPIsOf returns the API versions that a cluster has once the CRDs among the objects are established. The result is sorted,
// like the API versions of a cluster, so that a template gets the same list before and after the CRDs are created.
func WithAPIsOf(objects [][]byte, apiVersions []string) []string {
	all := sets.New(apiVersions...)
	for _, object := range objects {
		var crd struct {
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
			Spec       struct {
				Group string `json:"group"`
				Names struct {
					Kind string `json:"kind"`
				} `json:"names"`
				Versions []struct {
					Name   string `json:"name"`
					Served bool   `json:"served"`
				} `json:"versions"`
			} `json:"spec"`
		}
		// The dry run reports a CRD that is malformed.
		if utiljson.Unmarshal(object, &crd) != nil || schema.FromAPIVersionAndKind(crd.APIVersion, crd.Kind).GroupKind() != manifest.CRD {
			continue
		}
		for _, version := range crd.Spec.Versions {
			if version.Served {
				groupVersion := crd.Spec.Group + "/" + version.Name
				all.Insert(groupVersion, groupVersion+"/"+crd.Spec.Names.Kind)
			}
		}
	}
	return sets.List(all)
}
