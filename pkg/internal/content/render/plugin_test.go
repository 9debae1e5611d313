package render

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
)

const pluginInApp = "{type: plugin, plugin: {name: tool, path: app}}"

func shell(script string) string {
	quoted, _ := json.Marshal(script)
	return fmt.Sprintf("{command: [sh, -c], args: [%s]}", quoted)
}

// configMapCommand returns a command that prints one ConfigMap, whose name is the text after shell expansion.
func configMapCommand(text string) string {
	return shell("cat <<END\n" + configMap("|-\n    "+text) + "END")
}

// newPoolWithPlugins returns a pool with plugins. Each plugin is given as two strings: its name, and the fields of its spec.
func newPoolWithPlugins(t *testing.T, limits engine.Limits, namesAndSpecs ...string) *Pool {
	var config strings.Builder
	for i := 0; i < len(namesAndSpecs); i += 2 {
		fmt.Fprintf(&config, "---\nkind: ConfigManagementPlugin\nmetadata: {name: %s}\nspec: {%s}\n", namesAndSpecs[i], namesAndSpecs[i+1])
	}
	plugins, err := plugin.Parse([]byte(config.String()))
	require.NoError(t, err)
	return newPool(t, 1, limits, plugins...)
}

func pluginRequest(t *testing.T, limits engine.Limits, spec string) request {
	return request{content: pluginInApp, files: files{"app/a.txt": "near", "b.txt": "far"}, pool: newPoolWithPlugins(t, limits, "tool", spec)}
}

func TestPluginFilesAndEnvironment(t *testing.T) {
	t.Setenv("CONTROLLER_TOKEN", marker)
	for text, want := range map[string]string{
		"$(cat a.txt ../b.txt made.txt)":                               "nearfarby init",
		"[$CONTROLLER_TOKEN] $REGION":                                  "[] eu",
		"$ARGOCD_APP_NAME $ARGOCD_APP_SOURCE_REPO_URL":                 "store https://git.example.com/shop",
		"$KUBE_VERSION $KUBE_API_VERSIONS":                             "1.34.3 v1,apps/v1",
		"$ARGOCD_ENV_PATH":                                             "app 1.34.3 $HOME $(id)",
		"$PARAM_MY_TEXT $PARAM_LIST_1 $PARAM_MAP_A_B [${PARAM_NIL-x}]": "$ARGOCD_APP_NAME b c []",
		"$ARGOCD_APP_PARAMETERS":                                       `[{"name":"my-text","string":"$ARGOCD_APP_NAME"},{"name":"list","array":["a","b"]},{"name":"map","map":{"a.b":"c"}},{"name":"nil","string":""}]`,
	} {
		t.Run(text, func(t *testing.T) {
			r := pluginRequest(t, engine.Limits{}, "env: [{name: REGION, value: eu}], init: "+shell("echo by init | tee made.txt")+", generate: "+configMapCommand(text))
			r.content = `{type: plugin, plugin: {name: tool, path: app, env: [{name: PATH, value: '$ARGOCD_APP_SOURCE_PATH $KUBE_VERSION $HOME $(id)'}],
				parameters: [{name: my-text, string: $ARGOCD_APP_NAME}, {name: list, array: [a, b]}, {name: map, map: {a.b: c}}, {name: nil, string: ''}]}}`
			r.options.Capabilities = engine.Capabilities{KubeVersion: "v1.34.3-eks.1", APIVersions: []string{"v1", "apps/v1"}}
			assert.Equal(t, []string{want}, r.names(t))
		})
	}
}

func TestWhichPluginRuns(t *testing.T) {
	pool := newPoolWithPlugins(t, engine.Limits{},
		"named", "version: v2, generate: "+configMapCommand("named"),
		"file", "discover: {fileName: './*.cue'}, generate: "+configMapCommand("file"),
		"glob", "discover: {find: {glob: '**/Tankafile'}}, generate: "+configMapCommand("glob"),
		"command", "discover: {find: "+shell("cat flag && touch left")+"}, generate: "+configMapCommand("command$(ls left)"))
	const unnamed = "{type: plugin, plugin: {path: app}}"
	for name, test := range map[string]struct {
		content       string
		files         files
		want, wantErr string
	}{
		"a name with its version": {content: "{type: plugin, plugin: {name: named-v2}}", want: "named"},
		"a file name":             {content: autoInApp, files: files{"app/a.cue": "", "app/Tankafile": "", "app/Chart.yaml": ""}, want: "file"},
		"a glob":                  {content: unnamed, files: files{"app/sub/a.cue": "", "app/sub/deep/Tankafile": ""}, want: "glob"},
		"a command":               {content: autoInApp, files: files{"app/flag": "yes"}, want: "command"},
		"a command without output does not match": {content: autoInApp, files: files{"app/flag": ""}, want: "plain"},
		"a command that fails does not match":     {content: autoInApp, want: "plain"},
		"an override":                             {content: autoInApp, files: files{"app/.argocd-source.yaml": "plugin: {name: named-v2}"}, want: "named"},
		"the plugin is not installed":             {content: "{type: plugin, plugin: {name: named}}", wantErr: `plugin "named" is not installed`},
		"the named plugin does not match":         {content: "{type: plugin, plugin: {name: file}}", wantErr: `the discover rule of plugin "file" does not match the directory "."`},
		"no plugin matches":                       {content: unnamed, wantErr: `no plugin's discover rule matches the directory "app"`},
		"the path does not exist":                 {content: "{type: plugin, plugin: {name: named-v2, path: b}}", wantErr: `path "b" does not exist`},
	} {
		t.Run(name, func(t *testing.T) {
			r := request{content: test.content, files: files{"app/a.yaml": configMap("plain")}.with(test.files), pool: pool}
			if test.wantErr != "" {
				r.requireError(t, test.wantErr)
				return
			}
			assert.Equal(t, []string{test.want}, r.names(t))
		})
	}
}

type withExecutable struct {
	Files
	name string
}

func (w withExecutable) List(ctx context.Context, name string) (filetree.Contents, error) {
	contents, err := w.Files.List(ctx, name)
	contents.Executable = []string{w.name}
	return contents, err
}

func TestFileModesArePreservedOnRequest(t *testing.T) {
	for preserve, want := range map[string]string{"true": "a.txt", "false": "none"} {
		r := pluginRequest(t, engine.Limits{}, "preserveFileMode: "+preserve+", generate: "+configMapCommand("$(find . -type f -perm -100 | cut -c3- | grep . || echo none)"))
		r.source = sourceOfFiles(withExecutable{filesOfSource(t, r.files.source()), "app/a.txt"})
		assert.Equal(t, []string{want}, r.names(t))
	}
}

func TestChangingAPluginChangesTheInputs(t *testing.T) {
	extra := func(text string) string {
		return pluginRequest(t, engine.Limits{}, "generate: "+configMapCommand(text)).plan(t).ExtraDigest
	}
	first := extra("a")
	assert.Equal(t, first, extra("a"))
	assert.NotEqual(t, first, extra("b"))
}

func TestPluginErrors(t *testing.T) {
	for want, spec := range map[string]string{
		`plugin "tool": generate: exit status 3: no luck [0m`:                           "generate: " + shell(`echo `+marker+`; printf 'no\nluck\033[0m' >&2; exit 3`),
		"init: exit status 1: ...":                                                      "init: " + shell("seq 100000 >&2; false") + ", generate: " + configMapCommand("a"),
		`generate: the program "missing" was not found in the plugin's PATH (/nowhere)`: "env: [{name: PATH, value: /nowhere}], generate: {command: [missing]}",
		`find: the program "missing"`:                                                   "discover: {find: {command: [missing]}}, generate: " + configMapCommand("a"),
		`the output of plugin "tool": document at line 1`:                               "generate: " + shell("echo "+marker),
		"the output may be incomplete":                                                  "generate: " + shell("sleep 600 &"),
		"the render exceeds the size limit of 1 MiB":                                    "generate: {command: ['yes']}",
	} {
		t.Run(want, func(t *testing.T) { pluginRequest(t, engine.Limits{Bytes: 1 << 20}, spec).requireError(t, want) })
	}
}

func TestPluginMemoryLimit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("memory is read from /proc")
	}
	r := pluginRequest(t, engine.Limits{Memory: 64 << 20}, "generate: "+shell("exec 2>&- >&-; a=$(head -c 100000000 /dev/zero | tr '\\0' a); sleep 600; echo $a"))
	r.requireError(t, "the memory limit of 64 MiB")
}

func TestPluginLeavesNoProcessesOrFiles(t *testing.T) {
	for name, isCancelled := range map[string]bool{
		"when it succeeds":             false,
		"when its render is cancelled": true,
	} {
		t.Run(name, func(t *testing.T) {
			scratch, fifo := t.TempDir(), filepath.Join(t.TempDir(), "held")
			t.Setenv("TMPDIR", scratch)
			require.NoError(t, syscall.Mkfifo(fifo, 0o600))
			script := fmt.Sprintf("mkdir -p $HOME/a/b; chmod 500 $HOME/a; exec 3>%s; sleep 600 >&- 2>&- & echo >&3; if %t; then wait; fi", fifo, isCancelled)
			r := pluginRequest(t, engine.Limits{}, "generate: "+shell(script))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			plan, done := r.plan(t), make(chan error)
			go func() {
				_, err := r.pool.Render(ctx, plan, Options{})
				done <- err
			}()
			pipe, err := os.Open(fifo)
			require.NoError(t, err)
			defer pipe.Close()
			_, err = pipe.Read(make([]byte, 1))
			require.NoError(t, err)
			if isCancelled {
				cancel()
			}
			assert.Equal(t, isCancelled, <-done != nil)

			// Reading reaches EOF only when every process that has the pipe open has exited.
			require.NoError(t, pipe.SetDeadline(time.Now().Add(time.Minute)))
			_, err = io.ReadAll(pipe)
			require.NoError(t, err)
			left, err := os.ReadDir(scratch)
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}

func TestPluginIsKilledWhenTheParentDies(t *testing.T) {
	scratch, fifo := t.TempDir(), filepath.Join(t.TempDir(), "held")
	require.NoError(t, syscall.Mkfifo(fifo, 0o600))
	plan := pluginRequest(t, engine.Limits{}, "generate: "+shell("sleep 600 >"+fifo)).plan(t)

	cmd := exec.CommandContext(t.Context(), os.Args[0], childArgument)
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	startJob(t, stdin, stdout, &engine.Job{Render: &engine.RenderJob{RenderSpec: plan.renderSpec}, Limits: engine.DefaultLimits, Scratch: scratch}, plan.source, "b.txt")
	pipe, err := os.Open(fifo)
	require.NoError(t, err)
	defer pipe.Close()

	require.NoError(t, stdin.Close())
	require.Error(t, cmd.Wait())
	require.NoError(t, pipe.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadAll(pipe)
	require.NoError(t, err)
	assert.NoDirExists(t, scratch)
}
