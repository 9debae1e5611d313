package sops

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

func TestFilesDecryptToWhatTheSOPSProgramPrints(t *testing.T) {
	for name, format := range map[string]engine.Format{
		"secret.yaml": engine.FormatYAML, "pgp.yaml": engine.FormatYAML, "groups.yaml": engine.FormatYAML, "two.yaml": engine.FormatYAML,
		"comments.yaml": engine.FormatYAML, "secret.json": engine.FormatJSON, "app.env": engine.FormatDotenv, "app.ini": engine.FormatINI,
		"values.txt": engine.FormatBinary,
	} {
		t.Run(name, func(t *testing.T) {
			plaintext, err := Decrypt(keysOf(t, "other.agekey", "test.agekey", "locked.asc", "test.asc"), format, []byte(read(t, name)))
			require.NoError(t, err)
			assert.Equal(t, read(t, name+".plain"), string(plaintext.Content))
			assert.Contains(t, strings.Join(plaintext.Values, " "), marker)
		})
	}
}

func TestOnlyEncryptedValuesAreReported(t *testing.T) {
	plaintext, err := Decrypt(keysOf(t, "test.agekey"), engine.FormatYAML, []byte(read(t, "secret.yaml")))
	require.NoError(t, err)
	assert.Equal(t, []string{marker}, plaintext.Values)
}

func TestAChangedFileIsRejected(t *testing.T) {
	password := regexp.MustCompile(`password: .*`).FindString(read(t, "values.yaml"))
	for name, test := range map[string]struct {
		pattern, replacement string
		want                 error
	}{
		"a value that is not encrypted":    {`name: db`, "name: other", errModified},
		"a new field":                      {`name: db`, "name: db\n    namespace: other", errModified},
		"the ciphertext":                   {`(password: ENC\[AES256_GCM,data:)`, "${1}AAAA", errModified},
		"the key of a value":               {`password:`, "token:", errModified},
		"a value from another file":        {`password: .*`, password, errModified},
		"a value that is replaced by text": {`password: .*`, "password: " + marker, errModified},
		"a removed value":                  {`password: .*`, "{}", errModified},
		"the time":                         {`lastmodified: "\d`, `lastmodified: "1`, errModified},
		"a removed MAC":                    {`mac: .*`, "", errModified},
		"an appended document":             {`\z`, "---\nkind: ConfigMap\n", errModified},
		"a prepended document":             {`\A`, "kind: ConfigMap\n---\n", errMalformed},
		"a type that makes SOPS panic":     {`type:str`, "type:bytes", errMalformed},
	} {
		t.Run(name, func(t *testing.T) {
			changed := regexp.MustCompile(test.pattern).ReplaceAllString(read(t, "secret.yaml"), test.replacement)
			plaintext, err := Decrypt(keysOf(t, "test.agekey"), engine.FormatYAML, []byte(changed))
			require.ErrorIs(t, err, test.want)
			assert.Zero(t, plaintext)
		})
	}
}

func TestKeys(t *testing.T) {
	ageKey, pgpKey := read(t, "test.agekey"), read(t, "test.asc")
	fromWindows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for name, test := range map[string]struct{ file, entry, key, want string }{
		"an entry may have several age keys": {"secret.yaml", "a.agekey", read(t, "other.agekey") + ageKey, ""},
		"an entry may have several PGP keys": {"pgp.yaml", "a.asc", read(t, "locked.asc") + pgpKey, ""},
		"an age key with a BOM and CRLF":     {"secret.yaml", "a.agekey", fromWindows(ageKey), ""},
		"a PGP key with a BOM and CRLF":      {"pgp.yaml", "a.asc", fromWindows(pgpKey), ""},
		"another key": {
			"secret.yaml", "a.agekey", read(t, "other.agekey"),
			`the keys in Secret "keys" cannot decrypt it; add the private key of one of these recipients: age "age1`,
		},
		"an entry with another name": {"secret.yaml", "keys.txt", ageKey, "it has no entry whose name ends in .agekey or .asc"},
		"a damaged age key":          {"secret.yaml", "a.agekey", strings.TrimSpace(ageKey) + "X", `the entry "a.agekey" is not a list of age private keys`},
		"an age key named like PGP":  {"pgp.yaml", "a.asc", ageKey, `the entry "a.asc" is not an ASCII-armored PGP private key`},
		"a passphrase":               {"pgp.yaml", "a.asc", read(t, "locked.asc"), "is protected by a passphrase"},
		"too few key groups":         {"groups.yaml", "a.agekey", ageKey, "a recipient in each of 2 of the file's 2 key groups"},
	} {
		t.Run(name, func(t *testing.T) {
			keys := &engine.Keys{SecretName: "keys", Entries: map[string][]byte{test.entry: []byte(test.key)}}
			_, err := Decrypt(keys, engine.FormatYAML, []byte(read(t, test.file)))
			if test.want == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, test.want)
			assert.NotContains(t, err.Error(), "AGE-SECRET-KEY-1")
		})
	}
}

func TestOnlyTheGivenKeysAreUsed(t *testing.T) {
	dir := t.TempDir()
	gpg, ranGPG := filepath.Join(dir, "gpg"), filepath.Join(dir, "ran")
	require.NoError(t, os.WriteFile(gpg, []byte("#!/bin/sh\n: >'"+ranGPG+"'\n"), 0o700))
	vault := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("Vault has received a request") }))
	defer vault.Close()
	t.Setenv("HOME", dir)
	t.Setenv("GNUPGHOME", dir)
	t.Setenv("SOPS_GPG_EXEC", gpg)
	t.Setenv("SOPS_AGE_KEY", read(t, "test.agekey"))
	t.Setenv("VAULT_TOKEN", "test")

	for _, name := range []string{"secret.yaml", "pgp.yaml"} {
		_, err := Decrypt(keysOf(t, "other.agekey"), engine.FormatYAML, []byte(read(t, name)))
		require.ErrorContains(t, err, "cannot decrypt it")
	}
	assert.NoFileExists(t, ranGPG)

	forVault := regexp.MustCompile(`(?s)age:\n.*recipient: \w+`).ReplaceAllString(read(t, "secret.yaml"),
		"hc_vault: [{vault_address: '"+vault.URL+"', engine_path: sops, key_name: a, created_at: '2026-01-01T00:00:00Z', enc: 'vault:v1:a'}]")
	_, err := Decrypt(keysOf(t, "test.agekey"), engine.FormatYAML, []byte(forVault))
	require.ErrorContains(t, err, "convoy supports only age and PGP keys, but the file uses hc_vault")
}
