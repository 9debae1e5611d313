package engine

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// Package sops tests the engines with real encrypted files.

func TestTheSizeOfTheDecryptedValuesIsLimited(t *testing.T) {
	d := &decryption{values: []string{strings.Repeat("a", maxDecryptedBytes), "b"}}
	require.ErrorContains(t, d.finish(&Result{}, nil), "larger than the limit of 4 MiB")
}

func TestADependencyMayNotHaveEncryptedDefaultValues(t *testing.T) {
	parent := &chart.Chart{Values: map[string]any{"sops": map[string]any{"enabled": true}}}
	require.NoError(t, checkDefaultValues(parent))
	parent.AddDependency(&chart.Chart{Metadata: &chart.Metadata{Name: "db"}, Values: map[string]any{"sops": map[string]any{"mac": "a"}}})
	require.ErrorContains(t, checkDefaultValues(parent), `the values.yaml of chart "db" is encrypted with SOPS`)
}
