package revision

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/compress"
	"github.com/convoy-release/convoy/pkg/internal/naming"
)

const (
	encoding = "json+gzip"
	// partSize is 1 MiB in base64, and so within etcd's limit of 1.5 MiB.
	partSize = 768 << 10
)

// Name returns the name of a part of a Release's revision. The head is part 0.
func Name(release *core.Release, number int64, part int32) string {
	suffix := fmt.Sprintf("%s-%d", naming.Hash(release.UID), number)
	if part > 0 {
		suffix += fmt.Sprintf("-part%d", part)
	}
	return naming.Name(release.Name, suffix)
}

// encode returns the objects that store the content, head first.
func encode(release *core.Release, content *Content) ([]*core.ReleaseRevision, error) {
	data, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	chunks := slices.Collect(slices.Chunk(compress.Gzip(data), partSize))
	parts := make([]*core.ReleaseRevision, len(chunks))
	for i, chunk := range chunks {
		parts[i] = &core.ReleaseRevision{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:  release.Namespace,
				Name:       Name(release, content.Number, int32(i)),
				Labels:     map[string]string{core.LabelReleaseName: naming.LabelValue(release.Name), core.LabelReleaseUID: string(release.UID)},
				Finalizers: []string{core.Finalizer},
				// It must not block the Release's deletion, which has to read it.
				OwnerReferences: []metav1.OwnerReference{{
					APIVersion: core.SchemeGroupVersion.String(), Kind: "Release", Name: release.Name, UID: release.UID,
				}},
			},
			Spec: core.ReleaseRevisionSpec{
				ReleaseName: release.Name, Number: content.Number, RenderRef: content.Render.Ref, Revision: content.Revision,
				Part: int32(i), Parts: int32(len(chunks)), Encoding: encoding, Data: chunk,
			},
		}
	}
	return parts, nil
}

// Read returns the content of a Release's revision, whose parts it gets by name.
func Read(release *core.Release, number int64, get func(name string) (*core.ReleaseRevision, error)) (*Content, error) {
	var packed []byte
	for part, parts := int32(0), int32(1); part < parts; part++ {
		stored, err := get(Name(release, number, part))
		if err != nil {
			return nil, err
		}
		if stored.Spec.Encoding != encoding {
			return nil, fmt.Errorf("ReleaseRevision %s has the encoding %q, which this version of convoy cannot read", stored.Name, stored.Spec.Encoding)
		}
		packed, parts = append(packed, stored.Spec.Data...), stored.Spec.Parts
	}
	content := &Content{}
	data, err := compress.Gunzip(packed)
	if err == nil {
		err = json.Unmarshal(data, content)
	}
	if err != nil {
		return nil, fmt.Errorf("ReleaseRevision %s is damaged: %w", Name(release, number, 0), err)
	}
	return content, nil
}
