package sandbox

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProgramArgs(t *testing.T) {
	var args ProgramArgs
	require.NoError(t, args.Set("kube-controller-manager=--controllers=*,-job"))
	require.NoError(t, args.Set("kube-controller-manager=--v=4"))

	require.ErrorContains(t, args.Set("--v=4"), `"--v" is not one of kube-apiserver,`)
	require.ErrorContains(t, args.Set("kubelet"), "PROGRAM=--flag=value")
	assert.Equal(t, ProgramArgs{kubeControllerManager: {"--controllers=*,-job", "--v=4"}}, args)
}

func TestRunReportsAMissingProgramBeforeWritingFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "sandbox")

	err := Run(t.Context(), Config{Dir: dir, BinDir: t.TempDir(), Node: NodeNone}, io.Discard)

	require.ErrorContains(t, err, "kube-apiserver is missing")
	assert.NoDirExists(t, dir)
}

func TestOnlyOneSandboxCanLockADirectory(t *testing.T) {
	dir := stateDir(t.TempDir())
	lock, err := dir.lock()
	require.NoError(t, err)
	require.NoError(t, dir.writeEnv("bin", "url", ""))
	pidFile := dir.path("pids", convoyAPIServer)
	require.NoError(t, os.WriteFile(pidFile, nil, 0o600))

	_, err = dir.lock()
	require.ErrorContains(t, err, "another sandbox is running")
	assert.FileExists(t, dir.env())

	require.NoError(t, lock.Close())
	lock, err = dir.lock()
	require.NoError(t, err)
	defer lock.Close()
	assert.NoFileExists(t, dir.env())
	assert.NoFileExists(t, pidFile)
}

func TestEnvFileQuotesSpecialCharacters(t *testing.T) {
	dir := stateDir(filepath.Join(t.TempDir(), `it's a $dir`))
	require.NoError(t, os.Mkdir(string(dir), 0o700))
	require.NoError(t, dir.writeEnv("/my bin", "http://127.0.0.1:1", "http://127.0.0.1:2"))

	output, err := exec.Command("sh", "-c", `PATH=/old; . "$0"; echo "$KUBECONFIG|$PATH|$GIT_URL|$WEBHOOK_URL"`, dir.env()).Output()

	require.NoError(t, err)
	assert.Equal(t, dir.adminKubeconfig()+"|/my bin:/old|http://127.0.0.1:1|http://127.0.0.1:2\n", string(output))
}

func TestStoredPortsAreReusedUnlessInUse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ports.json")
	moves := map[port]port{}
	moved := func(from, to port) { moves[from] = to }
	first, err := reservePorts(path, moved)
	require.NoError(t, err)
	require.Error(t, new(ports).tryReserve(first.Git), "another sandbox must not be able to reserve the same port")
	taken, err := net.Listen("tcp", first.KubeAPIServer.address())
	require.NoError(t, err, "a program must be able to listen on a reserved port")
	defer taken.Close()
	first.release()

	second, err := reservePorts(path, moved)
	require.NoError(t, err)
	defer second.release()

	assert.Equal(t, first.Git, second.Git)
	assert.Equal(t, map[port]port{first.KubeAPIServer: second.KubeAPIServer}, moves)
}

func TestRenderRBACReturnsOnlyRBACObjects(t *testing.T) {
	objects, err := renderRBAC(t.Context(), "testdata/chart", "v1.34.3")
	require.NoError(t, err)

	var found []string
	for _, object := range objects {
		found = append(found, object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName())
	}
	assert.Equal(t, []string{"ServiceAccount convoy-system/convoy-worker", "RoleBinding kube-system/reader", "ClusterRole /minor-34"}, found)
}

func TestTheChartHasAServiceAccountForEachProgram(t *testing.T) {
	objects, err := renderRBAC(t.Context(), "../../../../artifacts/chart", "v1.34.3")
	require.NoError(t, err)

	var accounts []string
	for _, object := range objects {
		if object.GetKind() == "ServiceAccount" && object.GetNamespace() == namespace {
			accounts = append(accounts, object.GetName())
		}
	}
	assert.Subset(t, accounts, convoyPrograms)
}
