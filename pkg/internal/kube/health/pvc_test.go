package health

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPVCIsUnusedUntilAVolumeIsRequested(t *testing.T) {
	const pending = `status: {phase: Pending}, spec: {storageClassName: disk}`
	for fields, want := range map[string]string{
		pending: "disk",
		pending + `, metadata: {annotations: {volume.beta.kubernetes.io/storage-class: old}}`:   "old",
		pending + `, metadata: {annotations: {volume.kubernetes.io/selected-node: a}}`:          "",
		pending + `, metadata: {annotations: {volume.kubernetes.io/storage-provisioner: disk}}`: "",
		pending + `, metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`:                     "",
		`status: {phase: Pending}, spec: {storageClassName: disk, volumeName: missing}`:         "",
		`status: {phase: Pending}, spec: {}`:                                                    "",
		`status: {phase: Lost}, spec: {storageClassName: disk}`:                                 "",
	} {
		assert.Equal(t, want, unusedPVCClass(parse(t, "apiVersion: v1, kind: PersistentVolumeClaim, "+fields)), fields)
	}
}
