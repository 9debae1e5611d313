package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const argoWave = "argocd.argoproj.io/sync-wave"

// Tier orders the kinds within a wave, so that an object's dependencies are applied before it and deleted after it.
type Tier int32

// These values are stored in ReleaseRevisions and must not change. The gaps leave room for new tiers.
const (
	tierNamespaceAndCRD Tier = 10
	tierConfig          Tier = 20
	// Kubernetes deletes a token Secret whose ServiceAccount does not exist.
	tierToken    Tier = 25
	tierBinding  Tier = 30
	tierWorkload Tier = 40
	// Webhook configurations come after the workloads that serve them. They also come after custom resources, because the API
	// server would reject those until the webhook's server is running.
	tierCustom  Tier = 50
	tierWebhook Tier = 60
)

func tierOf(obj *unstructured.Unstructured) Tier {
	switch kind := obj.GroupVersionKind().GroupKind(); {
	case accountOfToken(obj) != ID{}:
		return tierToken
	case kind == Namespace || kind == CRD:
		return tierNamespaceAndCRD
	case isBinding(kind):
		return tierBinding
	case kind == Pod || kind.Group == "apps" || kind.Group == "batch" || kind.Group == "autoscaling" || kind.Kind == "Ingress":
		return tierWorkload
	case kind.Group == "admissionregistration.k8s.io" || kind.Group == "apiregistration.k8s.io":
		return tierWebhook
	case slices.Contains([]string{"", "policy", rbacGroup, "networking.k8s.io", "scheduling.k8s.io", "storage.k8s.io", "node.k8s.io"}, kind.Group):
		return tierConfig
	default:
		return tierCustom
	}
}

// CompareApplyOrder compares objects by the order in which a sync applies them. Objects that compare equal may be
// applied in parallel.
func CompareApplyOrder(a, b Placed) int {
	return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(a.Tier, b.Tier))
}

// waveOf returns the wave from convoy's annotation or, if that is missing, from Argo CD's. It also returns the key
// of the annotation it used.
func waveOf(annotations map[string]string) (wave int32, key string, err error) {
	for _, key := range []string{core.AnnotationSyncWave, argoWave} {
		if value, ok := annotations[key]; ok {
			wave, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32)
			if err != nil {
				return 0, key, fmt.Errorf("annotation %s is %q, but must be an integer", key, value)
			}
			return int32(wave), key, nil
		}
	}
	return 0, "", nil
}

// waveStrategies lists the strategies from the least strict to the strictest.
var waveStrategies = []core.WaveEntry{"", core.WaitForApplied, core.WaitForHealthyWithTimeout, core.WaitForHealthy}

func (o *Object) readWave(annotations map[string]string, asArgoCD bool) error {
	wave, key, err := waveOf(annotations)
	if err != nil {
		return err
	}
	if weight, err := strconv.ParseInt(annotations[helmWeight], 10, 32); err == nil && key == "" && asArgoCD {
		wave, key = int32(weight), argoWave
	}
	o.Wave, o.Entry, o.fromArgo = wave, core.WaveEntry(annotations[core.AnnotationSyncStrategy]), key == argoWave
	switch {
	case !slices.Contains(waveStrategies, o.Entry):
		return fmt.Errorf("annotation %s is %q, but must be %s, %s or %s",
			core.AnnotationSyncStrategy, o.Entry, core.WaitForApplied, core.WaitForHealthyWithTimeout, core.WaitForHealthy)
	case o.Entry == "" && o.fromArgo:
		o.Entry = core.WaitForHealthy
	case o.Entry == core.WaitForHealthyWithTimeout:
		value := annotations[core.AnnotationSyncTimeout]
		if o.Timeout, err = time.ParseDuration(value); err != nil || o.Timeout <= 0 {
			return fmt.Errorf("annotation %s is %q, but the strategy %s needs a positive duration such as 30s",
				core.AnnotationSyncTimeout, value, o.Entry)
		}
	}
	return nil
}

// resolveWaveStrategies gives all objects of a wave the strictest strategy that any of them has. The objects must
// be sorted by wave.
//
// Users of Argo CD do not annotate the objects of wave 0. So a wave without a strategy waits for health if the
// previous wave uses Argo CD's annotation.
func resolveWaveStrategies(objects []Object) {
	var afterArgo bool
	for len(objects) > 0 {
		wave := objects[:WaveEnd(objects, 0)]
		strictest := slices.MaxFunc(wave, func(a, b Object) int {
			return cmp.Or(cmp.Compare(slices.Index(waveStrategies, a.Entry), slices.Index(waveStrategies, b.Entry)), cmp.Compare(a.Timeout, b.Timeout))
		})
		if strictest.Entry == "" && afterArgo {
			strictest.Entry = core.WaitForHealthy
		}
		afterArgo = slices.ContainsFunc(wave, func(object Object) bool { return object.fromArgo })
		for i := range wave {
			wave[i].Entry, wave[i].Timeout = strictest.Entry, strictest.Timeout
		}
		objects = objects[len(wave):]
	}
}

// WaveEnd returns the index after the last object that is in the same wave as objects[i].
func WaveEnd(objects []Object, i int) int {
	end := i
	for end < len(objects) && objects[end].Wave == objects[i].Wave {
		end++
	}
	return end
}

// IsNamespaceOrCRD reports whether this is the tier of Namespaces and CRDs. Deleting an object of this tier also
// deletes other objects.
func (t Tier) IsNamespaceOrCRD() bool {
	return t == tierNamespaceAndCRD
}
