package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"filippo.io/age"
	agearmor "filippo.io/age/armor"
	"github.com/ProtonMail/go-crypto/openpgp"
	pgparmor "github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/keyservice"
	"google.golang.org/grpc"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// maxDataKeyBytes is far more than a data key needs. PGP messages are compressed, so a short one can be very large.
	maxDataKeyBytes = 1024
	pgpBlockStart   = "-----BEGIN PGP"
)

// keyRing is a key service for SOPS that knows only the keys of one Secret. The library's own service would fall back to the
// environment and to gpg, and would send requests to any KMS or Vault server that a file names.
type keyRing struct {
	secretName string
	age        []age.Identity
	pgp        openpgp.EntityList
	// problems describes the entries that cannot be used. They matter only if no other entry decrypts the file.
	problems []string
}

var _ keyservice.KeyServiceClient = &keyRing{}

func newKeyRing(keys *engine.Keys) *keyRing {
	r := &keyRing{secretName: keys.SecretName}
	for _, name := range slices.Sorted(maps.Keys(keys.Entries)) {
		var err error
		switch entry := string(text.WithoutBOM(keys.Entries[name])); {
		case strings.HasSuffix(name, engine.AgeKeySuffix):
			err = r.addAge(entry)
		case strings.HasSuffix(name, engine.PGPKeySuffix):
			err = r.addPGP(entry)
		}
		if err != nil {
			r.problems = append(r.problems, fmt.Sprintf("the entry %q %v", name, err))
		}
	}
	return r
}

func (r *keyRing) addAge(entry string) error {
	var trimmed strings.Builder
	for line := range strings.Lines(entry) {
		trimmed.WriteString(strings.TrimSpace(line) + "\n")
	}
	identities, err := age.ParseIdentities(strings.NewReader(trimmed.String()))
	if err != nil {
		// The parser's error may quote a part of a key.
		return errors.New("is not a list of age private keys, which begin with AGE-SECRET-KEY-")
	}
	r.age = append(r.age, identities...)
	return nil
}

func (r *keyRing) addPGP(entry string) error {
	var entities openpgp.EntityList
	// The parser reads only the first block of a text.
	for _, block := range strings.Split(entry, pgpBlockStart)[1:] {
		found, _ := openpgp.ReadArmoredKeyRing(strings.NewReader(pgpBlockStart + block))
		entities = append(entities, found...)
	}
	r.pgp = append(r.pgp, entities...)
	switch keys := entities.DecryptionKeys(); {
	case len(keys) == 0:
		return errors.New("is not an ASCII-armored PGP private key")
	case slices.ContainsFunc(keys, func(key openpgp.Key) bool { return key.PrivateKey.Encrypted }):
		return errors.New("is protected by a passphrase, which is not supported")
	}
	return nil
}

// Decrypt decrypts the data key of a file, or one share of that key.
func (r *keyRing) Decrypt(_ context.Context, request *keyservice.DecryptRequest, _ ...grpc.CallOption) (*keyservice.DecryptResponse, error) {
	var plaintext io.Reader
	var err error
	switch ciphertext := bytes.NewReader(request.GetCiphertext()); request.GetKey().GetKeyType().(type) {
	case *keyservice.Key_AgeKey:
		plaintext, err = age.Decrypt(agearmor.NewReader(ciphertext), r.age...)
	case *keyservice.Key_PgpKey:
		plaintext, err = r.decryptPGP(ciphertext)
	default:
		err = errors.ErrUnsupported
	}
	if err != nil {
		return nil, err
	}
	dataKey, err := io.ReadAll(io.LimitReader(plaintext, maxDataKeyBytes))
	return &keyservice.DecryptResponse{Plaintext: dataKey}, err
}

func (r *keyRing) decryptPGP(ciphertext io.Reader) (io.Reader, error) {
	block, err := pgparmor.Decode(ciphertext)
	if err != nil {
		return nil, err
	}
	message, err := openpgp.ReadMessage(block.Body, r.pgp, nil, nil)
	if err != nil {
		return nil, err
	}
	if !message.IsEncrypted {
		return nil, errors.New("the data key is not encrypted")
	}
	return message.UnverifiedBody, nil
}

// Encrypt is part of the interface, and is never called.
func (*keyRing) Encrypt(context.Context, *keyservice.EncryptRequest, ...grpc.CallOption) (*keyservice.EncryptResponse, error) {
	return nil, errors.ErrUnsupported
}

// explainFailure says which keys would decrypt a file, and what is wrong with the Secret.
func (r *keyRing) explainFailure(metadata *sops.Metadata) error {
	var supported, others []string
	for _, key := range slices.Concat(metadata.KeyGroups...) {
		if kind := key.TypeToIdentifier(); slices.Contains(sops.DefaultDecryptionOrder, kind) {
			supported = append(supported, fmt.Sprintf("%s %.80q", kind, key.ToString()))
		} else if !slices.Contains(others, kind) {
			others = append(others, kind)
		}
	}
	if len(supported) == 0 {
		return fmt.Errorf("convoy supports only age and PGP keys, but the file uses %s; add an age key with \"sops rotate --add-age\"", strings.Join(others, ", "))
	}
	wanted := "one of these recipients"
	if groups := len(metadata.KeyGroups); groups > 1 {
		wanted = fmt.Sprintf("a recipient in each of %d of the file's %d key groups", metadata.ShamirThreshold, groups)
	}
	problems := r.problems
	if len(problems)+len(r.age)+len(r.pgp) == 0 {
		problems = []string{fmt.Sprintf("it has no entry whose name ends in %s or %s", engine.AgeKeySuffix, engine.PGPKeySuffix)}
	}
	return fmt.Errorf("%s; add the private key of %s: %s",
		text.WithDetail(fmt.Sprintf("the keys in Secret %q cannot decrypt it", r.secretName), text.List(problems)), wanted, text.List(supported))
}
