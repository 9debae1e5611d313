package apiserver

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// coreCodec writes the core group as --storage-media-type says, and reads it in any format.
func (o *Options) coreCodec() runtime.Codec {
	// Validation has refused any other type but none.
	format, _ := runtime.SerializerInfoForMediaType(o.codecs.SupportedMediaTypes(), cmp.Or(o.generic.Etcd.DefaultStorageMediaType, runtime.ContentTypeJSON))
	return o.codecs.CodecForVersions(format.Serializer, o.codecs.UniversalDeserializer(), core.SchemeGroupVersion, runtime.InternalGroupVersioner)
}

// coreStorage gives the core group a codec of its own. The other groups have only JSON.
type coreStorage struct {
	generic.RESTOptionsGetter
	codec runtime.Codec
}

func (s coreStorage) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	options, err := s.RESTOptionsGetter.GetRESTOptions(resource, example)
	if err == nil && resource.Group == core.SchemeGroupVersion.Group {
		options.StorageConfig.Codec = s.codec
	}
	return options, err
}
