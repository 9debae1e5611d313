package engine

import (
	"bytes"
	"fmt"

	"sigs.k8s.io/kustomize/api/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// postRender runs a Kustomize build for each post-renderer, on the objects of out from index first on.
func postRender(renderers []core.PostRenderer, out *collector, first int) error {
	for i, renderer := range renderers {
		src := MemorySource{
			"kustomization.yaml": []byte("{resources: [chart.yaml], sortOptions: {order: fifo}}"),
			"chart.yaml":         bytes.Join(out.takeObjects(first), []byte("---\n")),
		}
		content := &core.KustomizeContent{Patches: renderer.Patches, Images: renderer.Images}
		if err := renderKustomization(src, ".", content, types.LoadRestrictionsRootOnly, out); err != nil {
			return fmt.Errorf("postRenderers[%d]: %w", i, err)
		}
	}
	return nil
}
