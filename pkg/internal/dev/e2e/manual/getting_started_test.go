package manual

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	tutorialPage = "docs/getting-started.md"
	// tutorialDir is the sandbox's directory in the tutorial. The test replaces it with the directory of its own sandbox.
	tutorialDir = "/tmp/sandbox"
)

// command is a command of a console block, with the output that the page shows for it.
type command struct {
	text   string
	output []string
	// needsContainers is set by the fence "console containers". The output is then checked only on a real node.
	needsContainers bool
}

func commandsOf(blocks []block) (commands []command) {
	for _, b := range blocks {
		if b.language != "console" {
			continue
		}
		for line := range strings.Lines(b.text) {
			if text, isCommand := strings.CutPrefix(line, "$ "); isCommand {
				commands = append(commands, command{text: strings.TrimSpace(text), needsContainers: b.note == "containers"})
			} else {
				last := &commands[len(commands)-1]
				last.output = append(last.output, line)
			}
		}
	}
	return commands
}

// times matches the parts of an output that differ between runs: the date, the time of day, and durations.
var times = regexp.MustCompile(`^(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d|\b(\d+[ms])+\b`)

func normalize(line string) string {
	return strings.Join(strings.Fields(times.ReplaceAllString(line, "TIME")), " ")
}

// firstMissing returns the first of the shown lines that the output does not contain in the same order, or "". The output may
// have more lines, because what a command prints while it waits depends on timing. For the same reason, a line that says that a
// hook is running may be missing. A shown line that ends with "…" gives only the beginning of the line.
func firstMissing(shown []string, output string) string {
	var rest []string
	for line := range strings.Lines(output) {
		rest = append(rest, normalize(line))
	}
	for _, line := range shown {
		start, isShortened := strings.CutSuffix(normalize(line), "…")
		if i := slices.IndexFunc(rest, func(got string) bool { return got == start || isShortened && strings.HasPrefix(got, start) }); i >= 0 {
			rest = rest[i+1:]
		} else if !strings.HasSuffix(normalize(line), " is running") {
			return line
		}
	}
	return ""
}

func blocksOf(t *testing.T, name string) []block {
	page, err := fs.ReadFile(checkout, name)
	require.NoError(t, err)
	blocks, _ := split(string(page))
	return blocks
}

func TestGettingStartedCanBeFollowed(t *testing.T) {
	for _, node := range []string{"simulated", "auto"} {
		t.Run(node, func(t *testing.T) {
			var own harness.Sandbox
			own.StartForTest(t, "--node="+node)
			hasContainers := strings.Contains(own.Output(), "Node: kubelet")
			if node == "auto" && !hasContainers {
				t.Skip("this machine cannot run containers")
			}
			commands := commandsOf(blocksOf(t, tutorialPage))
			require.Greater(t, len(commands), 20)

			follow(t, &own, commands, hasContainers)
		})
	}
}

// follow runs the commands of a page, and compares their output with what the page shows.
func follow(t *testing.T, own *harness.Sandbox, commands []command, hasContainers bool) {
	// Each command gets a new shell, so the commands that load settings are repeated before it. The cluster of the
	// person who runs the test is hidden, in case the page stops loading the sandbox's settings.
	setup, env := "", append(os.Environ(), "KUBECONFIG="+os.DevNull, "KUBECACHEDIR="+t.TempDir(), "KUBERC=off")
	for _, c := range commands {
		text := strings.ReplaceAll(c.text, tutorialDir, own.Dir)
		output, err := runShell(t.Context(), setup+text, env)
		if strings.HasPrefix(text, ". ") {
			setup += text + "\n"
		}
		shouldFail := slices.ContainsFunc(c.output, func(line string) bool { return strings.HasPrefix(line, "Error: ") })
		require.Equal(t, shouldFail, err != nil, "$ %s\n%s%v", c.text, output, err)
		if hasContainers || !c.needsContainers {
			require.Empty(t, firstMissing(c.output, output), "the page shows a line that is not printed\n$ %s\n%s", c.text, output)
		}
	}
}

func runShell(ctx context.Context, script string, env []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, harness.WaitTimeout)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	// After a timeout, a child of the shell may still have the output open.
	shell.Dir, shell.Env, shell.WaitDelay = harness.Root(), env, time.Second
	output, err := shell.CombinedOutput()
	return string(output), err
}

// checkShownFiles checks that a page shows its files as they are. It returns their names, and the blocks of commands that no test runs.
func checkShownFiles(t *testing.T, page string) (shown, notRun []string) {
	for _, b := range blocksOf(t, page) {
		first, text, _ := strings.Cut(b.text, "\n")
		if name, isFile := strings.CutPrefix(first, "# "); isFile && b.language == "yaml" {
			file, err := fs.ReadFile(checkout, name)
			require.NoError(t, err)
			assert.Equal(t, string(file), text, "%s:%d", page, b.line)
			shown = append(shown, name)
		} else if b.language == "sh" {
			notRun = append(notRun, b.text)
		}
	}
	return shown, notRun
}

func TestGettingStartedShowsTheFilesThatItApplies(t *testing.T) {
	shown, notRun := checkShownFiles(t, tutorialPage)
	for _, c := range commandsOf(blocksOf(t, tutorialPage)) {
		assert.Subset(t, shown, regexp.MustCompile(`artifacts/\S+\.yaml`).FindAllString(c.text, -1))
	}
	// The harness does the work of these commands. Any other command belongs in a console block, where the test runs it.
	assert.Equal(t, []string{"make build\nbin/convoy-sandbox --dir " + tutorialDir + "\n", "rm -rf " + tutorialDir + "\n"}, notRun)
}

func TestFirstMissing(t *testing.T) {
	shown := []string{"10:00:00  sync 1  Install of 1.0.0", "10:00:00  preSync  migrate is running", "10:00:04  sync 1  done after 4s"}
	for name, test := range map[string]struct{ output, want string }{
		"times and extra lines are ignored": {"11:11:11 sync 1 Install of 1.0.0\nwaiting\n11:13:14 sync 1 done after 2m3s\n", ""},
		"another version is noticed":        {"10:00:00 sync 1 Install of 1.1.0\n10:00:04 sync 1 done after 4s\n", shown[0]},
		"another order is noticed":          {"10:00:04 sync 1 done after 4s\n10:00:00 sync 1 Install of 1.0.0\n", shown[2]},
	} {
		assert.Equal(t, test.want, firstMissing(shown, test.output), name)
	}
}
