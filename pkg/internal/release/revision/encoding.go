package revision

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/compress"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

const (
	encoding = "json+gzip"
	// partSize is 1 MiB after base64 encoding, which is within etcd's limit of 1.5 MiB.
	partSize = 768 << 10
)

// Name returns the name of a part of a Release's revision. Part 0 is called the head.
func Name(release *core.Release, number int64, part int32) string {
	suffix := fmt.Sprintf("%s-%d", naming.Hash(release.UID), number)
	if part > 0 {
		suffix += fmt.Sprintf("-part%d", part)
	}
	return naming.Name(release.Name, suffix)
}

// Series identifies the parts of one revision.
type Series struct {
	Namespace, ReleaseName string
	ReleaseUID             types.UID
	Number                 int64
	Parts                  int32
}

// SeriesOf returns the revision that a part belongs to.
func SeriesOf(part *core.ReleaseRevision) Series {
	return Series{part.Namespace, part.Spec.ReleaseName, types.UID(part.Labels[core.LabelReleaseUID]), part.Spec.Number, part.Spec.Parts}
}

// Name returns the name of one of the parts.
func (s Series) Name(part int32) string {
	return Name(&core.Release{ObjectMeta: metav1.ObjectMeta{Name: s.ReleaseName, UID: s.ReleaseUID}}, s.Number, part)
}

// BytesToFollow returns how much data is still to be written after a part. Parts are written from the last to the head,
// and all but the last are full.
func BytesToFollow(part *core.ReleaseRevision) int64 {
	return int64(max(part.Spec.Part, 0)) * partSize
}

// Encode returns the objects that store the content, head first.
func Encode(release *core.Release, content *Content) ([]*core.ReleaseRevision, error) {
	data, err := pack(content)
	if err != nil {
		return nil, err
	}
	chunks := slices.Collect(slices.Chunk(data, partSize))
	parts := make([]*core.ReleaseRevision, len(chunks))
	for i, chunk := range chunks {
		parts[i] = &core.ReleaseRevision{
			ObjectMeta: ownedBy(release, Name(release, content.Number, int32(i))),
			Spec: core.ReleaseRevisionSpec{
				ReleaseName: release.Name, Number: content.Number, RenderRef: content.Render.Ref, Revision: content.Revision,
				Part: int32(i), Parts: int32(len(chunks)), Encoding: encoding, Data: chunk,
			},
		}
		parts[i].Finalizers = []string{core.Finalizer}
	}
	return parts, nil
}

func ownedBy(release *core.Release, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: release.Namespace,
		Name:      name,
		Labels:    map[string]string{core.LabelReleaseName: naming.LabelValue(release.Name), core.LabelReleaseUID: string(release.UID)},
		// BlockOwnerDeletion is not set, because the Release's deletion still has to read the revision.
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: core.SchemeGroupVersion.String(), Kind: "Release", Name: release.Name, UID: release.UID,
		}},
	}
}

// Read returns the content of a Release's revision, whose parts it gets by name.
func Read(release *core.Release, number int64, get func(name string) (*core.ReleaseRevision, error)) (*Content, error) {
	var packed []byte
	for part, parts := int32(0), int32(1); part < parts; part++ {
		stored, err := get(Name(release, number, part))
		if err != nil {
			return nil, err
		}
		if err := checkEncoding(stored); err != nil {
			return nil, err
		}
		packed, parts = append(packed, stored.Spec.Data...), stored.Spec.Parts
	}
	content := &Content{}
	if err := unpack(Name(release, number, 0), packed, content); err != nil {
		return nil, err
	}
	return content, nil
}

func checkEncoding(stored *core.ReleaseRevision) error {
	if stored.Spec.Encoding != encoding {
		return fmt.Errorf("ReleaseRevision %s has the encoding %q, which this version of convoy cannot read", stored.Name, stored.Spec.Encoding)
	}
	return nil
}

// ErrCorrupt means that the data of a ReleaseRevision cannot be decoded.
var ErrCorrupt = errors.New("corrupt")

func pack(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	return compress.Gzip(data), err
}

func unpack(name string, packed []byte, into any) error {
	data, err := compress.Gunzip(packed)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("ReleaseRevision %s is %w: %w", name, ErrCorrupt, err)
	}
	return nil
}
