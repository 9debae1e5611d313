package apiserver

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	publicscheme "github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/registry"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var groupVersions = []schema.GroupVersion{core.SchemeGroupVersion, source.SchemeGroupVersion, extensions.SchemeGroupVersion, pullup.SchemeGroupVersion}

// newScheme returns the server's private scheme. With one API version, the same types serve as the internal one.
func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(publicscheme.AddToScheme(scheme))
	metaPackage := reflect.TypeFor[metav1.Status]().PkgPath()
	for _, version := range groupVersions {
		for _, goType := range publicscheme.Scheme.KnownTypes(version) {
			if goType.PkgPath() != metaPackage {
				internal := schema.GroupVersion{Group: version.Group, Version: runtime.APIVersionInternal}
				scheme.AddKnownTypes(internal, reflect.New(goType).Interface().(runtime.Object))
			}
		}
		utilruntime.Must(scheme.SetVersionPriority(version))
	}
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	scheme.AddTypeDefaultingFunc(&core.Release{}, func(obj any) { settleHooks(&obj.(*core.Release).Lifecycle) })
	utilruntime.Must(scheme.AddFieldLabelConversionFunc(core.SchemeGroupVersion.WithKind("Release"), registry.CheckReleaseSelector))
	return scheme
}

// settleHooks runs on each Release that is decoded.
func settleHooks(hooks *core.ReleaseLifecycle) {
	protocol.SetDefaults(hooks)
	// Protobuf leaves its text in a quantity such as 512Mi. Were that to happen later, and only to the stored hooks,
	// the field manager would see a change in any patch, and give the hooks to its writer.
	hooks.Size()
}
