package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

func TestAnOverviewOfAThousandReleasesIsOneListInTwoPages(t *testing.T) {
	changes := map[int]clitest.Change{
		700: clitest.Suspended,
		800: func(r *core.Release) { r.Generation++ },
		900: clitest.WithCondition(core.ConditionReady, metav1.ConditionFalse, core.ReasonRenderFailed, "line one\nline \x1b[2Jtwo"),
	}
	var releases []core.Release
	for i := range 1000 {
		release := clitest.ReleaseAt(core.StageDone, clitest.Ready)
		if release.Name = fmt.Sprintf("app-%03d", i); changes[i] != nil {
			changes[i](release)
		}
		releases = append(releases, *release)
	}
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
		page := core.ReleaseList{Items: releases[from : from+limit]}
		if from+limit < len(releases) {
			page.Continue = strconv.Itoa(from + limit)
		}
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(page))
	}))
	defer server.Close()

	var out bytes.Buffer
	client := &Client{IOStreams: genericiooptions.IOStreams{Out: &out}, Convoy: coreclient.NewForConfigOrDie(&rest.Config{Host: server.URL})}
	require.NoError(t, client.Overview(t.Context(), OverviewOptions{AllNamespaces: true, Format: terminal.FormatTable}))
	assert.EqualValues(t, 2, requests.Load())
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	require.Len(t, lines, 1002)
	for i, want := range []string{`app-900 +NeedsAction +RenderFailed .*line one line .*two`, `app-800 +Progressing `, `app-700 +Suspended `, `app-000 +Ready `} {
		assert.Regexp(t, want, lines[i+1])
	}
	assert.NotContains(t, out.String(), "\x1b")
	assert.Equal(t, "1000 Releases: 1 needs action, 1 progressing, 1 suspended, 997 ready", lines[1001])
}
