package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const argoWave = "argocd.argoproj.io/sync-wave"

// Tier orders the kinds within a wave, so that what others depend on is applied first and deleted last.
type Tier int32

// The values are stored, and leave room between them.
const (
	tierFoundation Tier = 10
	tierConfig     Tier = 20
	tierBinding    Tier = 30
	tierWorkload   Tier = 40
	// Webhooks follow their servers, and come after custom resources, which they would refuse until those servers run.
	tierCustom  Tier = 50
	tierWebhook Tier = 60
)

func tierOf(kind schema.GroupKind) Tier {
	switch {
	case kind == Namespace || kind == CRD:
		return tierFoundation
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

// ComparePlaces orders objects as a sync applies them. Those that compare equal may be applied together.
func ComparePlaces(a, b Placed) int {
	return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(a.Tier, b.Tier))
}

// waveOf reads convoy's annotation, or else Argo CD's, and returns the one that it read.
func waveOf(annotations map[string]string) (wave int32, key string, err error) {
	for _, key := range []string{core.AnnotationSyncWave, argoWave} {
		if value, ok := annotations[key]; ok {
			wave, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32)
			if err != nil {
				return 0, key, fmt.Errorf("annotation %s is %q, which is no whole number", key, value)
			}
			return int32(wave), key, nil
		}
	}
	return 0, "", nil
}

// entries are the strategies, from the most lenient.
var entries = []core.WaveEntry{"", core.WaitForApplied, core.WaitForHealthyWithTimeout, core.WaitForHealthy}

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
	case !slices.Contains(entries, o.Entry):
		return fmt.Errorf("annotation %s is %q, and must be one of %q", core.AnnotationSyncStrategy, o.Entry, entries[1:])
	case o.Entry == "" && o.fromArgo:
		o.Entry = core.WaitForHealthy
	case o.Entry == core.WaitForHealthyWithTimeout:
		value := annotations[core.AnnotationSyncTimeout]
		if o.Timeout, err = time.ParseDuration(value); err != nil || o.Timeout <= 0 {
			return fmt.Errorf("annotation %s is %q, and %s needs a positive duration such as 30s", core.AnnotationSyncTimeout, value, o.Entry)
		}
	}
	return nil
}

// settleWaves gives each object the strictest entry condition that any in its wave asks for. Argo CD's users leave
// wave 0 unmarked, so a wave that says nothing waits for health if the one before it bears Argo CD's annotation.
func settleWaves(objects []Object) {
	var afterArgo bool
	for len(objects) > 0 {
		wave := objects[:WaveEnd(objects, 0)]
		strictest := slices.MaxFunc(wave, func(a, b Object) int {
			return cmp.Or(cmp.Compare(slices.Index(entries, a.Entry), slices.Index(entries, b.Entry)), cmp.Compare(a.Timeout, b.Timeout))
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

// WaveEnd returns the index after the last object of the wave that holds objects[i].
func WaveEnd(objects []Object, i int) int {
	end := i
	for end < len(objects) && objects[end].Wave == objects[i].Wave {
		end++
	}
	return end
}

// IsFoundation is true of the tier of Namespaces and CRDs, which hold other objects.
func (t Tier) IsFoundation() bool {
	return t == tierFoundation
}
