package protocol

import (
	"k8s.io/apimachinery/pkg/api/equality"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// DefaultContent gives a content the empty block of its type, if the block is absent. A client cannot always prevent that:
// server-side apply removes a block when it removes the block's last field, even if the manifest has "helm: {}".
//
// oldType is the stored type, if there is one. When the type changes, the old type's block is dropped if it is empty, because no
// field manager owns a defaulted block, so no apply would remove it.
func DefaultContent(content *core.Content, oldType core.ContentType) {
	defaultBlock(&content.Helm, core.ContentHelm, content.Type, oldType)
	defaultBlock(&content.Manifests, core.ContentManifests, content.Type, oldType)
	defaultBlock(&content.Kustomize, core.ContentKustomize, content.Type, oldType)
	defaultBlock(&content.Jsonnet, core.ContentJsonnet, content.Type, oldType)
	defaultBlock(&content.Plugin, core.ContentPlugin, content.Type, oldType)
}

func defaultBlock[T any](block **T, blockType, newType, oldType core.ContentType) {
	switch {
	case blockType == newType && *block == nil:
		*block = new(T)
	case blockType != newType && blockType == oldType && equality.Semantic.DeepEqual(*block, new(T)):
		*block = nil
	}
}
