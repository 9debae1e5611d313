// Package sops decrypts the files that SOPS has encrypted for age and PGP keys. It uses only the keys that it is given: never the
// environment, a file, gpg, a key server or a KMS.
//
// Every useful package of the SOPS library imports the SDKs of several clouds, so only the controller manager may import this package.
package sops

import (
	"errors"
	"strconv"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/keyservice"
	"github.com/getsops/sops/v3/stores/dotenv"
	"github.com/getsops/sops/v3/stores/ini"
	"github.com/getsops/sops/v3/stores/json"
	"github.com/getsops/sops/v3/stores/yaml"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// These errors replace those of the library, which can quote a value.
var (
	errMalformed = errors.New("its syntax or its sops metadata is invalid; check that \"sops decrypt\" accepts the file")
	errModified  = errors.New("it was changed after it was encrypted, so its MAC does not match; revert the change, and make it with \"sops edit\"")
)

// Decrypt implements engine.Decrypter. A file can make the parser use any amount of memory, so call it only in a render's child process.
func Decrypt(keys *engine.Keys, format engine.Format, ciphertext []byte) (_ engine.Plaintext, err error) {
	defer func() {
		// Some malformed files make the library panic.
		if recover() != nil {
			err = errMalformed
		}
	}()
	store := storeFor(format)
	tree, err := store.LoadEncryptedFile(ciphertext)
	if err != nil {
		return engine.Plaintext{}, errMalformed
	}
	ring := newKeyRing(keys)
	dataKey, err := tree.Metadata.GetDataKeyWithKeyServices([]keyservice.KeyServiceClient{ring}, sops.DefaultDecryptionOrder)
	if err != nil {
		return engine.Plaintext{}, ring.explainFailure(&tree.Metadata)
	}
	cipher := &recordingCipher{Cipher: aes.NewCipher()}
	mac, err := tree.Decrypt(dataKey, cipher)
	if err != nil {
		return engine.Plaintext{}, errModified
	}
	storedMAC, err := aes.NewCipher().Decrypt(tree.Metadata.MessageAuthenticationCode, dataKey, tree.Metadata.LastModified.Format(time.RFC3339))
	if err != nil || storedMAC != mac {
		return engine.Plaintext{}, errModified
	}
	if len(keys.StandIns) > 0 {
		// The MAC covers the real values, so they can be replaced only in a second pass.
		if tree, err = store.LoadEncryptedFile(ciphertext); err == nil {
			_, err = tree.Decrypt(dataKey, standInCipher{aes.NewCipher(), keys.StandIns})
		}
		if err != nil {
			return engine.Plaintext{}, errMalformed
		}
	}
	content, err := store.EmitPlainFile(tree.Branches)
	if err != nil {
		return engine.Plaintext{}, errMalformed
	}
	return engine.Plaintext{Content: content, Values: cipher.values}, nil
}

// storeFor returns a store with the defaults of the sops program, so that a file has the same bytes as the output of "sops decrypt".
func storeFor(format engine.Format) sops.Store {
	defaults := config.NewStoresConfig()
	switch format {
	case engine.FormatJSON:
		return json.NewStore(&defaults.JSON)
	case engine.FormatBinary:
		return json.NewBinaryStore(&defaults.JSONBinary)
	case engine.FormatDotenv:
		return dotenv.NewStore(&defaults.Dotenv)
	case engine.FormatINI:
		return ini.NewStore(&defaults.INI)
	default:
		return yaml.NewStore(&defaults.YAML)
	}
}

// recordingCipher remembers the values that it decrypts. A file's other values are readable in its source, and need no protection.
type recordingCipher struct {
	sops.Cipher
	values []string
}

func (c *recordingCipher) Decrypt(ciphertext string, key []byte, additionalData string) (any, error) {
	value, err := c.Cipher.Decrypt(ciphertext, key, additionalData)
	if err != nil {
		return nil, err
	}
	switch value.(type) {
	case bool, sops.Comment:
		// Hiding these would hide every "true", and ordinary words.
		return value, nil
	}
	text, err := sops.ToBytes(value)
	c.values = append(c.values, string(text))
	return value, err
}

// standInCipher replaces the values that it decrypts, and keeps their types.
type standInCipher struct {
	sops.Cipher
	standIns map[string]string
}

func (c standInCipher) Decrypt(ciphertext string, key []byte, additionalData string) (any, error) {
	value, err := c.Cipher.Decrypt(ciphertext, key, additionalData)
	if err != nil {
		return nil, err
	}
	text, err := sops.ToBytes(value)
	standIn, isReplaced := c.standIns[string(text)]
	if !isReplaced {
		return value, err
	}
	switch value.(type) {
	case string:
		return standIn, nil
	case []byte:
		return []byte(standIn), nil
	case int:
		return strconv.Atoi(standIn)
	case float64:
		return strconv.ParseFloat(standIn, 64)
	}
	return value, nil
}
