package revision

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// An attachment holds data of a Release that is too sensitive or too large for its status, and that is not the content of a sync:
// the manifests of a request, or a comparison with the live objects. It is stored as one ReleaseRevision, with the number 0 and no finalizer.

// Comparison is the attachment that status.objects.comparison identifies.
type Comparison struct {
	RenderRef  string            `json:"renderRef"`
	ComparedAt metav1.Time       `json:"comparedAt"`
	Objects    []core.ObjectDiff `json:"objects"`
}

// ComparisonName returns the name of the attachment that holds a Comparison.
func ComparisonName(release *core.Release, id string) string {
	return AttachmentName(release, "diff-"+id)
}

// AttachmentName returns the name of an attachment. The purpose must begin with a letter, or the name could be that of a sync's revision.
func AttachmentName(release *core.Release, purpose string) string {
	return naming.Name(release.Name, naming.Hash(release.UID)+"-"+purpose)
}

// ErrTooLarge means that a value does not fit in an attachment.
var ErrTooLarge = fmt.Errorf("the compressed data exceeds the limit of %d KiB", partSize>>10)

// NewAttachment returns the object that stores a value.
func NewAttachment(release *core.Release, name string, value any) (*core.ReleaseRevision, error) {
	data, err := pack(value)
	if err != nil {
		return nil, err
	}
	if len(data) > partSize {
		return nil, ErrTooLarge
	}
	return &core.ReleaseRevision{
		ObjectMeta: ownedBy(release, name),
		Spec:       core.ReleaseRevisionSpec{ReleaseName: release.Name, Parts: 1, Encoding: encoding, Data: data},
	}, nil
}

// OpenAttachment reads the value that an attachment stores.
func OpenAttachment(attachment *core.ReleaseRevision, into any) error {
	if err := checkEncoding(attachment); err != nil {
		return err
	}
	return unpack(attachment.Name, attachment.Spec.Data, into)
}
