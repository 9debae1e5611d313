package inputfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDecodeErrorsContainNoGoTypes(t *testing.T) {
	const wantDuration = "must be a duration with the units h, m, s or ms, such as 30s, 5m or 1h30m"
	lifecycle := func(data []byte) error {
		_, err := ParseLifecycle(data, shop)
		return err
	}
	mutations := func(data []byte) error {
		_, err := ParseMutations(data, shop)
		return err
	}
	syncRequest := func(data []byte) error {
		_, err := ParseSyncRequest(data, shop)
		return err
	}
	for name, test := range map[string]struct {
		parse       func([]byte) error
		input, want string
	}{
		"a string instead of an integer": {lifecycle, "preSync: [{weight: heavy}]", "preSync.weight must be an integer, but is a string"},
		"a mapping instead of a list":    {lifecycle, "lifecycle: {preSync: {name: migrate}}", "lifecycle.preSync must be a list, but is a mapping"},
		"an integer that is too large": {
			lifecycle, "preSync: [{weight: 9999999999}]", "preSync.weight must be an integer within the range of the field, but is 9999999999",
		},
		"a number instead of a string":      {syncRequest, "revision: 1.10", "revision must be a string, but is a number; put the value in quotes"},
		"a field of an embedded struct":     {syncRequest, "spec: {prune: maybe}", "spec.prune must be true or false, but is a string"},
		"an element of the wrong type":      {mutations, "[syncWave]", "the value must be a mapping, but is a string"},
		"a duration in a hook":              {lifecycle, "preSync: [{}, {timeout: 5min}]", `preSync[1].timeout: Invalid value: "5min": ` + wantDuration},
		"a duration in a list of mutations": {mutations, "[{waveStrategy: {timeout: 60}}]", `[0].waveStrategy.timeout: Invalid value: 60: ` + wantDuration},
		"a duration in a sync request":      {syncRequest, "spec: {retry: {max: 1d}}", `spec.retry.max: Invalid value: "1d": ` + wantDuration},
		"an unquoted template": {
			lifecycle, "preSync:\n- name: {{ .release.name }}",
			"invalid YAML: a mapping or a list is used as a key; if a value starts with {{, put the value in quotes",
		},
		"a null key": {mutations, "null: syncWave", "invalid YAML: a key is null or is not a valid string; put the key in quotes"},
	} {
		t.Run(name, func(t *testing.T) { assert.EqualError(t, test.parse([]byte(test.input)), test.want) })
	}
}
