package v1alpha1

// DecryptionProvider is the tool that encrypted the files of a source.
// +enum
type DecryptionProvider string

const (
	// DecryptionSOPS decrypts files that SOPS encrypted for an age or PGP key.
	DecryptionSOPS DecryptionProvider = "sops"
)

// Decryption describes how the encrypted files of a Release's sources are decrypted before they are rendered.
type Decryption struct {
	// Provider is the tool that encrypted the files.
	Provider DecryptionProvider `json:"provider" protobuf:"bytes,1,opt,name=provider,casttype=DecryptionProvider"`
	// SecretRef refers to the Secret that contains the private keys, which must be in the Release's namespace. Each entry whose
	// name ends in .agekey contains age identities, and each entry whose name ends in .asc contains ASCII-armored PGP keys without
	// a passphrase. To set or change this field, you need permission to get the Secret.
	SecretRef Reference `json:"secretRef" protobuf:"bytes,2,opt,name=secretRef"`
}
