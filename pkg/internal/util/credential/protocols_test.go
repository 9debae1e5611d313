package credential

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func script(text string) *Plugin {
	return &Plugin{Name: "cloud", Command: "sh", Args: []string{"-c", text, "plugin"}, running: make(chan struct{}, 1)}
}

func printing(output string) *Plugin {
	plugin := script(`printf '%s' "$OUTPUT"`)
	plugin.Env = []EnvVar{{"OUTPUT", output}}
	return plugin
}

func execCredential(version, status string) *Plugin {
	return printing(`{"apiVersion": "client.authentication.k8s.io/` + version + `", "kind": "ExecCredential", "status": ` + status + "}\r\n")
}

func TestTheExecProtocol(t *testing.T) {
	got, expiresAt, err := execCredential("v1", `{"token": "a", "expirationTimestamp": "2100-01-02T03:04:05Z"}`).ForCluster(t.Context(), "https://eu.test", nil)
	require.NoError(t, err)
	assert.Equal(t, Cluster{Token: "a"}, got)
	assert.Equal(t, "2100-01-02T03:04:05Z", expiresAt.UTC().Format(time.RFC3339))

	got, expiresAt, err = execCredential("v1beta1", `{"clientCertificateData": "c", "clientKeyData": "k"}`).ForCluster(t.Context(), "https://eu.test", nil)
	require.NoError(t, err)
	assert.Equal(t, Cluster{Certificate: "c", Key: "k"}, got)
	assert.WithinDuration(t, time.Now().Add(assumedLifetime), expiresAt, time.Minute)
}

func TestAnExecPluginIsToldAboutTheCluster(t *testing.T) {
	file := t.TempDir() + "/request"
	t.Setenv("REQUEST_FILE", file)
	_, _, err := script(`printf '%s' "$KUBERNETES_EXEC_INFO" > "$REQUEST_FILE"`).ForCluster(t.Context(), "https://eu.test", []byte("ca"))
	require.ErrorContains(t, err, "did not print an ExecCredential")
	request, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.JSONEq(t, `{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
		"spec": {"interactive": false, "cluster": {"server": "https://eu.test", "certificate-authority-data": "Y2E=", "config": null}}}`, string(request))
}

func TestTheCredentialHelperProtocol(t *testing.T) {
	got, _, err := script(`printf '{"Username": "%s", "Secret": "%s"}' "$1" "$(cat)"`).ForRegistry(t.Context(), "registry.test:5000")
	require.NoError(t, err)
	assert.Equal(t, Password{Username: "get", Password: "registry.test:5000"}, got)

	got, _, err = printing(`{"Username": "<token>", "Secret": "a"}`).ForRegistry(t.Context(), "registry.test")
	require.NoError(t, err)
	assert.Equal(t, Password{RefreshToken: "a"}, got)

	_, _, err = script("echo "+helperNotFound+"; exit 1").ForRegistry(t.Context(), "registry.test")
	assert.ErrorContains(t, err, "has no credentials for registry.test")
}

func TestTheErrorOfAPluginNeverQuotesItsOutput(t *testing.T) {
	missing := script("")
	missing.Command = t.TempDir() + "/missing"
	for name, test := range map[string]struct {
		plugin *Plugin
		want   string
	}{
		"it fails":               {script("echo MARKER; echo MARKER >&2; exit 3"), "failed (exit status 3)"},
		"it is not installed":    {missing, "could not be started"},
		"it prints text":         {printing("MARKER"), "did not print"},
		"it prints nothing":      {printing(""), "did not print"},
		"it prints too much":     {script("yes MARKER | head -c 2000000"), "more than 1 MiB"},
		"it has an old version":  {execCredential("v1alpha1", `{"token": "MARKER"}`), "did not print"},
		"it has no status":       {execCredential("v1", "null"), "did not print"},
		"it has only a key":      {execCredential("v1", `{"clientKeyData": "MARKER"}`), "did not print"},
		"it has an invalid time": {execCredential("v1", `{"token": "a", "expirationTimestamp": "MARKER"}`), "did not print"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, clusterErr := test.plugin.ForCluster(t.Context(), "https://eu.test", nil)
			_, _, registryErr := test.plugin.ForRegistry(t.Context(), "registry.test")
			for _, err := range []error{clusterErr, registryErr} {
				require.ErrorContains(t, err, test.want)
				assert.Contains(t, err.Error(), `credential plugin "cloud"`)
				assert.NotContains(t, err.Error(), "MARKER")
			}
		})
	}
}

func TestAPluginThatHangsIsStopped(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	plugin := script("sleep 600; true")
	_, _, err := plugin.ForRegistry(ctx, "registry.test")
	require.ErrorContains(t, err, "did not finish in time")

	plugin.running <- struct{}{}
	_, _, err = plugin.ForRegistry(ctx, "registry.test")
	assert.ErrorContains(t, err, "is busy")
}
