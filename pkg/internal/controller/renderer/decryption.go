package renderer

import (
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// allPrivateKeys is the key of a reference to all private keys in a Secret. Validation keeps any other reference from having an empty key.
const allPrivateKeys = ""

// referenceOfKeys returns the reference to all private keys in the Secret of a Release's spec.decryption.
func referenceOfKeys(decryption *core.Decryption) reference {
	return reference{secretKind, decryption.SecretRef.Name, allPrivateKeys}
}

// encodePrivateKeys returns the entries of a Secret that contain private keys, as the text of a referenceValue.
func encodePrivateKeys(secret *corev1.Secret) string {
	entries := maps.Clone(secret.Data)
	maps.DeleteFunc(entries, func(name string, _ []byte) bool {
		return !strings.HasSuffix(name, engine.AgeKeySuffix) && !strings.HasSuffix(name, engine.PGPKeySuffix)
	})
	// Marshal cannot fail for a map of byte slices.
	encoded, _ := json.Marshal(entries)
	return string(encoded)
}

// keys returns nil if the Release does not decrypt files.
func (j *job) keys() *engine.Keys {
	decryption := j.Release.Spec.Decryption
	if decryption == nil {
		return nil
	}
	keys := &engine.Keys{SecretName: decryption.SecretRef.Name, Withheld: j.oneOff.withoutKeys, StandIns: j.standIns}
	// The text comes from encodePrivateKeys.
	_ = json.Unmarshal([]byte(j.referenceValues[referenceOfKeys(decryption)].text), &keys.Entries)
	return keys
}
