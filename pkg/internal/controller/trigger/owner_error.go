package trigger

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// explainOwnerError names the missing permission if the admission plugin OwnerReferencesPermissionEnforcement has rejected an object,
// because the plugin's own message does not. It returns other errors unchanged.
func explainOwnerError(object manifest.Ref, err error) error {
	const prefix = "%s: setting its owner references is forbidden; give the Trigger's ServiceAccount permission to "
	switch {
	case !apierrors.IsForbidden(err):
		return err
	case strings.Contains(err.Error(), "a resource you can't set finalizers on"):
		return fmt.Errorf(prefix+"update resourcetemplates/finalizers in the API group %s", object, pullup.SchemeGroupVersion.Group)
	case strings.Contains(err.Error(), "cannot set an ownerRef on a resource you can't delete"):
		return fmt.Errorf(prefix+"delete this object", object)
	default:
		return err
	}
}
