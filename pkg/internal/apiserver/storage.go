package apiserver

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// coreCodec returns the storage codec of the core group. It writes the format that --storage-media-type selects, and reads every
// format.
func (o *Options) coreCodec() runtime.Codec {
	// The lookup cannot fail, because flag validation accepts only a supported media type or an empty value.
	format, _ := runtime.SerializerInfoForMediaType(o.codecs.SupportedMediaTypes(), cmp.Or(o.generic.Etcd.DefaultStorageMediaType, runtime.ContentTypeJSON))
	return o.codecs.CodecForVersions(format.Serializer, o.codecs.UniversalDeserializer(), core.SchemeGroupVersion, runtime.InternalGroupVersioner)
}

// coreStorage makes the core group use its own storage codec. The other groups are always stored as JSON.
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
