package engine

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// The suffixes of the entries of a Secret that contain keys. They are the same as in Flux.
const (
	AgeKeySuffix = ".agekey"
	PGPKeySuffix = ".asc"
)

// maxDecryptedBytes limits the total size of a render's decrypted values. The size limit of a render does not cover the values that
// no object uses, but they are stored too, and each program keeps several encodings of them.
const maxDecryptedBytes = 4 << 20

// Keys are the private keys in the Secret that a Release's spec.decryption names.
type Keys struct {
	SecretName string
	Entries    map[string][]byte
	// Withheld is set for a render that may not read the Secret. It gets a placeholder for each encrypted value.
	Withheld bool
	// StandIns is set for a render that is only compared with the real one. It maps decrypted values to what replaces them.
	StandIns map[string]string
}

// Plaintext is a decrypted file.
type Plaintext struct {
	Content []byte
	// Values are the strings and numbers that were encrypted.
	Values []string
}

// Decrypter decrypts a SOPS file and verifies its MAC. Its errors never contain a key or a value. It is passed in, because the
// SOPS library is large and only the controller manager has keys.
type Decrypter func(keys *Keys, format Format, ciphertext []byte) (Plaintext, error)

var (
	errNoDecrypter  = errors.New("only the controller manager has the keys; to see the render, run: kubectl convoy release preview")
	errNoDecryption = errors.New("to decrypt it, set the Release's spec.decryption to {provider: sops, secretRef: {name: SECRET}}, " +
		"where SECRET contains the private key")
	errEncryptedOutput = errors.New("the object is encrypted with SOPS, but convoy decrypts only files, and not the output of a template or a plugin; " +
		"move the encrypted values to a values file, or the object to a manifest in spec.additional")
)

// decryption decrypts the files of one job, and keeps their values out of the job's errors and warnings.
type decryption struct {
	decrypt Decrypter
	keys    *Keys
	// values includes the values that earlier jobs of the same render have decrypted.
	values []string
	names  []string
	// failure is the first error. It fails the job, whatever an engine has made of the missing content.
	failure error
}

// open returns the content of a file, which is decrypted if SOPS has encrypted it. It returns nil if that fails.
func (d *decryption) open(name string, content []byte) []byte {
	// The marker is looked for before the text is converted, which would copy every file. UTF-16 has a zero byte after each letter.
	if !bytes.Contains(content, encryptedValue) && !bytes.Contains(content, []byte("E\x00N\x00C\x00[")) {
		return content
	}
	ciphertext := normalizeText(content)
	format, isEncrypted := encryptedFormat(name, ciphertext)
	if !isEncrypted {
		return content
	}
	var plaintext Plaintext
	var err error
	switch {
	case d.failure != nil:
		return nil
	case d.keys == nil:
		err = errNoDecryption
	case d.keys.Withheld:
		plaintext.Content, err = withPlaceholders(format, ciphertext)
	case d.decrypt == nil:
		err = errNoDecrypter
	default:
		plaintext, err = d.decrypt(d.keys, format, ciphertext)
	}
	if err != nil {
		d.failure = fmt.Errorf("%s is encrypted with SOPS: %w", name, err)
		return nil
	}
	d.names, d.values = append(d.names, name), append(d.values, plaintext.Values...)
	if format == FormatBinary && !d.keys.Withheld {
		d.values = append(d.values, valuesWithin(plaintext.Content)...)
	}
	return plaintext.Content
}

// valuesWithin returns the values in a YAML, JSON or env file that was encrypted as one value. A render can use them one by one.
func valuesWithin(content []byte) []string {
	var found []string
	content = normalizeText(content)
	for doc := range splitDocuments(content) {
		values, _ := doc.decode()
		found = append(found, scalarsIn(values)...)
	}
	for line := range strings.Lines(string(content)) {
		if _, value, _ := strings.Cut(line, "="); strings.Trim(value, "=\"' \n") != "" {
			found = append(found, strings.Trim(value, "\"' \n"))
		}
	}
	return found
}

// scalarsIn returns the strings and numbers in decoded YAML or JSON, but not the keys.
func scalarsIn(value any) (found []string) {
	switch value := value.(type) {
	case nil, bool:
	case map[string]any:
		return scalarsIn(slices.Collect(maps.Values(value)))
	case []any:
		for _, item := range value {
			found = append(found, scalarsIn(item)...)
		}
	case float64:
		return []string{strconv.FormatFloat(value, 'f', -1, 64)}
	default:
		return []string{fmt.Sprint(value)}
	}
	return found
}

// finish adds the decrypted values to the result of a job, and removes them from its warnings and its error.
func (d *decryption) finish(r *Result, err error) error {
	if d.failure != nil {
		return d.failure
	}
	if len(d.names) > 0 && d.keys.Withheld {
		r.RenderSpec.WithPlaceholders = sets.List(sets.New(d.names...))
		for _, name := range r.RenderSpec.WithPlaceholders {
			warning := name + " is encrypted with SOPS, and this render has no keys, so it uses placeholders for the encrypted values"
			// The parent reads the first list after a render, and the second after a plan.
			r.Warnings, r.RenderSpec.Warnings = append(r.Warnings, warning), append(r.RenderSpec.Warnings, warning)
		}
		if err != nil {
			err = fmt.Errorf("%w (this render has no keys, so it uses placeholders for the encrypted values in %s)", err, text.List(r.RenderSpec.WithPlaceholders))
		}
	}
	if len(d.values) == 0 {
		return err
	}
	r.Decrypted = sets.List(sets.New(d.values...).Delete(""))
	if err := CheckDecryptedSize(r.Decrypted); err != nil {
		return err
	}
	secrets := text.NewSecrets(r.Decrypted)
	for _, warnings := range [][]string{r.Warnings, r.RenderSpec.Warnings} {
		for i := range warnings {
			warnings[i] = secrets.Redact(warnings[i])
		}
	}
	if err == nil {
		return nil
	}
	// An error may also quote a part of a value.
	words := &redactor{}
	for _, value := range r.Decrypted {
		words.addText(value)
	}
	return words.redact(secrets.Redact(err.Error()), d.names...)
}

// CheckDecryptedSize returns an error if the values that a render has to mask are too large to store.
func CheckDecryptedSize(values []string) error {
	if len(strings.Join(values, "")) > maxDecryptedBytes {
		return fmt.Errorf("the encrypted values, with what is computed from them, are larger than the limit of %d MiB; "+
			"encrypt only the secret fields, or split the Release", maxDecryptedBytes>>20)
	}
	return nil
}

func (d *decryption) hasStandIns() bool {
	return d.keys != nil && len(d.keys.StandIns) > 0
}

// of returns a source that decrypts every file that is read from it.
func (d *decryption) of(src source) source {
	return decryptedSource{src, d}
}

type decryptedSource struct {
	source
	*decryption
}

func (s decryptedSource) Read(name string) ([]byte, bool) {
	content, found := s.source.Read(name)
	return s.open(name, content), found
}

// withDefaultValuesDecrypted is a source that decrypts the values.yaml of each chart. The other files of a chart stay as they are,
// because a chart's directory often contains the values of several environments, each for another key.
type withDefaultValuesDecrypted struct {
	source
	*decryption
}

func (s withDefaultValuesDecrypted) Read(name string) ([]byte, bool) {
	content, found := s.source.Read(name)
	if path.Base(name) == "values.yaml" && bytes.Contains(content, encryptedValue) && hasFile(s.source, path.Join(path.Dir(name), "Chart.yaml")) {
		content = s.open(name, content)
	}
	return content, found
}

// checkDefaultValues returns an error if the default values of a chart are still encrypted, because they come from an archive.
func checkDefaultValues(c *chart.Chart) error {
	if needsDecryption(c.Values) {
		return fmt.Errorf("the values.yaml of chart %q is encrypted with SOPS, but convoy does not decrypt the files of a dependency or a .tgz archive; "+
			"move the encrypted values to a values file", c.Name())
	}
	for _, dependency := range c.Dependencies() {
		if err := checkDefaultValues(dependency); err != nil {
			return err
		}
	}
	return nil
}
