package validation

import "testing"

func TestValidateDecryption(t *testing.T) {
	with := func(fields string) string { return "spec: {decryption: {" + fields + "}}" }
	runCases(t, validRelease, "spec.decryption.", ValidateRelease, map[string]testCase{
		"a provider and a Secret are enough": {change: with(`provider: sops, secretRef: {name: keys}`)},
		"both are required":                  {change: with(``), want: errorList{missing("provider"), missing("secretRef.name")}},
		"sops is the only provider":          {change: with(`provider: vault, secretRef: {name: keys}`), want: errorList{unsupported("provider")}},
		"the Secret may not be in another namespace": {
			change: with(`provider: sops, secretRef: {name: keys, namespace: other}`), want: errorList{invalid("secretRef.namespace")},
		},
	})
}
