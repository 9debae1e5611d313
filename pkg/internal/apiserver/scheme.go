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

// newScheme returns the server's private scheme. Each group has only one API version, so the same Go types are also registered as
// the internal version.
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
	scheme.AddTypeDefaultingFunc(&core.Release{}, func(obj any) { defaultHooks(obj.(*core.Release)) })
	scheme.AddTypeDefaultingFunc(&core.Fleet{}, func(obj any) { protocol.SetDefaults(&obj.(*core.Fleet).Spec.Template.Lifecycle) })
	scheme.AddTypeDefaultingFunc(&extensions.ReleasePolicy{}, func(obj any) { protocol.SetPolicyDefaults(&obj.(*extensions.ReleasePolicy).Spec.Lifecycle) })
	utilruntime.Must(scheme.AddFieldLabelConversionFunc(core.SchemeGroupVersion.WithKind("Release"), registry.CheckReleaseSelector))
	return scheme
}

// defaultHooks sets the default values of a Release's hooks. It runs each time a Release is decoded.
func defaultHooks(release *core.Release) {
	protocol.SetDefaults(&release.Lifecycle)
	// Size is called for its side effect. Protobuf encoding caches the text of a quantity such as 512Mi inside the Quantity. If
	// that happened later and only to the stored hooks, the field manager would see every patch as a change to the hooks, and
	// would transfer their ownership to the sender of the patch.
	release.Lifecycle.Size()
	for i := range release.Status.PolicySnapshots {
		release.Status.PolicySnapshots[i].Size()
	}
}
